"""Whether a trait's models fit the blocks, and its z-scores leave them testable."""

import os
from collections.abc import Sequence

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.panel import AlignedPanel
from twasflow.harmonise.coverage import LEAST_MODELS, in_regions
from twasflow.harmonise.design import lay_out
from twasflow.harmonise.packs import window_cost
from twasflow.io.blocks import read_blocks
from twasflow.settings import Settings, Trait
from twasflow.workflow.check.genotypes import Extent, Survey
from twasflow.workflow.check.panels import Tried, annotation
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.paths import FILES


def check_windows(
    tried: Sequence[Tried], blocks: str, survey: Survey, settings: Settings, report: CheckReport
) -> None:
    """The run's own layout, where the check holds all that it needs. Else the report says so."""
    if not os.path.exists(blocks):
        if os.path.basename(blocks) == os.path.basename(FILES["cut_blocks"]):
            return
        report.left_to_run(
            f"downloading the blocks {os.path.basename(blocks).removesuffix('.bed')}"
        )
        return
    has_weights = all(one.whole and one.aligned and one.file.kind == "weights" for one in tried)
    if not has_weights or survey.variants is None or survey.extent is not Extent.ALL:
        return
    variants = survey.variants.select(["chrom", "pos", "frequency"]).to_pandas()
    variants = variants.assign(sd=survey.spreads, minor_count=survey.frequencies.minor_count)
    with report.collecting():
        design = lay_out(
            variants,
            [one.aligned[0] for one in tried],
            [],
            read_blocks(blocks, settings.chromosomes),
            annotation(settings.genes) if settings.genes else None,
            survey.build,
        )
        rank = len(survey.people) if survey.people else len(variants)
        for block, name in design.blocks["block"].items():
            window_cost(design.outline(block), name, rank)


def check_coverage(
    trait: Trait, z: np.ndarray, tried: Sequence[Tried], survey: Survey, report: CheckReport
) -> None:
    """Only the run can tell what it imputes, so z-scores that miss most weights are a warning."""
    assert survey.known
    advice = "The run stops unless it can impute enough of the rest"
    covered = [
        (one.file, _covered(panel, z, survey.known.site))
        for one in tried
        for panel in one.aligned
        if len(panel.weight)
    ]
    shortfalls = [
        f"{trait.source.path} has most of the weight of only {enough.mean():.0%} of the models of "
        f"the panel {file.panel}. {advice} (`min_tested`)."
        for file, enough in covered
        if len(enough) >= LEAST_MODELS and enough.mean() < file.min_tested
    ]
    if covered and not shortfalls and not any(enough.any() for _, enough in covered):
        report.sampled(f"what {trait.name} leaves testable")
        if len(covered) == len(tried) and all(one.whole for one in tried):
            report.warn(f"{trait.source.path} has most of the weight of no model. {advice}.")
    for text in shortfalls:
        report.warn(text)
        report.sampled(f"what {trait.name} leaves testable")


def _covered(panel: AlignedPanel, z: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """For each model in the regions that have z-scores, whether enough of its weight has one."""
    first, stop = panel.indptr[:-1], panel.indptr[1:]
    first, stop = first[stop > first], stop[stop > first]
    squares = panel.weight**2
    shares = np.add.reduceat(squares * ~np.isnan(z[panel.variant]), first)
    enough = shares >= CONSTANTS.min_coverage * np.add.reduceat(squares, first)
    ends = sites[panel.variant[first]], sites[panel.variant[stop - 1]]
    return enough[in_regions(sites[~np.isnan(z)], *ends)]
