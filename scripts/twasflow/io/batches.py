"""A few columns of a text table, in batches, at pyarrow's speed."""

import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from twasflow.io.text import (
    PADDING,
    Header,
    find_columns,
    find_header,
    fit_rows,
    no_rows,
    open_text,
    read_rows,
    refuse_large,
)

BATCH_CHARACTERS = 8_000_000
_LINES_IN_A_CELL = 100


class TextTable:
    """A table whose columns are found by role. `spellings` has each role's names, best first."""

    def __init__(self, path: str | Path, spellings: Mapping[str, Sequence[str]]) -> None:
        self.path = path
        self.header = find_header(path, [name for names in spellings.values() for name in names])
        self.columns = find_columns(path, self.header.names, spellings)

    def batches(self) -> Iterator[dict[str, pa.Array]]:
        for batch in iter_batches(self.path, self.header, list(self.columns.values())):
            yield {role: batch[name] for role, name in self.columns.items()}

    def read(self) -> pa.Table:
        """Whole, without the rows that have only blanks or rules in these columns."""
        refuse_large(self.path)
        empty = dict.fromkeys(self.columns, pa.array([], pa.string()))
        table = pa.concat_tables(map(pa.table, [empty, *self.batches()]))
        joined = pc.binary_join_element_wise(*table.columns, "")
        table = table.filter(pc.match_substring_regex(joined, "[^-=]"))
        if not len(table):
            raise no_rows(self.path)
        return table

    def line_with(self, role: str, cell: str) -> int:
        """For a message: the first line that has this cell."""
        place = self.header.names.index(self.columns[role])
        return next(line for line, row in read_rows(self.path, self.header) if row[place] == cell)


def iter_batches(
    path: str | Path, header: Header, columns: Sequence[str]
) -> Iterator[dict[str, pa.Array]]:
    """Yield the stripped text of `columns`: the same cells as `text.read_rows` gives."""
    places = {name: header.names.index(name) for name in columns}
    with open_text(path) as stream:
        line = sum(1 for _ in islice(stream, header.line))
        while text := stream.read(BATCH_CHARACTERS):
            text += stream.readline()
            if '"' in text and text.count('"') % 2:
                # The batch ends inside a quoted cell.
                for more in islice(stream, _LINES_IN_A_CELL):
                    text += more
                    if more.count('"') % 2:
                        break
            data = text.encode()
            batch = _parse_regular(data, header, places)
            if batch is None:
                rows = [cells for _, cells in fit_rows(path, io.StringIO(text), header, line)]
                batch = {
                    name: pa.array([cells[place] for cells in rows], pa.string())
                    for name, place in places.items()
                }
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            yield batch


def _unpad(data: bytes) -> bytes:
    """Leave one space between cells, and none at either end of a line."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    keep = codes != ord(" ")
    keep[1:] |= codes[:-1] > ord(" ")
    return codes[keep].tobytes().replace(b" \n", b"\n")


def _parse_regular(
    data: bytes, header: Header, places: dict[str, int]
) -> dict[str, pa.Array] | None:
    """Parse lines that all have the header's width; None if they need a closer look."""
    separator = " " if header.separator == PADDING else header.separator
    if header.separator == PADDING:
        data = _unpad(data)
    width = len(header.names)
    if data[: data.find(b"\n")].count(separator.encode()) == width and b'"' not in data:
        data = data.replace(separator.encode() + b"\n", b"\n")
    wanted = [str(place) for place in sorted({0, *places.values()})]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(width)],
                use_threads=False,
                block_size=len(data) + 1,
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    cells = {name: table[name].combine_chunks() for name in wanted}
    if (separator != " " and b" " in data) or not data.isascii():
        if separator.encode() + b' "' in data:
            return None
        cells = {name: pc.utf8_trim_whitespace(column) for name, column in cells.items()}
    # Repeated headers, comments and rules can have the header's width.
    first = cells["0"]
    if pc.equal(first, header.names[0]).true_count or any(
        pc.starts_with(first, mark).true_count for mark in ("#", "--", "==")
    ):
        return None
    return {name: cells[str(place)] for name, place in places.items()}
