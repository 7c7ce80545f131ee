"""R's tables, matrices and vectors as arrays. Only this module uses pyreadr, which is AGPL.

Its parser is called directly: on small files, making data frames takes longer than parsing.
"""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyreadr
from pyreadr.librdata import Parser

_NA_INTEGER = -(2**31)


@dataclass
class RObject:
    # A table has a vector for each column, and anything else has one. NaN is missing.
    vectors: list[Any] = field(default_factory=list)
    names: dict[int, str | None] = field(default_factory=dict)
    row_names: list[str | None] = field(default_factory=list)
    # Of a matrix: its shape, and its rows' names followed by its columns'.
    shape: tuple[int, ...] = ()
    dim_names: list[str | None] = field(default_factory=list)

    def cells(self, kind: type) -> np.ndarray:
        """Rows by columns."""
        if not self.shape:
            return np.array([np.asarray(vector, kind) for vector in self.vectors], kind).T
        (vector,) = self.vectors
        n_rows, n_columns = self.shape if len(self.shape) > 1 else (*self.shape, 1)
        return np.asarray(vector, kind).reshape(n_columns, n_rows).T

    def labels(self) -> tuple[list[str], list[str]]:
        """Of the rows and of the columns, in lower case. Those without a name have their number."""
        if self.shape:
            n_rows, n_columns = (*self.shape, 1)[:2]
            rows, columns = self.dim_names[:n_rows], self.dim_names[n_rows:]
        else:
            n_rows, n_columns = len(self.vectors[0]), len(self.vectors)
            rows, columns = self.row_names, list(map(self.names.get, range(n_columns)))
        return _labels(rows, n_rows), _labels(columns, n_columns)


def _labels(names: list[str | None], count: int) -> list[str]:
    if any(names) and len(names) != count:
        raise ValueError("its names do not fit its shape")
    return [str(name).lower() for name in (names if any(names) else range(count))]


class _Collector(Parser):
    """The parser calls these in the file's order. It skips the values of unwanted objects."""

    def __init__(self, wanted: Collection[str | None]) -> None:
        self.found: dict[str | None, RObject] = {}
        self._wanted, self._object = wanted, RObject()
        self._levels: list[str | None] = []

    def handle_table(self, name: str | None) -> None:
        self._object, self._levels = RObject(), []
        self.parse_current_table = name in self._wanted
        if self.parse_current_table:
            self.found[name] = self._object

    def handle_value_label(self, name: str | None, index: int) -> None:
        """A factor's levels come before its codes."""
        self._levels.append(name)

    def handle_column(self, name: str | None, kind: Any, data: Any, count: int) -> None:
        if data is None:
            data = []
        elif data.dtype.kind == "i":
            known = data != _NA_INTEGER
            codes, data = data[known], np.full(len(data), np.nan, object)
            if self._levels:
                data[known] = np.array(self._levels, object)[codes - 1]
            else:
                data[known] = codes.astype(bool) if kind.name == "LOGICAL" else codes
        self._levels = []
        if name:
            self._object.names[len(self._object.vectors)] = name
        self._object.vectors.append(data)

    def handle_text_value(self, text: str | float, index: int) -> None:
        self._object.vectors[-1].append(text)

    def handle_column_name(self, name: str | None, index: int) -> None:
        self._object.names[index] = name

    def handle_row_name(self, name: str | None, index: int) -> None:
        self._object.row_names.append(name)

    def handle_dim(self, name: str | None, kind: Any, data: np.ndarray, count: int) -> None:
        self._object.shape = tuple(data.tolist())

    def handle_dim_name(self, name: str | None, index: int) -> None:
        self._object.dim_names.append(name)


def read_objects(path: str, wanted: Collection[str | None]) -> dict[str | None, RObject]:
    """By name, which is None in an .RDS file. Raises ValueError if the file cannot be read."""
    collector = _Collector(wanted)
    try:
        collector.parse(os.fsencode(path))
    except (pyreadr.PyreadrError, pyreadr.LibrdataError, LookupError) as error:
        raise ValueError("it is not a file of R's") from error
    return {name: found for name, found in collector.found.items() if found.vectors}
