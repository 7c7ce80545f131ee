"""summary.tsv, with one row per trait, and genes.tsv across traits."""

from pathlib import Path

import pandas as pd

from twasflow.io.frames import StoredFrames
from twasflow.io.results import write_result
from twasflow.io.store import read_json
from twasflow.tables.traits import across_traits


def run(*, rows: list[str], frames: list[str], summary: str, genes: str) -> None:
    table = pd.DataFrame(map(read_json, rows))
    write_result(genes, read_across_traits(list(table["trait"]), frames))
    write_result(summary, table)


def read_across_traits(traits: list[str], frames: list[str]) -> pd.DataFrame:
    """`frames` are the gene step's. Those of expression lie beside them."""
    stored = (StoredFrames(path, str(Path(path).with_name("frames"))) for path in frames)
    return across_traits(dict(zip(traits, stored, strict=True)))
