"""Result tables as users get them: tab-separated, NA for missing, true and false for flags."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.harmonise.variant_ids import offsets_and_bytes, text_array
from twasflow.io.store import atomic

_ROWS_AT_ONCE = 200_000


def write_result(path: str | Path, table: pd.DataFrame) -> None:
    """Joined by hand, as pandas and the csv module take several times as long."""
    with result_stream(path) as stream:
        stream.write(lines([_quoted(pa.array([str(name)])) for name in table]))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = table.iloc[start : start + _ROWS_AT_ONCE]
            stream.write(lines([_cells(column) for _, column in part.items()]))


@contextmanager
def result_stream(path: str | Path) -> Iterator[Any]:
    """For bytes, which are gzipped if the name says so."""
    with atomic(path) as partial, partial.open("wb") as file:
        if partial.suffix != ".gz":
            yield file
            return
        # No time stamp or scratch name, so that the same results are the same bytes.
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
            yield stream


def lines(columns: list[pa.Array]) -> bytes:
    rows = pc.binary_join_element_wise(
        *columns, "\t", null_handling="replace", null_replacement="NA"
    )
    return offsets_and_bytes(pc.binary_join_element_wise(rows, "", "\n"))[1]


def text_cells(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Keep a spreadsheet from running a cell as a formula, or splitting it."""
    text = text_array(column)
    if pc.match_substring_regex(text.unique(), r'^[-=+@]|[\t\n\r"]').true_count:
        return _quoted(pc.replace_substring_regex(text, "^[-=+@]", r"'\0", max_replacements=1))
    return text


def _quoted(text: pa.Array) -> pa.Array:
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[\t\n\r"]'), quoted, text)


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_float_dtype(column):
        codes, distinct = pd.factorize(column)
        texts = pc.split_pattern(
            pa.array(["%.10g " * len(distinct) % tuple(distinct.tolist())]), " "
        )
        return texts.flatten().take(pa.array(codes, mask=codes < 0))
    cells = pa.array(column)
    return text_array(cells) if pd.api.types.is_numeric_dtype(column) else text_cells(cells)


def write_frame(path: str | Path, table: pd.DataFrame, index: bool = False) -> None:
    """Store a table for later steps, with its types and full precision."""
    with atomic(path) as partial:
        # Numbers seldom repeat, and trying a dictionary on them doubles the time.
        text = [name for name, kind in table.dtypes.items() if kind.kind == "O"]
        table.to_parquet(partial, index=index, use_dictionary=text, write_statistics=False)
