"""Compute the LD of one pack's windows. No trait is involved, so it is done once."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from twasflow.harmonise.packs import most_variants
from twasflow.harmonise.window import Window
from twasflow.io.genotypes import Genotypes
from twasflow.io.store import read_records, write_records
from twasflow.ld.factor import (
    Ld,
    compact,
    filled,
    from_covariance,
    from_genotypes,
    suits_kernels,
    thin,
)

_THINNING_PEOPLE = 2000
_GENOTYPES_PER_READ = 20_000_000


def groups_of(count: int, n_people: int) -> Iterator[slice]:
    """Groups of variants that are small enough to hold as dosages."""
    size = int(np.clip(_GENOTYPES_PER_READ // n_people, 8, 128))
    return (slice(start, start + size) for start in range(0, count, size))


def stream(genotypes: Genotypes, groups: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Each group's genotypes overwrite the last's: fresh memory costs more than reading."""
    buffer = np.empty((max(map(len, groups), default=0), genotypes.n_people), genotypes.dtype)
    return (genotypes.read(group, buffer) for group in groups)


class WindowGenotypes:
    """A window's genotypes in groups of variants, to be gone through any number of times.

    A large cohort's hard calls are read anew each time. Dosages are slow to read, and are held.
    """

    def __init__(self, genotypes: Genotypes, window: Window) -> None:
        self._genotypes = genotypes
        parts = groups_of(len(window.variants), genotypes.n_people)
        self._groups = [window.variants[part] for part in parts]
        self.suit_kernels = suits_kernels(genotypes.dtype, genotypes.n_people)

    @cached_property
    def _held(self) -> list[np.ndarray]:
        return [compact(self._genotypes.read(group)) for group in self._groups]

    def __iter__(self) -> Iterator[np.ndarray]:
        return stream(self._genotypes, self._groups) if self.suit_kernels else iter(self._held)


def window_ld(genotypes: Genotypes, window: Window) -> Ld:
    parts = WindowGenotypes(genotypes, window)
    if not parts.suit_kernels:
        return from_genotypes(list(parts), window.means)
    from twasflow.ld.calls import covariance

    return from_covariance(covariance(parts, window.means))


def run(*, manifest: str, packs: str, pack: int, windows: str, ld: str) -> None:
    genotypes = Genotypes(manifest)
    planned = read_records(Path(packs) / f"{pack}.npy", Window)
    thinned = [_thinned(genotypes, window) for window in planned]
    write_records(ld, (window_ld(genotypes, window) for window in thinned))
    write_records(windows, thinned)


def _thinned(genotypes: Genotypes, window: Window) -> Window:
    must_keep = np.zeros(len(window.variants), dtype=bool)
    must_keep[window.weighted] = must_keep[np.argmax(window.in_block)] = True
    limit = int(most_variants(must_keep.sum(), genotypes.n_people))
    if len(window.variants) <= limit:
        return window
    people = slice(None, None, -(-genotypes.n_people // _THINNING_PEOPLE))
    sample = np.vstack(
        [
            filled(genotypes.read(window.variants[group])[:, people], window.means[group])
            for group in groups_of(len(window.variants), genotypes.n_people)
        ]
    )
    sample -= sample.mean(axis=1, keepdims=True)
    sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-6)
    return window.with_variants(thin(sample, must_keep, limit))
