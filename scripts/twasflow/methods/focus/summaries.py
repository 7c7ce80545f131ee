"""What is read off the PIPs: the credible set and the posterior predictive check."""

import math

import numpy as np

TIE = 1e-6

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(32)


def credible_set(pip: np.ndarray, null: float, level: float) -> tuple[np.ndarray, bool]:
    """Which models, and whether the null, are in the set.

    Members tied with the one that crosses `level` are all in: the data cannot choose among them.
    """
    mass = np.append(pip, null)
    descending = np.sort(mass)[::-1]
    running = descending.cumsum()
    crossing = np.searchsorted(running, level * running[-1] * (1 - 1e-12))
    inside = mass >= descending[crossing] * (1 - TIE)
    return inside[:-1], bool(inside[-1])


def predictive_p(
    z: np.ndarray, correlation: np.ndarray, pip: np.ndarray, prior_variance: float
) -> np.ndarray:
    """Two-sided p of each z against the mean and variance of z-scores replicated from the PIPs.

    A replicate makes model j causal (c_j) with probability pip_j, and shares the prior variance
    among the k causal ones. E[c_j / k] = pip_j * integral over (0, 1) of prod_{i != j}
    (1 - pip_i + pip_i t) dt, which quadrature gives to rounding error.
    """
    factors = 1 - np.outer(pip, (1 - _NODES) / 2)
    share = pip * ((factors.prod(axis=0) / factors) @ _NODE_WEIGHTS) / 2
    variance = 1 + prior_variance * (np.square(correlation) @ share)
    return np.array([math.erfc(score) for score in np.abs(z) / np.sqrt(2 * variance)])
