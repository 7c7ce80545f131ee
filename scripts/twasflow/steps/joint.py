"""One round of the joint model for one trait and one pack of blocks."""

import numpy as np

from twasflow.formats.store import read_json, read_records, write_records
from twasflow.stats.competition import Layout
from twasflow.stats.evidence import Evidence
from twasflow.stats.joint import fine_map
from twasflow.stats.priors import Priors, Tally, empty_tally, starting_priors
from twasflow.steps.evidence import is_fitted, of_all_models
from twasflow.steps.records import EffectsBlock, TraitWindow, read_trait_windows


def run(
    *,
    windows: str,
    ld: str,
    scores: str,
    tissues: str,
    final: bool,
    fine_map_mhc: bool,
    effects: str,
    tallies: str,
    priors: str | None = None,
    evidence: str | None = None,
) -> None:
    """A cohort's trait has no stored `evidence`: its LD is in the right basis already."""
    n_tissues = len(read_json(tissues))
    (current,) = read_records(priors, Priors) if priors else [starting_priors(n_tissues)]
    stored = read_records(evidence, Evidence) if evidence else None
    results = []
    for trait in read_trait_windows(windows, ld, scores):
        if is_fitted(trait, fine_map_mhc):
            own = next(stored) if stored else of_all_models(trait, None)
            results.append(fit_window(trait, own, current, final))
        else:
            results.append((EffectsBlock.empty(trait.window.block), empty_tally(n_tissues)))
    write_records(tallies, (tally for _, tally in results))
    write_records(effects, (block for block, _ in results))


def fit_window(
    trait: TraitWindow, evidence: Evidence, priors: Priors, final: bool
) -> tuple[EffectsBlock, Tally]:
    window, tested = trait.window, evidence.models
    present, genes = np.unique(window.genes[tested], return_inverse=True)
    home, in_block = window.home[tested], window.in_block[evidence.variants]
    layout = Layout(
        genes=genes,
        tissues=window.tissues[tested],
        home_models=home,
        home_variants=in_block,
        positions=window.positions[evidence.variants],
        spans=window.gene_spans()[present],
        centres=window.gene_centres()[present],
    )
    result = fine_map(evidence, layout, priors, final)
    signals = result.variant_signals[in_block[result.variant_signals]]
    block = EffectsBlock(
        block=window.block,
        models=window.models[tested][home],
        pip=result.posterior.pip[home],
        gene_pip=result.posterior.gene_pip[home],
        effect=result.posterior.effect[home],
        in_set=result.posterior.in_set[:, home],
        converged=result.converged and trait.scores.converged,
        variant_signals=window.variants[evidence.variants][signals],
    )
    return block, result.tally
