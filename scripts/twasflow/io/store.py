"""Whole-or-nothing writes, and the array records and JSON that steps hand to each other."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, TypeVar

import numpy as np

from twasflow.errors import InputError
from twasflow.qc import QcRow

Record = TypeVar("Record")


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    # The process id keeps apart two analyses that fill one shared cache.
    partial = final.with_name(f".partial-{os.getpid()}-{final.name}")
    try:
        yield partial
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: str | Path, value: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())


def write_qc(path: str | Path, rows: Iterable[QcRow]) -> None:
    write_json(path, [dataclasses.asdict(row) for row in rows])


def read_qc(path: str | Path) -> list[QcRow]:
    return [QcRow(**row) for row in read_json(path)]


def write_array(path: str | Path, array: np.ndarray) -> None:
    with atomic(path) as partial, partial.open("wb") as stream:
        np.save(stream, array, allow_pickle=False)


@contextmanager
def record_writer(path: str | Path) -> Iterator[Callable[[Any], None]]:
    """Stream dataclasses of arrays, scalars and such dataclasses, holding one at a time."""
    with atomic(path) as partial, partial.open("wb") as stream:

        def write(record: Any) -> None:
            np.save(stream, True)
            _save(stream, record, type(record))

        yield write
        # The closing mark tells a whole file from one cut off between two records.
        np.save(stream, False)


def write_records(path: str | Path, records: Iterable[Any]) -> None:
    with record_writer(path) as write:
        for record in records:
            write(record)


def read_records(path: str | Path, kind: type[Record]) -> Iterator[Record]:
    with open(path, "rb") as stream:
        try:
            while np.load(stream):
                yield _load(stream, kind)
        except (EOFError, ValueError) as error:
            raise InputError(f"{path} is damaged. Delete it and run again.") from error


def _save(stream: BinaryIO, value: Any, kind: Any) -> None:
    if isinstance(kind, UnionType):
        np.save(stream, value is not None)
        if value is not None:
            _save(stream, value, kind.__args__[0])
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            _save(stream, getattr(value, field.name), field.type)
    else:
        np.save(stream, value, allow_pickle=False)


def _load(stream: BinaryIO, kind: Any) -> Any:
    if isinstance(kind, UnionType):
        return _load(stream, kind.__args__[0]) if np.load(stream) else None
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(*(_load(stream, field.type) for field in dataclasses.fields(kind)))
    value = np.load(stream)
    return value.item() if value.ndim == 0 else value
