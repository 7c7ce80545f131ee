"""What the gene step's two jobs have in common: writing a trait's verdicts."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from twasflow.io.frames import StoredFrames
from twasflow.io.results import write_frame, write_result
from twasflow.io.store import write_json
from twasflow.methods.protocol import Tables
from twasflow.qc import QcRow
from twasflow.results.methods_text import write_methods
from twasflow.tables.candidates import listed


def qc_table(rows: Sequence[QcRow]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, rows))


def publish(
    made: Tables,
    counts: dict[str, Any],
    tables: list[str],
    frames: str,
    summary: str,
    *earlier: str,
) -> None:
    """`tables` are the paths to publish, and `counts` the start of the trait's summary.

    `earlier` is the folder of the expression stage's frames, if there is one.
    """
    for name, table in made.items():
        write_frame(Path(frames, f"{name}.parquet"), table, index=True)
    for path in tables:
        if (name := Path(path).stem) == "methods":
            write_methods(Path(path), StoredFrames(frames, *earlier))
        else:
            write_result(path, listed(made[name]) if name == "candidates" else made[name])
    own = {name: len(made[name]) if name in made else None for name in ("signals", "calls")}
    write_json(summary, counts | own)
