"""Each panel, or a sample of a large one, tried on the genotypes and beside the others."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from twasflow.data.panel import AlignedPanel, Panel
from twasflow.data.tissues import check_tissue
from twasflow.harmonise.alignment import align_weights
from twasflow.harmonise.genes import join_models
from twasflow.io.chain import read_chain
from twasflow.io.genes import read_genes
from twasflow.io.qtl.donors import training_people
from twasflow.io.qtl.eqtls import read_tests
from twasflow.io.qtl.expression import donors_with_expression
from twasflow.io.weights import panel_files
from twasflow.io.weights.read import read_panel
from twasflow.qtl.studies import Target, align_eqtls, align_expression, prepare_expression
from twasflow.settings import PanelFile, Settings, Trait
from twasflow.workflow.check.genotypes import Extent, Survey, survey_genotypes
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
    # Of expression: the people of its donors' genotypes.
    donors: list[str] | None = None


def check_panels(
    files: Iterable[PanelFile], survey: Survey, chromosomes: Sequence[str], report: CheckReport
) -> list[Tried]:
    # One whole file is enough to confirm a fault that a panel's many tissues share.
    faulty: set[str] = set()
    donors: dict[str, Survey] = {}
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
            if file.kind == "weights":
                fine = _check_file(
                    tried, survey, list(chromosomes), report, file.panel not in faulty
                )
            else:
                fine = _check_study(tried, survey, chromosomes, report, donors)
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
        report.left_to_run(f"matching the panel {file.panel} to the genotypes")
        report.warn(f"{file.weights}: no model sampled is on chromosome {', '.join(surveyed)}.")
        return True
    tissues = {str(model.tissue) for model in panel.models}
    if file.tissue or tissues == {file.panel} or (tried.whole and survey.extent is Extent.ALL):
        tried.tissues = tissues
    report.note(*_describe(panel, file, sorted(tissues)))
    if known is None:
        return True
    sd = survey.spreads

    def align(limit: int | None) -> list[str]:
        found = align_weights(read(limit), known, sd, surveyed, file, lift, survey.build)
        tried.aligned = [found]
        return found.notes

    fine = compare_with_genotypes(lambda: align(first), lambda: align(second), survey, report)
    for found in tried.aligned:
        report.findings(row for row in found.qc if row.unit != "variants")
    return fine


def _check_study(
    tried: Tried,
    survey: Survey,
    chromosomes: Sequence[str],
    report: CheckReport,
    donors: dict[str, Survey],
) -> bool:
    """`donors` holds the surveys of the panels' own genotypes, as they are made."""
    file, known = tried.file, survey.known
    tried.tissues = {file.tissue} if file.tissue else None
    if file.kind == "expression":
        tried.tissues = {file.tissue or file.listed_before or file.panel}
        if file.panel not in donors:
            donors[file.panel] = survey_genotypes(
                file.donor_source(survey.build), chromosomes, report
            )
        own = donors[file.panel]
        if own.people is None:
            return True
        people = training_people(
            file.weights, own.people, survey.people if survey.is_tested else None
        )
        donors_with_expression(file.weights, people)
        tried.donors = own.people
        if not tried.whole:
            return True
        if known is None or own.variants is None or {own.extent, survey.extent} != {Extent.ALL}:
            report.sampled(f"the panel {file.panel}")
            report.findings(prepare_expression(file, people)[0].qc)
            return True
        found = align_expression(
            file, people, own.variants, Target(known, survey.build, list(chromosomes))
        )
    elif tried.whole and known is not None and survey.extent is Extent.ALL:
        found = align_eqtls(file, Target(known, survey.build, list(chromosomes)))
    else:
        # The start of a file may lie on any chromosome, so it is not compared with the genotypes.
        with tempfile.TemporaryFile() as spill:
            tests = read_tests(file, spill, sample=not tried.whole)
        report.sampled(f"the panel {file.panel}")
        report.note(f"layout: {tests.layout}")
        return True
    tried.aligned, tried.tissues = [found], set(found.models["tissue"].to_pylist())
    most = pc.max(found.models["n"]).as_py()
    report.note(
        *found.notes, f"up to {most:,.0f} donors" if most else "no number of donors: give `n:`"
    )
    report.left_to_run(f"finding the eQTLs and training the weights of the panel {file.panel}")
    report.findings(found.qc)
    return True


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
                    [one.aligned[0].models.to_pandas() for one in own],
                    [one.aligned[0].guides for one in own],
                    annotation(settings.genes) if settings.genes else None,
                )
                report.findings(joined.qc)
                report.note(*(row.reason for row in joined.qc if row.step != "warning"))


@cache
def annotation(path: str) -> pd.DataFrame:
    return read_genes(path)


def check_genes(path: str, report: CheckReport) -> None:
    report.section(f"Genes: {path}")
    with report.collecting():
        genes = annotation(path)
        counts = genes[["start", "tss", "gene_type"]].count()
        report.note(
            f"{len(genes):,} genes: {counts['start']:,} with a position, {counts['tss']:,} with a "
            f"strand, {counts['gene_type']:,} with a type"
        )
    annotation.cache_clear()
