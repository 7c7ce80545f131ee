"""What a reference says of the LD with one variant. Numbers in brackets cite docs/model.md."""

from collections.abc import Callable

import numpy as np

from twasflow.constants import CONSTANTS


def moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Over an odd `width` of neighbours, with zeros beyond the ends."""
    sums = np.zeros(len(values) + width)
    sums[width // 2 + 1 :][: len(values)] = values
    sums = sums.cumsum()
    return (sums[width:] - sums[:-width]) / width


def beyond_chance(r2: np.ndarray, weights: np.ndarray, people: float) -> np.ndarray:
    """The mean over each variant's neighbours, less what a sample of unlinked ones may show."""
    width = CONSTANTS.ld_neighbours
    mean = moving_mean(r2 * weights, width) / moving_mean(weights, width)
    return np.maximum(mean - (1 + CONSTANTS.clear_errors) / people, 0)


def reliability(
    r2: np.ndarray, weights: np.ndarray, distances: np.ndarray, people: float
) -> np.ndarray:
    """The share of each variant's correlation with a lead that is not the sample's chance (13).

    `weights` are positive, and below one for imputed variants. `distances` are from the lead.
    """
    if np.isinf(people):
        return np.ones(len(r2))
    expected = CONSTANTS.ld_bases / (CONSTANTS.ld_bases + np.abs(distances))
    clear = np.maximum(beyond_chance(r2, weights, people), r2 - CONSTANTS.peak_z**2 / people)
    real = np.maximum(clear, expected)
    return real / (real + (1 - r2) ** 2 / people + 1e-12)


class Conditional:
    """z-scores given those of some variants, which are added one at a time, as in GCTA-COJO.

    `ld_with` gives every variant's covariance with one, and `variance` is that matrix's diagonal.
    """

    def __init__(
        self, z: np.ndarray, variance: np.ndarray, ld_with: Callable[[int], np.ndarray]
    ) -> None:
        self._z, self._variance, self._ld_with = z.astype(float), variance.astype(float), ld_with
        self._floor = CONSTANTS.ridge * self._variance + 1e-12
        self._given = np.empty((0, len(z)))

    @property
    def chi_square(self) -> np.ndarray:
        """The floor keeps a variant that the given ones all but determine from looking new."""
        return self._z**2 / np.maximum(self._variance, self._floor)

    def add(self, variant: int) -> None:
        sd = np.sqrt(max(self._variance[variant], self._floor[variant]))
        new = (self._ld_with(variant) - self._given[:, variant] @ self._given) / sd
        self._z -= new * self._z[variant] / sd
        self._variance -= new**2
        self._given = np.vstack([self._given, new])
