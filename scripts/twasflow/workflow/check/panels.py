"""Each panel, or a sample of a large one, tried on the genotypes and beside the others."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from twasflow.data.panel import Panel
from twasflow.data.tissues import check_tissue
from twasflow.harmonise.alignment import AlignedPanel, align_weights, labelled
from twasflow.harmonise.genes import join_models
from twasflow.io.chain import read_chain
from twasflow.io.genes import read_genes
from twasflow.io.weights import panel_files
from twasflow.io.weights.read import read_panel
from twasflow.settings import PanelFile, Settings, Trait
from twasflow.workflow.check.genotypes import Extent, Survey
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.sampling import compare_with_genotypes, confirmed

SAMPLE_MODELS = 50
# About ten seconds of reading. Opening a FUSION model costs as much as this many bytes.
_WHOLE_BYTES, _BYTES_A_FILE = 100_000_000, 100_000


@dataclass
class Tried:
    """What the check learned of one file of a panel."""

    file: PanelFile
    whole: bool
    # None where the file may hold more than were seen.
    tissues: set[str] | None = None
    aligned: list[AlignedPanel] = field(default_factory=list)


def check_panels(
    files: Iterable[PanelFile], survey: Survey, chromosomes: Sequence[str], report: CheckReport
) -> list[Tried]:
    # One whole file is enough to confirm a fault that a panel's many tissues share.
    faulty: set[str] = set()
    results, budget = [], 0 if report.quick else _WHOLE_BYTES
    for file in files:
        report.section(f"Panel {file.panel}: {file.weights}")
        tried, fine = Tried(file, whole=False), False
        with report.collecting():
            if budget:
                parts = panel_files(file, chromosomes)
                cost = sum(max(os.path.getsize(part), _BYTES_A_FILE) for part in parts)
                tried.whole = cost <= budget
                budget -= cost * tried.whole
            if not tried.whole:
                report.sampled(f"the panel {file.panel}")
            fine = _check_file(tried, survey, list(chromosomes), report, file.panel not in faulty)
        if not fine:
            faulty.add(file.panel)
        results.append(tried)
    return results


def _check_file(
    tried: Tried, survey: Survey, chromosomes: list[str], report: CheckReport, confirm: bool
) -> bool:
    file, known = tried.file, survey.known
    first = None if tried.whole else SAMPLE_MODELS
    second = None if confirm else first
    surveyed = survey.chromosomes or chromosomes
    read = cache(lambda limit: read_panel(file, surveyed, limit))
    lift = read_chain(file.liftover) if file.liftover else None
    panel = confirmed(lambda: read(first), lambda: read_panel(file, chromosomes, second))
    if not panel.models:
        report.warn(f"{file.weights}: no model sampled is on chromosome {', '.join(surveyed)}.")
        return True
    tissues = {str(model.tissue) for model in panel.models}
    if file.tissue or tissues == {file.panel} or (tried.whole and survey.extent is Extent.ALL):
        tried.tissues = tissues
    report.note(*_describe(panel, file, sorted(tissues)))
    if known is None:
        return True
    frequency = known.frequency.astype(float)
    sd = np.nan_to_num(np.sqrt(2 * frequency * (1 - frequency)), nan=0.5)

    def align(limit: int | None) -> list[str]:
        found = align_weights(
            read(limit), known, sd, surveyed, file.weights, lift, survey.build, file.min_tested
        )
        tried.aligned = [found]
        return found.notes

    fine = compare_with_genotypes(lambda: align(first), lambda: align(second), survey, report)
    for found in tried.aligned:
        report.findings(row for row in found.qc if row.unit != "variants")
    return fine


def _describe(panel: Panel, file: PanelFile, tissues: list[str]) -> list[str]:
    scale = "per copy of the effect allele" if panel.models[0].per_allele else "standardised"
    has_z = len(panel.z) and not np.isnan(panel.z).all()
    weighted = np.count_nonzero(panel.weight)
    sizes = [model.n for model in panel.models if model.n]
    return [
        f"read {len(panel.models):,} models with {weighted:,} weights, {scale}",
        f"{file.modality} in {', '.join(tissues[:5])}{' and more' * (len(tissues) > 5)}",
        f"{'with' if has_z else 'without'} eQTL z-scores, from "
        + (f"up to {max(sizes):,.0f} donors" if sizes else "an unknown number of donors (`n:`)"),
    ]


def check_together(
    traits: list[Trait], tried: list[Tried], settings: Settings, report: CheckReport
) -> None:
    """Whether each trait's panels can be joined, and have the tissue that it names."""
    for panels in dict.fromkeys(tuple(trait.panels) for trait in traits):
        own = [one for one in tried if one.file.panel in panels]
        if all(one.tissues for one in own):
            tissues = {tissue for one in own for tissue in one.tissues or ()}
            for wanted in dict.fromkeys(t.tissue for t in traits if tuple(t.panels) == panels):
                with report.collecting():
                    check_tissue(wanted, tissues)
        # With more panels, one that was only sampled may hold what joins the others.
        if all(one.aligned for one in own) and (len(panels) < 3 or all(o.whole for o in own)):
            with report.collecting():
                joined = join_models(
                    [labelled(one.aligned[0].models, one.file).to_pandas() for one in own],
                    [one.aligned[0].guides for one in own],
                    _annotation(settings.genes) if settings.genes else None,
                )
                report.findings(joined.qc)
                report.note(*(row.reason for row in joined.qc if row.step != "warning"))


@cache
def _annotation(path: str) -> pd.DataFrame:
    return read_genes(path)


def check_genes(path: str, report: CheckReport) -> None:
    report.section(f"Genes: {path}")
    with report.collecting():
        genes = _annotation(path)
        counts = genes[["start", "tss", "gene_type"]].count()
        report.note(
            f"{len(genes):,} genes: {counts['start']:,} with a position, {counts['tss']:,} with a "
            f"strand, {counts['gene_type']:,} with a type"
        )
    _annotation.cache_clear()
