"""index.html: the traits, each with its counts and a link to its report, and their genes."""

from pathlib import Path

from twasflow.io.store import read_json
from twasflow.results.figure_files import write_text
from twasflow.results.page import index_page
from twasflow.workflow.jobs.summary import read_across_traits


def run(*, rows: list[str], frames: list[str], fdr: float, page: str) -> None:
    summaries = [read_json(row) for row in rows]
    genes = read_across_traits([summary["trait"] for summary in summaries], frames)
    write_text(Path(page), index_page(summaries, fdr, genes))
