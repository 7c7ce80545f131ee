"""The covariance of a large cohort's hard calls, from counts of bits."""

from collections.abc import Iterable

import numpy as np

from twasflow.ld.call_kernels import TILE, ternary_products
from twasflow.ld.factor import aligned_stack

_WORDS_PER_SLAB = 512


def _bits(mask: np.ndarray) -> np.ndarray:
    packed = np.packbits(mask, axis=1)
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)


def covariance(
    parts: Iterable[np.ndarray], means: np.ndarray, word_weights: np.ndarray | None = None
) -> np.ndarray:
    """X'WX about the mean, exactly. Each run of 64 people shares a whole-number weight."""
    total, sums, products = weighted_products(parts, means, word_weights)
    products -= np.outer(sums / total, sums)
    return products


def weighted_products(
    parts: Iterable[np.ndarray], means: np.ndarray, word_weights: np.ndarray | None
) -> tuple[float, np.ndarray, np.ndarray]:
    """The total weight, and the weighted sums and products of the calls less one.

    A variant less one is a row of -1, 0 and 1, plus its mean less one times its row of gaps.
    """
    homozygous, doubled, gaps, gapped = [], [], [], []
    for part in parts:
        # The code for a missing call is odd.
        homozygous.append(_bits(part & 1 == 0))
        doubled.append(_bits(part == 2))
        gapped.append(part.min(axis=1) < 0)
        gaps.append(_bits(part[gapped[-1]] < 0))
    everyone = _bits(np.ones((1, part.shape[1]), dtype=bool))
    rows = np.flatnonzero(np.concatenate(gapped))
    count = 1 + len(means)
    size = count + len(rows)
    products = np.zeros((size + -size % TILE,) * 2)
    # A slab of people at a time, so that the planes are not held twice.
    for start in range(0, everyone.shape[1], _WORDS_PER_SLAB):
        words = slice(start, start + _WORDS_PER_SLAB)
        nonzero, positive = (
            aligned_stack([bits[:, words] for bits in (everyone, *plane, *gaps)], TILE)
            for plane in (homozygous, doubled)
        )
        weights = np.ones(nonzero.shape[1], dtype=np.int32)
        if word_weights is not None:
            weights[: len(word_weights[words])] = word_weights[words]
        ternary_products(nonzero, positive, weights, products)
    del homozygous, doubled, gaps
    fills = means[rows] - 1
    for gap, (row, fill) in enumerate(zip(1 + rows, fills, strict=True), count):
        products[row] += products[gap] * fill
    for line in products[:count] if len(rows) else ():
        line[1 + rows] += line[count:size] * fills
    return products[0, 0], products[0, 1:count], products[1:count, 1:count]
