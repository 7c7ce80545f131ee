"""Tissues that share donors share noise. Numbers in brackets cite docs/model.md."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.methods.eqtls.kernel import weigh_effect
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.methods.posterior import log_sum_and_shares


def noise_correlation(
    genes: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]], n_tissues: int
) -> np.ndarray:
    """(4). A gene is its tissues, its residual z-scores there, and its LD factor.

    Taking each variant given the one before leaves the noise, and little of any faint eQTL.
    """
    products, squares = np.zeros((2, n_tissues, n_tissues))
    for tissues, residual, factor in genes:
        r = np.vecdot(factor.T[1:], factor.T[:-1])
        steps = (residual[:, 1:] - r * residual[:, :-1]) / np.sqrt(1 - r**2 + CONSTANTS.ridge)
        tested, steps = ~np.isnan(steps), np.nan_to_num(steps)
        products[np.ix_(tissues, tissues)] += steps @ steps.T
        squares[np.ix_(tissues, tissues)] += steps**2 @ tested.T
    return products / np.sqrt(np.maximum(squares * squares.T, np.finfo(float).tiny))


class SharedNoise:
    """One gene's noise in tissue t is `loadings[t]` u plus its own, with variance `own[t]` (5)."""

    def __init__(self, prior: EqtlPrior, n_tissues: int) -> None:
        self._spacing = prior.node_spacing
        shared = np.array(prior.noise_correlation or np.zeros((n_tissues, n_tissues)), float)
        np.fill_diagonal(shared, 0)
        sums = np.maximum(shared.sum(axis=1), 0)
        self.independent = sums.max() < prior.least_shared_noise
        if not self.independent:
            self.loadings = sums / np.sqrt(sums.sum() * (1 - 1 / n_tissues))
            rest = np.maximum(shared - np.outer(self.loadings, self.loadings), 0).sum(axis=1)
            self.own = np.maximum(1 - self.loadings**2, CONSTANTS.residual_floor) + rest

    def weigh_effect(self, z: np.ndarray, scales: np.ndarray, *grid: Any) -> tuple[np.ndarray, ...]:
        """The kernel's results, averaged over u (6)."""
        if self.independent:
            return weigh_effect(z, scales, *grid)
        precision = 1 + self.loadings**2 @ (1 / self.own)
        centre, step = self.loadings / self.own @ z / precision, self._spacing / np.sqrt(precision)
        # The nodes span three deviations of u's prior, in steps from its mean under the null.
        span = np.ceil(6 / step) * step
        nodes = np.arange(-span / 2, (span - step) / 2, step)[:, None] + (centre + span / 2) % step
        log_weights = -precision * (nodes - centre) ** 2 / 2
        log_weights -= np.log(np.exp(-((np.arange(-3, 4) * self._spacing) ** 2) / 2).sum())
        sd = np.sqrt(self.own)
        given = (((z - self.loadings[:, None] * u) / sd[:, None]).astype(z.dtype) for u in nodes)
        log_bayes, *rest = zip(
            *(weigh_effect(own, scales / sd, *grid) for own in given), strict=True
        )
        total, shares = log_sum_and_shares((log_weights + log_bayes).T)
        shares = shares.T.astype(np.float32)
        return total, *(np.einsum("u...v,uv->...v", by_node, shares) for by_node in rest)
