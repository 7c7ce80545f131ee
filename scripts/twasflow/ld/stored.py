"""LD that is computed once for each set of variants, whichever panels or traits ask for it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from twasflow.data.ld import CombinedLd, Ld, SampleLd
from twasflow.io.store import read_json, read_record, write_records
from twasflow.ld.border import Border, find_border
from twasflow.ld.opening import open_source
from twasflow.ld.source import LdSource, Nearby, rank_bound

# A direction whose entries are all below this is held in 16 bits, to within 2e-6.
_SMALL = 1 / 8


@dataclass(frozen=True)
class PackedLd:
    """Variants by directions. The first directions, and most, are weak and take half the room."""

    weak: np.ndarray
    steps: np.ndarray
    strong: np.ndarray
    eigenvalues: np.ndarray

    @staticmethod
    def of(ld: Ld) -> "PackedLd":
        largest = np.abs(ld.factor).max(axis=1)
        count = np.count_nonzero(np.maximum.accumulate(largest) < _SMALL)
        steps = largest[:count] / np.float32(32767)
        weak = np.rint(ld.factor[:count].T / steps).astype(np.int16, order="C")
        return PackedLd(weak, steps, np.ascontiguousarray(ld.factor[count:].T), ld.eigenvalues)

    def unpacked(self) -> Ld:
        columns = np.empty((len(self.weak), len(self.eigenvalues)), np.float32)
        np.multiply(self.weak, self.steps, out=columns[:, : len(self.steps)])
        columns[:, len(self.steps) :] = self.strong
        return Ld(columns.T, self.eigenvalues)


@dataclass(frozen=True)
class LdScores:
    """All that is kept of a small sample's LD: its genotypes are as quick to read as a factor."""

    scores: np.ndarray


class StoredLd:
    """Keeps a source's LD beside the manifest, and remakes any that is lost."""

    def __init__(self, manifest: str | Path, variants: str | Path) -> None:
        self._files = manifest, variants
        self.n_people: int = read_json(manifest)["n_people"]
        # The manifest changes whenever the people or the variants do.
        self._state = Path(manifest).read_bytes()
        self.folder = Path(manifest).with_suffix(".ld")

    @cached_property
    def _source(self) -> LdSource:
        return open_source(*self._files)

    def path(self, rows: np.ndarray) -> Path:
        digest = hashlib.sha256(self._state + rows.astype("<i8").tobytes())
        return self.folder / f"{digest.hexdigest()[:24]}.rec"

    def ld(self, rows: np.ndarray) -> Ld | SampleLd:
        self.prepare(rows)
        stored: Any = read_record(self.path(rows), PackedLd | LdScores)  # type: ignore[arg-type]
        if isinstance(stored, PackedLd):
            return stored.unpacked()
        factor: Any = self._source.sample(rows)
        return SampleLd(factor, stored.scores)

    def with_leads(self, rows: np.ndarray, added: np.ndarray) -> Ld | SampleLd | CombinedLd:
        """The same LD, but from that of the variants outside the mask, which all traits share."""
        is_small = rank_bound(self._files[0]) <= len(rows)
        if is_small or not added.any() or added.all() or self.path(rows).exists():
            return self.ld(rows)
        shared: Any = self.ld(rows[~added])
        # A border fits only the eigenvectors that it was found for, whose signs are arbitrary.
        digest = hashlib.sha256(added.tobytes() + shared.factor[:, ::64].tobytes())
        path = self.path(rows).with_suffix(f".{digest.hexdigest()[:16]}.rec")
        if path.exists():
            return read_record(path, Border).around(shared, added)
        if (border := find_border(shared, added, self._source.with_added(rows, added))) is None:
            return self.ld(rows)
        write_records(path, [border])
        return border.around(shared, added)

    def prepare(self, rows: np.ndarray) -> bool:
        """Returns whether the LD had to be computed."""
        if self.path(rows).exists():
            return False
        if (factor := self._source.sample(rows)) is None:
            write_records(self.path(rows), [PackedLd.of(self._source.ld(rows))])
        else:
            scores = np.einsum("ij,ij->j", factor, (factor @ factor.T) @ factor)
            write_records(self.path(rows), [LdScores(scores)])
        return True

    def sample(self, rows: np.ndarray) -> np.ndarray | None:
        return self._source.sample(rows)

    def nearby(self, rows: np.ndarray) -> Nearby:
        return self._source.nearby(rows)
