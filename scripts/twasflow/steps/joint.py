"""One round of the joint model for one trait and one pack of blocks."""

import numpy as np

from twasflow.formats.store import read_json, read_records, write_records
from twasflow.stats.evidence import Evidence
from twasflow.stats.joint import Layout, fine_map
from twasflow.stats.priors import Priors, Tally, empty_tally, starting_priors
from twasflow.steps.records import EffectsBlock, TraitWindow, read_trait_windows


def run(
    *,
    windows: str,
    ld: str,
    scores: str,
    tissues: str,
    manifest: str,
    own_ld: bool,
    final: bool,
    fine_map_mhc: bool,
    effects: str,
    tallies: str,
    priors: str | None = None,
) -> None:
    n_tissues = len(read_json(tissues))
    (current,) = read_records(priors, Priors) if priors else [starting_priors(n_tissues)]
    reference_people = None if own_ld else read_json(manifest)["n_people"]
    results = []
    for trait in read_trait_windows(windows, ld, scores):
        if (trait.window.mhc and not fine_map_mhc) or np.isnan(trait.scores.z).all():
            results.append((EffectsBlock.empty(trait.window.block), empty_tally(n_tissues)))
        else:
            evidence = trait.evidence(
                np.ones(len(trait.window.models), dtype=bool), reference_people
            )
            results.append(fit_window(trait, evidence, current, final))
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
