"""One trait's report.html, and its figures as files."""

from pathlib import Path
from typing import Any

from twasflow.io.store import read_json
from twasflow.results.report import write_report
from twasflow.workflow.jobs.reading import Reader


def run(
    *,
    cache: dict[str, Any],
    gene_frames: str,
    summary: str,
    record: str,
    report: str,
    figures: str,
    **settings: Any,
) -> None:
    """`cache` has the files that the tables were made from."""
    reader = Reader(cache | {"gene_frames": gene_frames}, **settings)
    facts = read_json(summary), read_json(record)
    write_report(reader.results, reader.section, *facts, Path(report), Path(figures))
