"""Products of genotypes, and the LD factor of a small sample."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from twasflow.data.ld import Ld, from_covariance, from_sample

_PEOPLE_PER_CHUNK = 4096
_CACHE_LINE = 64
# Dosages are held in 16 bits, at PLINK 2's own resolution.
DOSAGE_STEPS = 16384
# With fewer people than this, loading a compiled kernel takes longer than it saves.
LEAST_PEOPLE_FOR_KERNELS = 10_000


def compact(genotypes: np.ndarray) -> np.ndarray:
    """Hard calls stay int8 (negative is missing). Dosages become uint16 (65535 is missing)."""
    if genotypes.dtype == np.int8:
        return genotypes
    steps = np.empty(genotypes.shape, np.uint16)
    for row, dosages in zip(steps, genotypes, strict=True):
        scaled = dosages * DOSAGE_STEPS + 0.5
        row[:] = np.fmin(scaled, 65535) if np.isnan(scaled.max()) else scaled
    return steps


def filled(genotypes: np.ndarray, means: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """Allele counts as floats, a row per variant, with the variant's mean where it is missing."""
    values: np.ndarray = genotypes.astype(dtype)
    if genotypes.dtype == np.int8:
        missing = genotypes < 0 if genotypes.min(initial=0) < 0 else None
    elif genotypes.dtype == np.uint16:
        values /= DOSAGE_STEPS
        missing = genotypes == 65535
    else:
        missing = np.isnan(genotypes)
    if missing is not None:
        np.copyto(values, means[:, None], where=missing, casting="same_kind")
    return values


def people_chunks(n_people: int) -> Iterator[slice]:
    for start in range(0, n_people, _PEOPLE_PER_CHUNK):
        yield slice(start, start + _PEOPLE_PER_CHUNK)


def suits_kernels(dtype: np.dtype, n_people: int) -> bool:
    return dtype == np.int8 and n_people >= LEAST_PEOPLE_FOR_KERNELS


def aligned_stack(parts: list[np.ndarray], row_multiple: int) -> np.ndarray:
    """Stack rows on whole cache lines, padded with zeros. Loads that span two lines are slow."""
    count, width, dtype = sum(map(len, parts)), parts[0].shape[1], parts[0].dtype
    line = _CACHE_LINE // dtype.itemsize
    shape = count + -count % row_multiple, width + -width % line
    spare = np.zeros(shape[0] * shape[1] + line, dtype)
    skipped = -spare.ctypes.data % _CACHE_LINE // dtype.itemsize
    stack = spare[skipped : skipped - line].reshape(shape)
    np.concatenate(parts, out=stack[:count, :width])
    return stack


def cross_products(
    parts: Sequence[Any],
    means: np.ndarray,
    root_weights: np.ndarray | None = None,
    basis: np.ndarray | None = None,
) -> np.ndarray:
    """X'WX with the orthonormal columns of `basis` (by default the mean) projected out.

    `parts` holds the variants in groups of rows, as arrays or on disk. Only a slice of the people
    is ever in floats.
    """
    n_people = parts[0].shape[1]
    if basis is None:
        basis = np.full((n_people, 1), n_people**-0.5)
    # A whole-number centre avoids cancellation, and keeps sums of hard calls exact in float32.
    centres = np.rint(means).astype(np.float32)[:, None]
    bounds = np.cumsum([0] + [len(part) for part in parts])
    products = np.zeros((len(means), len(means)))
    loadings = np.zeros((len(means), basis.shape[1]))
    for people in people_chunks(n_people):
        values = np.empty((len(means), len(basis[people])), dtype=np.float32)
        for part, start, stop in zip(parts, bounds, bounds[1:], strict=False):
            counts = filled(part[:, people], means[start:stop])
            np.subtract(counts, centres[start:stop], out=values[start:stop])
        if root_weights is None:
            loadings += values.sum(axis=1, keepdims=True) * n_people**-0.5
        else:
            values *= root_weights[people].astype(np.float32)
            loadings += values @ basis[people].astype(np.float32)
        products += values @ values.T
    return products - loadings @ loadings.T


def from_genotypes(parts: list[np.ndarray], means: np.ndarray) -> Ld:
    if parts[0].shape[1] > len(means):
        return from_covariance(cross_products(parts, means))
    bounds = np.cumsum([len(part) for part in parts])[:-1]
    groups = zip(parts, np.split(means, bounds), strict=True)
    values = np.vstack([filled(part, mean, np.float64) for part, mean in groups])
    values -= values.mean(axis=1, keepdims=True)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    return from_sample(values.T)
