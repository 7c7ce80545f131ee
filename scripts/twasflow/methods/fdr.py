"""p-values and q-values. NaN stays NaN and is not counted."""

import numpy as np
import scipy


def p_value(z: np.ndarray) -> np.ndarray:
    return 2 * scipy.special.ndtr(-np.abs(z))


def minus_log10_p(z: np.ndarray) -> np.ndarray:
    """Exact also where p itself is too small for a float."""
    return np.abs((scipy.special.log_ndtr(-np.abs(z)) + np.log(2)) / np.log(10))


def inflation(z: np.ndarray) -> float:
    """The median chi-square over its value under the null."""
    return float(np.nanmedian(z**2) / scipy.special.ndtri(0.75) ** 2)


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q


def q_from_pips(pips: np.ndarray) -> np.ndarray:
    """The running mean of 1 - PIP from the top; tied PIPs share the last of their values."""
    # Rounding makes ties of PIPs that differ only by the order of a sum.
    doubts = np.round(1 - np.asarray(pips, dtype=float), 9).clip(0, 1)
    ranked = np.sort(doubts)
    means = np.cumsum(ranked) / np.arange(1, len(ranked) + 1)
    return means[np.searchsorted(ranked, doubts, side="right") - 1]
