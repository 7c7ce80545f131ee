"""Whole-or-nothing writes, and checked reads of what jobs hand to each other."""

import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np

from twasflow.errors import InputError
from twasflow.io import records, seals
from twasflow.io.file_version import FileVersion, file_version
from twasflow.qc import QcRow

Record = TypeVar("Record")

PARTIAL = re.compile(r"\.partial-\d+-(.+)")
# Many jobs each read a part of a larger file. Only the steps that run once check those.
ALWAYS_CHECKED_BYTES = 128 << 20
# Within a job: creates the scratch file of an output, and says whether to seal it.
_create: ContextVar[Callable[[Path], bool]] = ContextVar("create", default=lambda _: False)


class DamagedFile(InputError):
    """A file of the cache that cannot be read, or is not what was written."""

    def __init__(self, path: str | Path) -> None:
        file = Path(path)
        # Snakemake does not know of what is named after a manifest, or of the files in a folder.
        owners = file.parent / seals.COMPLETE, file.with_name(f"{file.name.split('.')[0]}.json")
        owner = next((each for each in owners if each.exists()), file)
        super().__init__(
            f"{path} is damaged. Delete {'it' if owner == file else owner} and run again."
        )


@contextmanager
def sealing(create: Callable[[Path], bool] = lambda _: True) -> Iterator[None]:
    """Have `atomic` seal what it writes, wherever `create` says so of the scratch path."""
    token = _create.set(create)
    try:
        yield
    finally:
        _create.reset(token)


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    # The process id keeps apart two analyses that fill one shared cache.
    partial = final.with_name(f".partial-{os.getpid()}-{final.name}")
    try:
        to_seal = _create.get()(partial) or seals.is_sealed(final)
        yield partial
        if to_seal:
            seals.seal(final, partial)
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: str | Path, value: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def read_json(path: str | Path) -> Any:
    with naming_damage(path):
        return json.loads(Path(path).read_bytes())


def write_qc(path: str | Path, rows: Iterable[QcRow]) -> None:
    write_json(path, [dataclasses.asdict(row) for row in rows])


def read_qc(path: str | Path) -> list[QcRow]:
    return [QcRow(**row) for row in read_json(path)]


def write_array(path: str | Path, array: np.ndarray) -> None:
    with atomic(path) as partial, partial.open("wb") as stream:
        np.save(stream, array, allow_pickle=False)


def read_array(path: str | Path) -> np.ndarray:
    """Mapped, so that only the parts in use are read."""
    with naming_damage(path):
        return np.asarray(np.load(path, mmap_mode="r"))


@contextmanager
def record_writer(path: str | Path) -> Iterator[Callable[[Any], None]]:
    """Stream records, holding one at a time. io.records says what a record may hold."""
    with atomic(path) as partial, partial.open("wb") as stream:
        yield lambda record: records.write(stream, record)
        records.close(stream)


def write_records(path: str | Path, stream: Iterable[Any]) -> None:
    with record_writer(path) as write:
        for record in stream:
            write(record)


def read_records(path: str | Path, kind: type[Record]) -> Iterator[Record]:
    """`kind` is a dataclass or a union of them. The file must hold exactly its fields."""
    with open(path, "rb") as stream, naming_damage(path):
        for content in records.contents(stream):
            yield records.decode(*content, kind)


def read_record(path: str | Path, kind: type[Record], index: int = 0) -> Record:
    with open(path, "rb") as stream, naming_damage(path):
        for content in records.contents(stream, skip=index):
            return records.decode(*content, kind)
        raise EOFError


class RecordList(Sequence[Record]):
    """The records of some files, each read anew when it is asked for."""

    def __init__(self, paths: Iterable[str | Path], kind: type[Record]) -> None:
        self._kind = kind
        self._places: list[tuple[str | Path, int]] = []
        for path in paths:
            with open(path, "rb") as stream, naming_damage(path):
                self._places += [(path, start) for start, _ in records.heads(stream)]

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        path, start = self._places[index]
        with open(path, "rb") as stream, naming_damage(path):
            stream.seek(start)
            return records.decode(*next(records.contents(stream)), self._kind)


@contextmanager
def naming_damage(path: str | Path) -> Iterator[None]:
    """Verify the file, and name it in any error of its reader."""
    verify(path)
    try:
        yield
    except (EOFError, ValueError, BadZipFile) as error:
        raise DamagedFile(path) from error


def verify(path: str | Path, most_bytes: float = ALWAYS_CHECKED_BYTES) -> None:
    """Hold a file against its seal. Raises DamagedFile."""
    file = file_version(path)
    if file.size <= most_bytes and _is_altered(file):
        raise DamagedFile(path)


@cache
def _is_altered(file: FileVersion) -> bool:
    return seals.is_altered(Path(file.path))
