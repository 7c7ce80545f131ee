"""Try one reference or cohort, its blocks and its panels, before the heavy jobs."""

import logging
from typing import Any

from twasflow.check import CheckReport, check_genotypes_and_panels
from twasflow.errors import InputError
from twasflow.formats.store import atomic
from twasflow.settings import GenotypeSource, PanelFile


def run(
    *,
    genotypes: dict[str, Any],
    panel_files: list[dict[str, Any]],
    chromosomes: list[str],
    output: str,
) -> None:
    report = CheckReport()
    panels = [PanelFile(**fields) for fields in panel_files]
    check_genotypes_and_panels(GenotypeSource(**genotypes), panels, chromosomes, report)
    for warning in report.warnings:
        logging.warning("%s", warning)
    if report.problems:
        raise InputError(report.list_problems() if report.problems[1:] else report.problems[0])
    with atomic(output) as partial:
        partial.write_text(report.text(), encoding="utf-8")
