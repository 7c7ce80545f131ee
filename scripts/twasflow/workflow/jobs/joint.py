"""One round of the joint model for one trait and one pack of blocks."""

from twasflow.io.store import read_json, read_records, write_records
from twasflow.methods.joint import fine_map
from twasflow.methods.joint.priors import Priors, Tally, empty_tally, starting_priors
from twasflow.workflow.jobs.evidence import JointWindow, prepare_pack
from twasflow.workflow.jobs.records import EffectsBlock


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
    """A cohort's trait has no stored `evidence`, which would be as large as its LD."""
    n_tissues = len(read_json(tissues))
    (current,) = read_records(priors, Priors) if priors else [starting_priors(n_tissues)]
    if evidence:
        prepared = read_records(evidence, JointWindow)
    else:
        prepared = prepare_pack(windows, ld, scores, None, fine_map_mhc)
    results = [fit_window(window, current, final) for window in prepared]
    write_records(tallies, (tally for _, tally in results))
    write_records(effects, (block for block, _ in results))


def fit_window(window: JointWindow, priors: Priors, final: bool) -> tuple[EffectsBlock, Tally]:
    if window.locus is None:
        return EffectsBlock.empty(window.block), empty_tally(len(priors.tissue_rates))
    result = fine_map(window.locus, priors, final)
    home, in_block = window.locus.layout.home_models, window.locus.layout.home_variants
    block = EffectsBlock(
        block=window.block,
        models=window.models[home],
        pip=result.posterior.pip[home],
        gene_pip=result.posterior.gene_pip[home],
        effect=result.posterior.effect[home],
        in_set=result.posterior.in_set[:, home],
        converged=result.converged and window.scores_converged,
        variant_signals=window.variants[result.variant_signals[in_block[result.variant_signals]]],
    )
    return block, result.tally
