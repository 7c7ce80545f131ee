"""summary.tsv: one row per trait."""

import pandas as pd

from twasflow.formats.results import write_result
from twasflow.formats.store import read_json


def run(*, rows: list[str], summary: str) -> None:
    write_result(summary, pd.DataFrame(map(read_json, rows)))
