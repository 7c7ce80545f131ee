"""Whole-or-nothing writes, and checked reads of what jobs hand to each other."""

import dataclasses
import json
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np

from twasflow.errors import InputError
from twasflow.io import records
from twasflow.qc import QcRow

Record = TypeVar("Record")


class DamagedFile(InputError):
    """A file of the cache that cannot be read."""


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


def remove(path: Path) -> None:
    """A file or a folder. Of a link, only the link goes."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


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
    try:
        yield
    except (EOFError, ValueError, BadZipFile) as error:
        raise DamagedFile(f"{path} is damaged. Delete it and run again.") from error


def verify(path: Path) -> None:
    """Read a cached file of any kind to its end. Raises DamagedFile."""
    with naming_damage(path):
        if path.suffix == ".json":
            read_json(path)
        elif path.suffix == ".npy":
            read_array(path)
        elif path.suffix == ".npz":
            with ZipFile(path) as archive:
                if archive.testzip():
                    raise BadZipFile
        elif path.suffix == ".rec":
            with open(path, "rb") as stream:
                deque(records.contents(stream), maxlen=0)
        elif path.suffix == ".parquet":
            import pyarrow.parquet as pq

            with open(path, "rb") as stream:
                try:
                    deque(pq.ParquetFile(stream).iter_batches(), maxlen=0)
                except OSError as error:  # Arrow's word for a page that cannot be decoded.
                    raise ValueError from error
