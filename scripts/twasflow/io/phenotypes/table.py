"""A table with a row per person, joined to the genotyped people."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.errors import InputError
from twasflow.io.batches import iter_batches
from twasflow.io.people import ID_COLUMNS, People
from twasflow.io.text import find_column, find_header, no_rows, suggest

MAX_ROWS = 10_000_000
# Below the header of an Oxford .sample file stands each column's type.
_OXFORD_TYPES = {"0", "D", "C", "P", "B"}


class PeopleTable:
    def __init__(self, path: str, id_column: str | None, expected: Sequence[str]) -> None:
        self._path = path
        id_names = [id_column, *ID_COLUMNS] if id_column else ID_COLUMNS
        self._header = find_header(path, [*id_names, *expected])
        self._id_column = id_column
        self._ids = find_column(path, self._header.names, *id_names)
        self._families = find_column(path, self._header.names, "FID")

    def has(self, name: str) -> bool:
        return find_column(self._path, self._header.names, name) is not None

    def batches(self, names: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
        """Rows that have an id, with `names` spelt as given. The ids are under their own name."""
        if self._ids is None:
            # Nothing of the header is shown, since it could be a person's row.
            raise InputError(
                f"{self._path}: there is no column {self._id_column or 'IID'}. Give the table a "
                "header, and name the column of ids IID, or name it in the cohort's `id_column`."
            )
        found = {name: find_column(self._path, self._header.names, name) or "" for name in names}
        found[self._ids] = self._ids
        for number, batch in enumerate(iter_batches(self._path, self._header, [*found.values()])):
            used = pc.not_equal(batch[self._ids], "").to_numpy(zero_copy_only=False).copy()
            if number == 0 and len(used) and self._is_oxford_types(batch):
                used[0] = False
            yield {name: batch[column].filter(used) for name, column in found.items()}

    def _is_oxford_types(self, batch: dict[str, pa.Array]) -> bool:
        first = {name: cells[0].as_py() for name, cells in batch.items()}
        is_oxford = self._header.names[0].upper() == "ID_1" or self._path.endswith(".sample")
        return is_oxford and first[str(self._ids)] == "0" and set(first.values()) <= _OXFORD_TYPES

    def read(
        self, names: Sequence[str], people: People, also: "PeopleTable | None" = None
    ) -> tuple[int, np.ndarray, dict[str, pa.Array]]:
        """The number of rows, each person's row or -1, and the columns.

        `also` is another table in which a name could have been.
        """
        path = self._path
        if sum(name in people.places for name in self._header.names) > 2:
            raise InputError(
                f"{path}: its first line holds people's ids. Give a table with a header, a row "
                "for each person and a column for each trait."
            )
        present = [name for name in names if self.has(name)]
        batches, count = [], 0
        for batch in self.batches([*present, self._families] if self._families else present):
            batches.append(pa.table(batch))
            count += len(batches[-1])
            if count > MAX_ROWS:
                raise InputError(
                    f"{path}: more than the limit of {MAX_ROWS:,} rows. Give one a person."
                )
        if not count:
            raise no_rows(path)
        table = pa.concat_tables(batches)
        places = self._join(table, people)
        # Only now is it known that the header holds columns' names, and not people's.
        for name in names:
            if name not in present:
                others = also._header.names if also and also._ids else []
                choices = [each for each in self._header.names + others if not people.find(each)]
                raise InputError(f"{path}: there is no column {name!r}. {suggest(name, choices)}")
        return count, places, {name: table[name].combine_chunks() for name in names}

    def _join(self, table: pa.Table, people: People) -> np.ndarray:
        ids = table[self._ids].to_pylist()
        families = table[self._families].to_pylist() if self._families else [None] * len(ids)
        matches = list(map(people.find, ids, families))
        rows = {match: row for row, match in enumerate(matches) if match}
        strangers = [name for name, match in zip(ids, matches, strict=True) if not match]
        if duplicates := len(ids) - len(rows) - len(set(strangers)):
            raise InputError(
                f"{self._path}: {self._ids} has duplicate ids, in {duplicates:,} rows. Keep one "
                "row a person."
            )
        people.refuse_altered(self._path, strangers, rows)
        if not rows:
            raise InputError(
                f"{self._path}: none of its {len(ids):,} ids is among the {len(people.ids):,} "
                f"genotyped people. Its column {self._ids} must hold the genotypes' individual "
                "ids; name another in the cohort's `id_column`."
            )
        return np.array([rows.get(name, -1) for name in people.ids])
