"""The variance of z away from any signal: confounding, and the polygenic background."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class BackgroundSums:
    """Sums of w, w l, w l^2, w c and w c l, for weights w, LD scores l and excess chi-squares c."""

    block: int
    # Over the block's own variants, and over its window.
    own: np.ndarray
    window: np.ndarray


@dataclass(frozen=True)
class Background:
    """From LD score regression over the whole genome."""

    intercept: float = 1.0
    intercept_se: float = float("nan")
    # What is allowed for: the excess chi-square of every variant, and that per unit of LD score.
    confounding: float = 0.0
    slope: float = 0.0
    slope_se: float = float("nan")
