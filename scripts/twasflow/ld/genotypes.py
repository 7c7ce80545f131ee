"""LD from people's genotypes."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import IO

import numpy as np

from twasflow.data.ld import Ld, from_covariance
from twasflow.io.file_version import FileVersion, file_version
from twasflow.io.genotypes import Genotypes
from twasflow.ld.factor import (
    compact,
    cross_products,
    filled,
    from_genotypes,
    people_chunks,
    suits_kernels,
)
from twasflow.ld.source import NEARBY_PEOPLE, Nearby

# Neighbouring genes share their variants, which are read and held in runs of this many.
_RUN, _RUNS_HELD = 128, 256
_GENOTYPES_PER_READ = 20_000_000
MOST_BYTES_HELD = 200_000_000


def read_means(variants: str | Path) -> np.ndarray:
    """Each variant's mean count. A report asks at every locus, so the last few are held."""
    return _read_means(file_version(variants))


@lru_cache(4)
def _read_means(file: FileVersion) -> np.ndarray:
    import pyarrow.parquet as pq

    return 2 * pq.ParquetFile(file.path).read(["frequency"], use_threads=False)[0].to_numpy()


def groups_of(count: int, n_people: int) -> Iterator[slice]:
    """Groups of variants that are small enough to hold as dosages."""
    size = int(np.clip(_GENOTYPES_PER_READ // n_people, 8, 128))
    return (slice(start, start + size) for start in range(0, count, size))


def stream(genotypes: Genotypes, groups: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Each group's genotypes overwrite the last's: fresh memory costs more than reading."""
    buffer = np.empty((max(map(len, groups), default=0), genotypes.n_people), genotypes.dtype)
    return (genotypes.read(group, buffer) for group in groups)


class _OnDisk:
    """A group of variants in a scratch file, read as `group[variants, people]`."""

    def __init__(self, file: IO[bytes], values: np.ndarray) -> None:
        self._file, self._start = file, file.seek(0, os.SEEK_END)
        self.shape, self._dtype = values.shape, values.dtype
        file.write(values.data)
        file.flush()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: tuple[slice | np.ndarray, slice]) -> np.ndarray:
        first, stop, _ = index[1].indices(self.shape[1])
        rows = np.arange(len(self))[index[0]].tolist()
        values = np.empty((len(rows), stop - first), self._dtype)
        for row, target in zip(rows, values, strict=True):
            place = self._start + (row * self.shape[1] + first) * values.itemsize
            os.preadv(self._file.fileno(), [target], place)
        return values


class WindowGenotypes:
    """Some variants' genotypes in groups, to be gone through any number of times.

    A large cohort's hard calls are read anew each time. Dosages are slow to read, and are held:
    past a limit in a file of the cache that has no name, and so is gone when the job ends.
    """

    def __init__(self, genotypes: Genotypes, rows: np.ndarray) -> None:
        self._genotypes = genotypes
        self._groups = [rows[part] for part in groups_of(len(rows), genotypes.n_people)]
        self.suit_kernels = suits_kernels(genotypes.dtype, genotypes.n_people)

    @cached_property
    def held(self) -> Sequence[np.ndarray | _OnDisk]:
        genotypes = self._genotypes
        if genotypes.dtype == np.int8:
            return [genotypes.read(group) for group in self._groups]
        parts = map(compact, stream(genotypes, self._groups))
        if 2 * sum(map(len, self._groups)) * genotypes.n_people <= MOST_BYTES_HELD:
            return list(parts)
        file = tempfile.TemporaryFile(dir=genotypes.folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return [_OnDisk(file, part) for part in parts]

    def __iter__(self) -> Iterator[np.ndarray]:
        if self.suit_kernels:
            return stream(self._genotypes, self._groups)
        return (part[:, :] for part in self.held)

    def some(self, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The places and the genotypes of the variants in a mask, in groups."""
        start = 0
        for number, group in enumerate(self._groups):
            own = np.flatnonzero(chosen[start : start + len(group)])
            if len(own) and self.suit_kernels:
                yield start + own, self._genotypes.read(group[own])
            elif len(own):
                yield start + own, self.held[number][own, :]
            start += len(group)


class GenotypeLd:
    """`means` has each variant's mean count, which stands in for its missing calls."""

    def __init__(self, genotypes: Genotypes, means: np.ndarray | Callable[[], np.ndarray]) -> None:
        self._genotypes, self._given_means, self.n_people = genotypes, means, genotypes.n_people
        self._last = np.empty(0, int), np.empty((0, self.n_people), np.float32)

    @staticmethod
    def open(manifest: str | Path, variants: str | Path) -> "GenotypeLd":
        return GenotypeLd(Genotypes(manifest), partial(read_means, variants))

    @cached_property
    def _means(self) -> np.ndarray:
        return self._given_means() if callable(self._given_means) else self._given_means

    def sample(self, rows: np.ndarray) -> np.ndarray | None:
        if self.n_people > len(rows) or self._genotypes.dtype != np.int8:
            return None
        values = np.empty((len(rows), self.n_people), np.float32)
        # A window mostly begins with the last one's second half.
        last_rows, last_values = self._last
        start = last_rows.searchsorted(rows[0])
        again = last_rows[start:][: len(rows)]
        count = int(np.append(again == rows[: len(again)], False).argmin())
        values[:count] = last_values[start : start + count]
        if count < len(rows):
            values[count:] = self._standardised(rows[count:])
        self._last = rows, values
        return values.T

    def _standardised(self, rows: np.ndarray, step: int = 1) -> np.ndarray:
        """Variants by every `step`-th person, centred and of unit length."""
        values = np.empty((len(rows), -(-self.n_people // step)), np.float32)
        for group in groups_of(len(rows), self.n_people):
            read = self._genotypes.read(rows[group])[:, ::step]
            # Only missing calls need the table of variants, which is slow to open.
            values[group] = read if read.min() >= 0 else filled(read, self._means[rows[group]])
        values -= np.vecdot(values, np.ones_like(values[0]))[:, None] / values.shape[1]
        # In pieces, as a sum over a biobank would lose digits in single precision.
        pieces = (values[:, people] for people in people_chunks(values.shape[1]))
        squares = np.sum([np.vecdot(piece, piece) for piece in pieces], axis=0)
        values *= 1 / np.maximum(np.sqrt(squares), 1e-6)[:, None]
        return values

    def ld(self, rows: np.ndarray) -> Ld:
        if self.n_people <= len(rows):
            return from_genotypes(list(WindowGenotypes(self._genotypes, rows)), self._means[rows])
        parts = WindowGenotypes(self._genotypes, rows)
        if not parts.suit_kernels:
            return from_covariance(cross_products(parts.held, self._means[rows]))
        from twasflow.ld.calls import covariance

        return from_covariance(covariance(parts, self._means[rows]))

    def with_added(self, rows: np.ndarray, added: np.ndarray) -> np.ndarray:
        groups = [rows[group] for group in groups_of(len(rows), self.n_people)]
        n_batches = -(-4 * added.sum() * self.n_people // MOST_BYTES_HELD)
        columns = []
        for batch in np.array_split(rows[added], n_batches):
            held = self._standardised(batch).T
            columns.append(np.vstack([self._standardised(group) @ held for group in groups]))
        return np.hstack(columns)

    def factor(self, rows: np.ndarray) -> tuple[np.ndarray, int]:
        runs = np.split(rows, np.flatnonzero(np.diff(rows // _RUN)) + 1)
        sample = np.vstack([self._run(own[0] // _RUN)[own % _RUN] for own in runs])
        return sample.T, sample.shape[1]

    @cached_property
    def _run(self) -> Callable[[int], np.ndarray]:
        """Made on demand: it refers back to this object, which is then slow to be freed."""
        return lru_cache(_RUNS_HELD)(self._read_run)

    def _read_run(self, number: int) -> np.ndarray:
        return self._sample(np.arange(number * _RUN, min((number + 1) * _RUN, len(self._means))))

    def nearby(self, rows: np.ndarray) -> Nearby:
        sample = self._sample(rows)
        return lambda some, others: sample[some] @ sample[others].T

    def _sample(self, rows: np.ndarray) -> np.ndarray:
        return self._standardised(rows, -(-self.n_people // NEARBY_PEOPLE))
