"""summary.tsv: one row per trait."""

import pandas as pd

from twasflow.io.results import write_result
from twasflow.io.store import read_json


def run(*, rows: list[str], summary: str) -> None:
    write_result(summary, pd.DataFrame(map(read_json, rows)))
