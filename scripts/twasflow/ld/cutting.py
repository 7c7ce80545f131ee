"""Cut a chromosome into blocks, where the least LD crosses."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from twasflow.data.blocks import MEAN_BLOCK_BASES
from twasflow.ld.source import NEARBY_PEOPLE, LdSource

# Borders are chosen among common variants, one for each step at most.
_COMMON, _STEP_BASES = 0.05, 1000
# LD is summed over this many of them on each side.
_REACH = 512
# Block lengths, as shares of their mean. A gap between variants counts as no longer than this.
_SHORTEST, _LONGEST, _LONGEST_GAP = 0.3, 2.5, 100_000
# An r squared counts above this many times what chance gives.
_BY_CHANCE = 8


def markers_of(positions: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """The places of the variants by which one chromosome is cut. An unknown frequency will do."""
    common = np.flatnonzero(~(np.minimum(frequencies, 1 - frequencies) < _COMMON))
    return common[np.unique(positions[common] // _STEP_BASES, return_index=True)[1]]


def ld_across(source: LdSource, rows: np.ndarray) -> np.ndarray:
    """For each variant: the sum of r squared between those before it and those from it on."""
    changes, chance = np.zeros(len(rows) + 1), _BY_CHANCE / min(source.n_people, NEARBY_PEOPLE)
    for start in range(0, len(rows), _REACH):
        own = rows[start : start + 2 * _REACH]
        squares = source.nearby(own)(slice(_REACH), slice(None)) ** 2
        squares = np.tril(np.triu(np.maximum(squares - chance, 0), 1), _REACH)
        # A pair crosses every border after its first variant, up to its second.
        changes[start + 1 :][: len(squares)] += squares.sum(axis=1)
        changes[start + 1 :][: len(own)] -= squares.sum(axis=0)
    return np.cumsum(changes)[:-1]


def choose_borders(
    positions: np.ndarray, across: np.ndarray, count: int | None = None
) -> np.ndarray:
    """The places of the variants that start the second and later of `count` blocks.

    They have the least sum of `across`, by dynamic programming along the chromosome.
    """
    steps = np.cumsum(np.minimum(np.diff(positions, prepend=positions[0]), _LONGEST_GAP))
    steps //= _STEP_BASES
    length = int(steps[-1]) + 1
    count = count or max(round(length * _STEP_BASES / MEAN_BLOCK_BASES), 1)
    if count == 1:
        return np.empty(0, int)
    shortest, longest = int(_SHORTEST * length / count), int(_LONGEST * length / count)
    costs, variants = np.full(length + 1, np.inf), np.zeros(length + 1, int)
    order = np.argsort(-across, kind="stable")
    costs[steps[order]], variants[steps[order]] = across[order], order
    costs[length] = 0
    # By number of blocks: the least cost of ending them at each step.
    totals, width = [np.append(0, np.full(length, np.inf))], longest - shortest + 1
    for _ in range(count):
        least = minimum_filter1d(totals[-1], width, mode="nearest", origin=(width - 1) // 2)
        totals.append(costs + np.append(np.full(shortest, np.inf), least[:-shortest]))
    borders = [length]
    for total in totals[-2:0:-1]:
        first = max(borders[-1] - longest, 0)
        borders.append(first + int(total[first : borders[-1] - shortest + 1].argmin()))
    return variants[borders[:0:-1]]
