"""A few models of each panel, tried on the genotypes."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from twasflow.harmonise.alignment import align_weights
from twasflow.io.chain import read_chain
from twasflow.io.genes import read_genes
from twasflow.io.weights.read import read_panel
from twasflow.settings import PanelFile
from twasflow.workflow.check.genotypes import Survey
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.sampling import compare_with_genotypes, confirmed

SAMPLE_MODELS = 50


def check_panels(
    files: Iterable[PanelFile], survey: Survey, chromosomes: Sequence[str], report: CheckReport
) -> None:
    # One whole file is enough to confirm a fault that a panel's many tissues share.
    faulty: set[str] = set()
    for file in files:
        report.section(f"Panel {file.panel}: {file.weights}")
        fine = False
        with report.collecting():
            fine = _check_file(file, survey, list(chromosomes), report, file.panel not in faulty)
        if not fine:
            faulty.add(file.panel)


def _check_file(
    file: PanelFile, survey: Survey, chromosomes: list[str], report: CheckReport, confirm: bool
) -> bool:
    known, whole = survey.known, None if confirm else SAMPLE_MODELS
    surveyed = survey.chromosomes or chromosomes
    read = cache(lambda limit: read_panel(file, surveyed, limit))
    lift = read_chain(file.liftover) if file.liftover else None
    panel = confirmed(lambda: read(SAMPLE_MODELS), lambda: read_panel(file, chromosomes, whole))
    if not panel.models:
        report.warn(f"{file.weights}: no model sampled is on chromosome {', '.join(surveyed)}.")
        return True
    tissues = sorted({str(model.tissue) for model in panel.models})
    scale = "per copy of the effect allele" if panel.models[0].per_allele else "standardised"
    report.note(
        f"read {len(panel.models):,} models with {len(panel.weight):,} weights, {scale}",
        f"{file.modality} in {', '.join(tissues[:5])}{' and more' * (len(tissues) > 5)}",
    )
    if known is None:
        return True

    def align(limit: int | None) -> list[str]:
        models, sd = read(limit), np.ones(known.count)
        return align_weights(models, known, sd, surveyed, file.weights, lift, survey.build).notes

    return compare_with_genotypes(
        lambda: align(SAMPLE_MODELS), lambda: align(whole), survey, report
    )


def check_genes(path: str, report: CheckReport) -> None:
    report.section(f"Genes: {path}")
    with report.collecting():
        report.note(f"{len(read_genes(path)):,} genes")
