"""The cells of a table of text or Parquet, with the columns that a layout packs into others."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twasflow.errors import InputError
from twasflow.io.associations.layouts import CELL_PATTERNS, UNWRITTEN_HEADERS, Layout
from twasflow.io.batches import iter_batches
from twasflow.io.numbers import is_numeric, without_missing
from twasflow.io.text import Header, column_key, find_header_or_number, open_bytes, read_rows

_FIRST_ROWS, _FIRST_CELLS = 2000, 200_000
# In place of a separator.
_PARQUET = "parquet"
_PARQUET_ROWS = 130_000

Cells = dict[str, pa.Array]


def find(names: Collection[str], patterns: str) -> list[str]:
    """The names that fit a layout's patterns, in the patterns' order."""
    keys = [(name, column_key(name)) for name in names]
    found = (
        name
        for pattern in patterns.split()
        for name, key in keys
        if fnmatchcase(key, pattern) or pattern == f"={name.casefold()}"
    )
    return list(dict.fromkeys(found))


def read_header(path: str, known: Collection[str], guess: bool) -> Header:
    """A table with no header has numbers for names or, with `guess`, those of its program."""
    with open_bytes(path) as stream:
        is_parquet = stream.read(4) == b"PAR1"
    if is_parquet:
        with _open_parquet(path) as file:
            return Header(file.schema_arrow.names, _PARQUET, 0)
    header, row = find_header_or_number(path, known)
    for names in map(str.split, UNWRITTEN_HEADERS if guess else ()):
        if len(names) == len(row) and all(map(_fits, names, row)):
            return replace(header, names=names)
    return header


def _fits(name: str, cell: str) -> bool:
    pattern = next(pattern for key, pattern in CELL_PATTERNS.items() if fnmatchcase(name, key))
    return bool(re.fullmatch(pattern, cell))


@contextmanager
def _open_parquet(path: str) -> Iterator[pq.ParquetFile]:
    try:
        # Text stays coded, since a QTL study repeats each id many times.
        texts = (pa.string(), pa.large_string())
        coded = [field.name for field in pq.read_schema(path) if field.type in texts]
        with pq.ParquetFile(path, read_dictionary=coded) as file:
            yield file
    except (pa.ArrowException, OSError, KeyError, UnicodeDecodeError):
        raise InputError(
            f"{path}: the Parquet file is truncated or damaged. Download it again."
        ) from None


def _parquet_batches(path: str, names: list[str], rows: int) -> Iterator[Cells]:
    with _open_parquet(path) as file:
        for batch in file.iter_batches(rows, columns=names, use_threads=False):
            batch.validate(full=True)
            yield dict(zip(batch.schema.names, map(_numbers_or_text, batch.columns), strict=True))


def _numbers_or_text(column: pa.Array) -> pa.Array:
    is_coded = pa.types.is_dictionary(column.type) and column.type.value_type == pa.string()
    if is_coded or is_numeric(column):
        return column
    if column.type == pa.list_(pa.string()):
        return pc.binary_join(column, ",")
    is_nested = pa.types.is_nested(column.type)
    return pa.nulls(len(column), pa.string()) if is_nested else column.cast(pa.string())


def column_names(header: Header, layout: Layout) -> list[str]:
    own = [*header.names[:5], header.names[6]] if layout.format_keys else header.names
    return [*own, *layout.format_keys, *(name for name in layout.inner if name not in own)]


def length(cells: Cells) -> int:
    return len(next(iter(cells.values())))


def filtered(cells: Cells, keep: np.ndarray) -> Cells:
    if keep.all():
        return cells
    mask = pa.array(keep)
    return {name: column.filter(mask) for name, column in cells.items()}


def is_filled(column: pa.Array) -> bool:
    return bool(without_missing(column).null_count < len(column))


def nth_part(parts: pa.ListArray, place: int | np.ndarray) -> pa.Array:
    """Each list's element at `place`, or null where it has none."""
    offsets = parts.offsets.to_numpy()
    index = offsets[:-1] + place
    return parts.values.take(pa.array(index, mask=index >= offsets[1:]))


def first_cells(path: str, header: Header, layout: Layout) -> Cells:
    """Every column as text, in the file's first rows."""
    count = min(_FIRST_ROWS, _FIRST_CELLS // len(header.names))
    if header.separator == _PARQUET:
        found = next(_parquet_batches(path, header.names, count), {})
        cells = {name: found.get(name, pa.nulls(0)).cast(pa.string()) for name in header.names}
    else:
        rows = [cells for _, cells in islice(read_rows(path, header), count)]
        cells = {
            name: pa.array([row[place] for row in rows], pa.string())
            for place, name in enumerate(header.names)
        }
    return _unpacked(cells, header, layout, column_names(header, layout))


def iter_cells(
    path: str, header: Header, layout: Layout, names: Collection[str]
) -> Iterator[Cells]:
    needed = set()
    for name in names:
        if name in layout.format_keys:
            needed.update(header.names[-2:])
        else:
            needed.add(name if name in header.names else _holder(header, layout, name))
    for cells in (
        _parquet_batches(path, list(needed), _PARQUET_ROWS)
        if header.separator == _PARQUET
        else iter_batches(path, header, list(needed))
    ):
        if length(cells):
            yield _unpacked(cells, header, layout, names)


def _holder(header: Header, layout: Layout, name: str) -> str:
    return find(header.names, layout.inner[name][0])[0]


def _unpacked(cells: Cells, header: Header, layout: Layout, names: Collection[str]) -> Cells:
    found = {}
    if keys := [name for name in names if name in layout.format_keys]:
        # FORMAT may differ from row to row.
        formats = cells[header.names[-2]].dictionary_encode()
        parts = pc.split_pattern(cells[header.names[-1]], ":")
        orders = [text.split(":") for text in formats.dictionary.to_pylist()]
        for key in keys:
            places = np.array(
                [order.index(key) if key in order else 2**20 for order in orders], int
            )
            found[key] = nth_part(parts, places[formats.indices.to_numpy()])
    for name in names:
        if name in layout.inner and name not in header.names:
            within = pc.extract_regex(cells[_holder(header, layout, name)], layout.inner[name][1])
            found[name] = pc.struct_field(within, "value")
    return {name: found[name] if name in found else cells[name] for name in names}
