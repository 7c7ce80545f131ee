"""Result tables as users get them: tab-separated, NA for missing, true and false for flags."""

import gzip
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twasflow.io.store import atomic

_FORMULA_STARTS = ("=", "+", "-", "@")
_NEEDS_QUOTES = re.compile(r'[\t\n\r"]')
_SPECIAL = re.compile(rf"{_NEEDS_QUOTES.pattern}|\0[{re.escape(''.join(_FORMULA_STARTS))}]")
_ROWS_AT_ONCE = 200_000


def text_cell(text: str) -> str:
    """Keep a spreadsheet from running a cell as a formula, or splitting it."""
    return _quoted("'" + text if text.startswith(_FORMULA_STARTS) else text)


def write_result(path: str | Path, table: pd.DataFrame) -> None:
    """Joined by hand, as pandas and the csv module take several times as long."""
    with atomic(path) as partial, partial.open("wb") as file, ExitStack() as stack:
        stream: Any = file
        if partial.suffix == ".gz":
            # No time stamp or scratch name, so that the same results are the same bytes.
            stream = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0))
        stream.write(_lines([[_quoted(str(name))] for name in table]))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = table.iloc[start : start + _ROWS_AT_ONCE]
            stream.write(_lines([_cells(column) for _, column in part.items()]))


def _lines(columns: list[list[str]]) -> bytes:
    return ("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n").encode()


def _cells(column: pd.Series) -> list[str]:
    codes, distinct = pd.factorize(column)
    values = distinct.tolist()
    if pd.api.types.is_bool_dtype(column):
        texts = ["true" if value else "false" for value in values]
    elif pd.api.types.is_float_dtype(column):
        texts = ("%.10g\n" * len(values) % tuple(values)).splitlines()
    elif pd.api.types.is_numeric_dtype(column):
        texts = list(map(str, values))
    else:
        # Most columns need no change, which one search of them all shows.
        texts = (
            list(map(text_cell, values)) if _SPECIAL.search("\0".join(["", *values])) else values
        )
    return np.array([*texts, "NA"], object)[codes].tolist()


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def write_frame(path: str | Path, table: pd.DataFrame, index: bool = False) -> None:
    """Store a table for later steps, with its types and full precision."""
    with atomic(path) as partial:
        # Numbers seldom repeat, and trying a dictionary on them doubles the time.
        text = [name for name, kind in table.dtypes.items() if kind.kind == "O"]
        table.to_parquet(partial, index=index, use_dictionary=text, write_statistics=False)
