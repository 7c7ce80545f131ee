"""index.html: the traits, each with its counts and a link to its report."""

from twasflow.io.store import atomic, read_json
from twasflow.results.page import index_page


def run(*, rows: list[str], fdr: float, page: str) -> None:
    with atomic(page) as partial:
        partial.write_text(index_page([read_json(row) for row in rows], fdr), encoding="utf-8")
