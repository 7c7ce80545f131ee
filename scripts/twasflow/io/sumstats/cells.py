"""The text of a GWAS file's columns, with those that a layout packs into others."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.io.batches import iter_batches
from twasflow.io.numbers import without_missing
from twasflow.io.sumstats.layouts import Layout
from twasflow.io.text import Header, column_key, read_rows

_FIRST_ROWS, _FIRST_CELLS = 2000, 200_000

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


def column_names(header: Header, layout: Layout) -> list[str]:
    own = [*header.names[:5], header.names[6]] if layout.format_keys else header.names
    return [*own, *layout.format_keys, *(name for name in layout.inner if name not in own)]


def length(cells: Cells) -> int:
    return len(next(iter(cells.values())))


def is_filled(column: pa.Array) -> bool:
    return bool(without_missing(column).null_count < len(column))


def nth_part(parts: pa.ListArray, place: int | np.ndarray) -> pa.Array:
    """Each list's element at `place`, or null where it has none."""
    offsets = parts.offsets.to_numpy()
    index = offsets[:-1] + place
    return parts.values.take(pa.array(index, mask=index >= offsets[1:]))


def first_cells(path: str, header: Header, layout: Layout) -> Cells:
    """Every column, in the file's first rows."""
    count = min(_FIRST_ROWS, _FIRST_CELLS // len(header.names))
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
    for cells in iter_batches(path, header, list(needed)):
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
