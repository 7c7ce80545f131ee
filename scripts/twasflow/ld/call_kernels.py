"""Compiled loops over genotypes. Importing numba takes time, so only large cohorts do it."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from twasflow.compiled import compiled

# Rows are taken four at a time, so that each value loaded is used four times.
TILE = 4
# Slices of people that keep a tile in the first-level cache.
_WORDS_PER_SLICE = 256
_PEOPLE_PER_SLICE = 1024
# A band of such slices stays in the second-level cache.
_ROWS_PER_BAND = 64


def _population_count(typing_context: Any, word: Any) -> Any:
    return numba.int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


ones: Any = intrinsic(_population_count)


@compiled
def take_people(calls: np.ndarray, people: np.ndarray, taken: np.ndarray) -> None:
    for row in range(len(calls)):
        source, target = calls[row], taken[row]
        for place in range(len(people)):
            target[place] = source[people[place]]


@compiled
def ternary_products(
    nonzero: np.ndarray, positive: np.ndarray, weights: np.ndarray, products: np.ndarray
) -> None:
    """Add up the dot products of rows of -1, 0 and 1, given as bit planes with a weight a word."""
    count, width = nonzero.shape
    for part, band in np.ndindex(-(-width // _WORDS_PER_SLICE), -(-count // _ROWS_PER_BAND)):
        words = slice(part * _WORDS_PER_SLICE, (part + 1) * _WORDS_PER_SLICE)
        first, stop = band * _ROWS_PER_BAND, min((band + 1) * _ROWS_PER_BAND, count)
        weight = weights[words]
        for j in range(0, stop, TILE):
            n0, n1 = nonzero[j, words], nonzero[j + 1, words]
            n2, n3 = nonzero[j + 2, words], nonzero[j + 3, words]
            p0, p1 = positive[j, words], positive[j + 1, words]
            p2, p3 = positive[j + 2, words], positive[j + 3, words]
            for i in range(max(j, first), stop):
                n, p = nonzero[i, words], positive[i, words]
                s0 = s1 = s2 = s3 = 0
                for w in range(len(n)):
                    b0, b1, b2, b3 = n[w] & n0[w], n[w] & n1[w], n[w] & n2[w], n[w] & n3[w]
                    s0 += weight[w] * (ones(b0) - 2 * ones(b0 & (p[w] ^ p0[w])))
                    s1 += weight[w] * (ones(b1) - 2 * ones(b1 & (p[w] ^ p1[w])))
                    s2 += weight[w] * (ones(b2) - 2 * ones(b2 & (p[w] ^ p2[w])))
                    s3 += weight[w] * (ones(b3) - 2 * ones(b3 & (p[w] ^ p3[w])))
                products[i, j] += s0
                products[i, j + 1] += s1
                products[i, j + 2] += s2
                products[i, j + 3] += s3
    for i in range(len(products)):
        for j in range(i):
            products[j, i] = products[i, j]


@compiled
def weighted_sums(
    calls: np.ndarray,
    step: np.float32,
    centres: np.ndarray,
    fills: np.ndarray,
    weights: np.ndarray,
    targets: np.ndarray,
    squares: np.ndarray,
    products: np.ndarray,
) -> None:
    """Add the centred calls' weighted squares, and their products with the rows of `targets`.

    `step` makes a value a count of alleles. A missing call counts as its variant's entry in
    `fills`. `targets` has an even number of rows, and `products` has whole tiles.
    """
    spare = np.zeros(TILE * _PEOPLE_PER_SLICE + 16, np.float32)
    # On whole cache lines, as `targets` is.
    skipped = (64 - np.int64(spare.ctypes.data) % 64) // 4
    values = spare[skipped : skipped + TILE * _PEOPLE_PER_SLICE].reshape(TILE, -1)
    for start in range(0, calls.shape[1], _PEOPLE_PER_SLICE):
        people = slice(start, start + _PEOPLE_PER_SLICE)
        weight = weights[people]
        for i in range(0, len(calls), TILE):
            for row in range(i, min(i + TILE, len(calls))):
                own, centred = calls[row, people], values[row - i]
                centre, fill, square = centres[row], fills[row], np.float32(0)
                for p in range(len(own)):
                    count = np.float32(own[p]) * step
                    # Each type's code for a missing call falls outside this range.
                    value = count - centre if abs(count - np.float32(1)) < np.float32(2) else fill
                    centred[p] = value
                    square += value * value * weight[p]
                squares[row] += square
            v0, v1, v2, v3 = values[0], values[1], values[2], values[3]
            for j in range(0, len(targets), 2):
                t, u = targets[j, people], targets[j + 1, people]
                t0 = t1 = t2 = t3 = u0 = u1 = u2 = u3 = np.float32(0)
                for p in range(len(weight)):
                    t0 += v0[p] * t[p]
                    t1 += v1[p] * t[p]
                    t2 += v2[p] * t[p]
                    t3 += v3[p] * t[p]
                    u0 += v0[p] * u[p]
                    u1 += v1[p] * u[p]
                    u2 += v2[p] * u[p]
                    u3 += v3[p] * u[p]
                products[i, j] += t0
                products[i + 1, j] += t1
                products[i + 2, j] += t2
                products[i + 3, j] += t3
                products[i, j + 1] += u0
                products[i + 1, j + 1] += u1
                products[i + 2, j + 1] += u2
                products[i + 3, j + 1] += u3
