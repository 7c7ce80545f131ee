"""What the two SQLite formats share: opening read-only, and reading rows of weights."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from twasflow.errors import InputError
from twasflow.io.weights.builder import PanelBuilder, numbers

_ROWS_AT_ONCE = 100_000


class Database:
    def __init__(self, path: str, connection: sqlite3.Connection) -> None:
        self.path, self._connection = path, connection
        listed = connection.execute(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        )
        self.tables = {name.lower() for (name,) in listed}

    def column(self, table: str, *spellings: str, required: bool = False) -> str:
        """SQL for the first of the spellings that the table has, or NULL."""
        have = [row[1].lower() for row in self._connection.execute(f"PRAGMA table_info({table})")]
        for name in spellings:
            if name.lower() in have:
                return f'"{name}"'
        if required:
            raise InputError(
                f"{self.path}: the table {table} has no column {spellings[0]}. "
                "Check that this is a whole PredictDB or FOCUS database."
            )
        return "NULL"

    def text(self, table: str, *columns: str) -> list[tuple[str | None, ...]]:
        """Every row of a small table, for SQL from `column`."""
        cells = ", ".join(f"CAST({column} AS TEXT)" for column in columns)
        return self._connection.execute(f"SELECT {cells} FROM {table}").fetchall()

    def weights(
        self,
        table: str,
        model: str,
        weight: str,
        variant: dict[str, str],
        ids: Sequence[str],
        builder: PanelBuilder,
    ) -> np.ndarray:
        """Add the weights of the models `ids` to the builder, and return each one's index in it."""
        index = {name: at for at, name in enumerate(ids)}
        self._connection.create_function("model_index", 1, index.get, deterministic=True)
        cells = ", ".join(f"CAST({column} AS TEXT)" for column in variant.values())
        cursor = self._connection.execute(
            f"SELECT model_index(CAST({model} AS TEXT)) AS model_at, {weight}, {cells} "
            f"FROM {table} WHERE model_at IS NOT NULL"
        )
        owners = [np.empty(0, np.int32)]
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            owner, values, *columns = zip(*rows, strict=True)
            owners.append(np.array(owner, np.int32))
            # SQLite's own text for a number has only 15 digits.
            written = pa.array(
                [None if value is None else str(value) for value in values], "string"
            )
            texts = (pa.array(column, pa.string()) for column in columns)
            builder.add(dict(zip(variant, texts, strict=True)), numbers(self.path, weight, written))
        return np.concatenate(owners)


@contextmanager
def open_database(path: str) -> Iterator[Database]:
    file = Path(path).resolve()
    log = file.with_name(f"{file.name}-wal")
    if log.exists() and log.stat().st_size:
        raise InputError(
            f"{path}: some of its rows are still in {log.name}. Close the program that writes it."
        )
    try:
        # With `immutable`, SQLite takes no lock and makes no file beside the database.
        uri = f"{file.as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            yield Database(path, connection)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(
            f"{path}: the database is truncated or damaged ({error}). Download or copy it again."
        ) from None
