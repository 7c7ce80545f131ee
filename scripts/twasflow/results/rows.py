"""Tables as lists of rows, for work by locus, where pandas would take most of the time."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import pandas as pd

# A row of a table, with its columns as attributes and its label as `Index`.
Row = Any
# A trait's tables by name.
Frames = Mapping[str, pd.DataFrame]
Item = TypeVar("Item")
Key = TypeVar("Key")


def rows_of(table: pd.DataFrame) -> list[Row]:
    """As `itertuples`, but several times as fast on text. A missing whole number is NaN."""
    table = table.astype({name: float for name in ("start", "stop") if name in table})
    kind: Any = namedtuple("kind", ["Index", *table.columns], rename=True)  # type: ignore[misc]
    return list(map(kind, table.index.tolist(), *(cells.tolist() for _, cells in table.items())))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def known(value: Any) -> bool:
    """Whether a cell is not missing."""
    return value is not None and value is not pd.NA and value == value
