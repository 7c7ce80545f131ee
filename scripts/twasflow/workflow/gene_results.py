"""What the gene step's two jobs have in common: writing a trait's verdicts."""

from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from twasflow.io.results import write_frame, write_result
from twasflow.io.store import write_json
from twasflow.methods.protocol import Tables
from twasflow.results.methods_text import write_methods
from twasflow.tables.candidates import listed


def publish(
    made: Tables,
    counts: dict[str, Any],
    tables: list[str],
    frames: str,
    summary: str,
    earlier: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """`tables` are the paths to publish, and `counts` the start of the trait's summary.

    `earlier` has the expression stage's tables, if the trait has any.
    """
    for name, table in made.items():
        write_frame(Path(frames, f"{name}.parquet"), table, index=True)
    for path in tables:
        if (name := Path(path).stem) == "methods":
            write_methods(Path(path), ChainMap(made, earlier or {}))  # type: ignore[arg-type]
        else:
            write_result(path, listed(made[name]) if name == "candidates" else made[name])
    own = {name: len(made[name]) if name in made else None for name in ("signals", "calls")}
    write_json(summary, counts | own)
