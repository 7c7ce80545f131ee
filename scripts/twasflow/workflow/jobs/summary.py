"""summary.tsv, with one row per trait, and genes.tsv across traits."""

import pandas as pd

from twasflow.io.results import write_result
from twasflow.io.store import read_json
from twasflow.workflow.finished import read_across_traits


def run(*, rows: list[str], frames: list[str], summary: str, genes: str) -> None:
    table = pd.DataFrame(map(read_json, rows))
    write_result(genes, read_across_traits(list(table["trait"]), frames))
    write_result(summary, table)
