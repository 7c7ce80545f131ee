"""The variance of z away from any signal, and the peaks that were taken out to measure it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field

import numpy as np


@dataclass(frozen=True)
class Peaks:
    """Rows of the variant table, their positions along the genome, and their z-scores."""

    variants: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    positions: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    z: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __getitem__(self, chosen: np.ndarray) -> "Peaks":
        return Peaks(self.variants[chosen], self.positions[chosen], self.z[chosen])

    @staticmethod
    def joined(parts: Sequence["Peaks"]) -> "Peaks":
        return Peaks(*map(np.concatenate, zip(*map(astuple, [Peaks(), *parts]), strict=True)))


@dataclass(frozen=True)
class Shadow:
    """By variant of a window: what peaks beyond it add to z, and the variance of that estimate."""

    mean: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class BackgroundSums:
    block: int
    # The middles of the tiles that hold the block's variants. For each: the sums of w, w l, w l^2,
    # w c and w c l, for weights w, LD scores l and excess chi-squares c.
    middles: np.ndarray
    sums: np.ndarray
    # The window's peaks, and which of them lie in the block.
    peaks: Peaks
    in_block: np.ndarray


@dataclass(frozen=True)
class Background:
    """From LD score regression over the whole genome."""

    intercept: float = 1.0
    intercept_se: float = float("nan")
    # What is allowed for: the excess chi-square of every variant, and that per unit of LD score.
    confounding: float = 0.0
    slope: float = 0.0
    slope_se: float = float("nan")
    # The blocks' peaks, and the first two fields of their BackgroundSums.
    peaks: Peaks = field(default_factory=Peaks, repr=False)
    middles: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    sums: np.ndarray = field(default_factory=lambda: np.empty((0, 5)), repr=False)

    def variance(self, ld_scores: np.ndarray) -> np.ndarray:
        """Of the z-score of a variant or a model (equation 11 of docs/model.md)."""
        return 1 + self.confounding + self.slope * ld_scores
