"""LD that is computed once for each set of variants, whichever panels or traits ask for it."""

import hashlib
from functools import cached_property
from pathlib import Path

import numpy as np

from twasflow.data.ld import Ld
from twasflow.io.store import read_json, read_record, write_records
from twasflow.ld.source import LdSource, Nearby, open_source


class StoredLd:
    """A source of LD that keeps its factors beside the manifest, and remakes any that is lost."""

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

    def ld(self, rows: np.ndarray) -> Ld:
        self.prepare(rows)
        return read_record(self.path(rows), Ld)

    def prepare(self, rows: np.ndarray) -> bool:
        """Returns whether the LD had to be computed."""
        if missing := not self.path(rows).exists():
            write_records(self.path(rows), [self._source.ld(rows)])
        return missing

    def correlation(self, rows: np.ndarray) -> np.ndarray:
        return self._source.correlation(rows)

    def factor(self, rows: np.ndarray) -> tuple[np.ndarray, int]:
        return self._source.factor(rows)

    def nearby(self, rows: np.ndarray) -> Nearby:
        return self._source.nearby(rows)
