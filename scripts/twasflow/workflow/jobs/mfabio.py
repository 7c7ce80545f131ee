"""mFABIO for one binary trait and one pack of blocks."""

import numpy as np

from twasflow.io.store import write_records
from twasflow.methods.mfabio import fine_map
from twasflow.workflow.jobs.records import EffectsBlock, TraitWindow, read_trait_windows


def run(*, windows: str, ld: str, scores: str, fine_map_mhc: bool, effects: str) -> None:
    traits = read_trait_windows(windows, ld, scores)
    write_records(effects, (fit_window(trait, fine_map_mhc) for trait in traits))


def fit_window(trait: TraitWindow, fine_map_mhc: bool) -> EffectsBlock:
    window = trait.window
    if not window.home.any() or (window.mhc and not fine_map_mhc):
        return EffectsBlock.empty(window.block)
    evidence = trait.evidence(window.home)
    tested = np.flatnonzero(window.home)[evidence.models]
    if not len(tested):
        return EffectsBlock.empty(window.block)
    result = fine_map(evidence, np.unique(window.genes[tested], return_inverse=True)[1])
    return EffectsBlock(
        block=window.block,
        models=window.models[tested],
        pip=result.posterior.pip,
        gene_pip=result.posterior.gene_pip,
        effect=result.posterior.effect,
        in_set=result.posterior.in_set,
        converged=result.converged and trait.scores.converged,
        variant_signals=np.zeros(0, dtype=int),
    )
