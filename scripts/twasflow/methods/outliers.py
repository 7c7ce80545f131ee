"""Find z-scores that contradict the LD, by predicting each from all its neighbours.

`lower` is always the Cholesky factor of the neighbours' R + ridge I, with anything above its
diagonal.
"""

import numpy as np
import scipy

from twasflow.constants import CONSTANTS
from twasflow.methods.lapack import checked


def any_suspect(
    z: np.ndarray, scores: np.ndarray, lower: np.ndarray, judged: np.ndarray, n_people: int
) -> bool:
    """Whether a judged variant may misfit. `scores` are z times the ridged LD's inverse."""
    # No allowance for a strong signal yet: it may itself be an outlier.
    noise = _noise(len(z), 0, n_people)
    # The neighbours before a variant leave more of it open than all do. That clears nearly
    # every variant, and spares the inverse.
    most_open = lower.diagonal() ** 2
    limits = _limit(np.maximum(most_open - CONSTANTS.ridge, 0), noise)
    if not len(doubtful := np.flatnonzero(judged & (np.abs(scores) * most_open > limits))):
        return False
    units = np.eye(len(z), dtype=lower.dtype)[doubtful].T
    precision = (checked(scipy.linalg.lapack.strtrs(lower, units, lower=True)) ** 2).sum(axis=0)
    return bool(_suspect(z[doubtful], scores[doubtful], precision, noise).any())


def contradictions(z: np.ndarray, lower: np.ndarray, n_people: int) -> np.ndarray:
    """Remove the worst misfit, again and again, until the rest agree. Returns a mask."""
    inverse = np.tril(checked(scipy.linalg.lapack.dpotri(lower, lower=True)))
    inverse += np.tril(inverse, -1).T
    precision, scores = inverse.diagonal().copy(), inverse @ z
    removed = np.zeros(len(z), dtype=bool)
    downdates = np.empty_like(inverse)
    count = 0
    while count < len(z):
        left = np.flatnonzero(~removed)
        noise = _noise(len(left), np.abs(z[left]).max(), n_people)
        suspect = _suspect(z[left], scores[left], precision[left], noise)
        if not suspect.any():
            break
        # What the deviance falls by without that variant.
        misfit = np.where(suspect, scores[left] ** 2 / precision[left], 0)
        for index in left[misfit >= (1 - CONSTANTS.outlier_tie) * misfit.max()]:
            column = inverse[index] - downdates[:count, index] @ downdates[:count]
            downdates[count] = column / np.sqrt(column[index])
            scores -= column * (scores[index] / column[index])
            precision -= downdates[count] ** 2
            removed[index] = True
            count += 1
    return removed


def _noise(n_variants: int, strongest: float, n_people: int) -> float:
    """A reference fits many neighbours by chance, and a strong signal magnifies its errors."""
    return 1 + (n_variants / 2 + 2 * strongest**2) / n_people


def _suspect(z: np.ndarray, scores: np.ndarray, precision: np.ndarray, noise: float) -> np.ndarray:
    residual = scores / precision
    unexplained = np.maximum(1 / precision - CONSTANTS.ridge, 0)
    # A variant with a real effect b misses its prediction by b times the unexplained share.
    allowed = unexplained * np.maximum(np.abs(z), np.abs(z - residual))
    return np.abs(residual) - allowed > _limit(unexplained, noise)


def _limit(unexplained: np.ndarray, noise: float) -> np.ndarray:
    return CONSTANTS.outlier_sigmas * np.sqrt((unexplained + CONSTANTS.residual_floor) * noise)
