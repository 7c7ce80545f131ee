"""Compiled loops over markers held as two bit planes: homozygous, and carries the counted allele.

A missing call is neither. `planes` is chunks by people by the two planes by words.
"""

import numpy as np

from twasflow.compiled import compiled
from twasflow.ld.call_kernels import ones


@compiled
def kinship(planes: np.ndarray, first: int, second: int) -> tuple[float, int]:
    """KING-robust (Manichaikul et al. 2010, between families), and the markers called in both."""
    opposite = only_first = only_second = both = called = 0
    for chunk in range(len(planes)):
        hom_a, alt_a = planes[chunk, first, 0], planes[chunk, first, 1]
        hom_b, alt_b = planes[chunk, second, 0], planes[chunk, second, 1]
        for w in range(len(hom_a)):
            het_a, het_b = alt_a[w] & ~hom_a[w], alt_b[w] & ~hom_b[w]
            opposite += ones(hom_a[w] & hom_b[w] & (alt_a[w] ^ alt_b[w]))
            only_first += ones(het_a & hom_b[w])
            only_second += ones(het_b & hom_a[w])
            both += ones(het_a & het_b)
            called += ones((hom_a[w] | alt_a[w]) & (hom_b[w] | alt_b[w]))
    fewer = both + min(only_first, only_second)
    return 0.5 - (4 * opposite + only_first + only_second) / (4 * fewer), called


@compiled
def kinships(
    planes: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    values: np.ndarray,
    called: np.ndarray,
) -> None:
    for pair in range(len(first)):
        values[pair], called[pair] = kinship(planes, first[pair], second[pair])


@compiled
def screen(
    planes: np.ndarray,
    heterozygous: np.ndarray,
    call_rates: np.ndarray,
    limits: np.ndarray,
    rows: tuple[int, int],
    columns: tuple[int, int],
    passed: np.ndarray,
) -> int:
    """List the pairs whose running distance never passes `limits`, and return their number.

    There is a limit for each chunk, in units of the pair's smaller count of `heterozygous` markers.
    """
    count = 0
    # A chunk at a time for one person, so that the loop over the others has no branch to guess.
    others = np.empty(columns[1] - columns[0], np.int64)
    distances = np.empty(len(others), np.int64)
    for first in range(rows[0], rows[1]):
        left = max(0, min(columns[1], first) - columns[0])
        for place in range(left):
            others[place], distances[place] = columns[0] + place, 0
        for chunk in range(len(planes)):
            hom_a, alt_a = planes[chunk, first, 0], planes[chunk, first, 1]
            kept = 0
            for place in range(left):
                second = others[place]
                hom_b, alt_b = planes[chunk, second, 0], planes[chunk, second, 1]
                step = 0
                for w in range(len(hom_a)):
                    # Where one is heterozygous and the other homozygous, and both are called.
                    apart = (hom_a[w] ^ hom_b[w]) & (hom_a[w] | alt_a[w]) & (hom_b[w] | alt_b[w])
                    step += ones(apart) + 4 * ones(hom_a[w] & hom_b[w] & (alt_a[w] ^ alt_b[w]))
                distance = distances[place] + step
                fewer = min(
                    heterozygous[first] * call_rates[second],
                    heterozygous[second] * call_rates[first],
                )
                others[kept], distances[kept] = second, distance
                kept += distance < limits[chunk] * fewer
            left = kept
        for place in range(left):
            passed[0, count], passed[1, count] = first, others[place]
            count += 1
    return count


@compiled
def standardised(
    halves: np.ndarray, people: np.ndarray, means: np.ndarray, scales: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, people by chunks by markers, from the planes seen as 32-bit words."""
    one = np.uint32(1)
    for row in range(len(people)):
        for chunk in range(len(halves)):
            for w in range(halves.shape[3]):
                hom, alt = halves[chunk, people[row], 0, w], halves[chunk, people[row], 1, w]
                at = slice(32 * w, 32 * w + 32)
                mean, scale, values = means[chunk, at], scales[chunk, at], out[row, chunk, at]
                for bit in range(len(values)):
                    h = np.int32(np.uint32(hom >> np.uint32(bit)) & one)
                    a = np.int32(np.uint32(alt >> np.uint32(bit)) & one)
                    centred = np.float32(np.int32(a + (a & h))) - mean[bit]
                    values[bit] = centred * scale[bit] * np.float32(np.int32(a | h))
