"""Codes such as -1 or 99 that stand for "no answer", and would be taken for measurements."""

import re

import numpy as np

# Questionnaires mark refusals and unknowns with 7, 8, 9, 77, 97, 98, 999, -99 and the like.
_CONVENTIONAL = re.compile(r"-?(7+|8+|9*[7-9]|9+[56])")
_MOST_NEGATIVE_CODES = 6
# Fewer people than this may share a value in a measurement's tail by chance.
_LEAST_PEOPLE = 3
_FEW_VALUES = 12


def stray_codes(values: np.ndarray) -> list[int]:
    """The whole numbers at either end of a column that do not continue its distribution."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    stray = _negative_codes(levels, counts)
    for end in (1, -1):
        rest = np.flatnonzero(~stray)[::end]
        stray[rest[len(rest) - _n_detached(end * levels[rest], counts[rest]) :]] = True
    return [int(level) for level in levels[stray]]


def _negative_codes(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    negative = levels < 0
    codes, held, rest = levels[negative], counts[negative], levels[~negative]
    share = held.sum() / max(counts.sum(), 1)
    if not 0 < len(codes) <= _MOST_NEGATIVE_CODES or (codes % 1).any() or len(rest) < 2:
        return np.zeros(len(levels), bool)
    if (rest % 1 != 0).mean() > 0.5 or (rest.tolist() in ([0, 1], [1, 2]) and len(levels) > 3):
        return negative
    if share > 0.25 and len(codes) > 2:  # A score that is centred near zero.
        return np.zeros(len(levels), bool)
    # A score's own tail thins out step by step.
    inner = np.array([counts[levels == code + 1].sum() for code in codes])
    detached = len(levels) <= _FEW_VALUES and rest[0] > 0 and rest[0] - codes[-1] > 2
    balanced = np.isin(-codes, rest).all() and rest[-1] == -codes[0]
    least = _LEAST_PEOPLE + len(codes) // 3
    spike = (detached or (held >= 3 * inner + least).any()) and not balanced
    cliff = held[0] >= max(5, 0.005 * counts.sum()) and share < 0.25 and rest[-1] > -2 * codes[0]
    return negative & (spike or cliff)


def _n_detached(levels: np.ndarray, counts: np.ndarray) -> int:
    """How many of the highest levels are conventional codes, far above all the others."""
    run = 0
    while run < len(levels) - 2 and _is_conventional(levels[-1 - run]):
        run += 1
    for size in range(run, 0, -1):
        rest, weights = levels[:-size], counts[:-size]
        mean = np.average(rest, weights=weights)
        spread = np.sqrt(np.average((rest - mean) ** 2, weights=weights))
        gap = levels[-size] - rest[-1]
        step = np.diff(rest[-5:]).max()
        if gap > max(2 * step, spread) and (
            counts[-size:].sum() >= min(_LEAST_PEOPLE, len(rest) - 1) or gap > 30 * spread
        ):
            return size
    return 0


def _is_conventional(level: float) -> bool:
    return level % 1 == 0 and bool(_CONVENTIONAL.fullmatch(str(int(level))))
