"""Posterior weights, relative to the null model, of many causal sets of one size at once.

With A = C + I / v, log BF = z_S' A_SS^-1 z_S / 2 - log det A_SS / 2 - k log(v) / 2. A is positive
definite however singular C is. Sets are the columns of an integer array, so that every step of a
Cholesky factorisation is one vector operation over all of them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

# Temporaries of this many numbers stay in the processor's cache.
CHUNK = 1 << 15


@dataclass(frozen=True)
class ModelBlock:
    z: np.ndarray
    correlation: np.ndarray
    genes: np.ndarray
    prior: float
    prior_variance: float

    def reordered(self, order: np.ndarray) -> "ModelBlock":
        correlation = self.correlation[np.ix_(order, order)]
        return replace(self, z=self.z[order], correlation=correlation, genes=self.genes[order])


class Kernel:
    """Weighs sets of `size` models. A smaller set is weighed as the start of one of that size."""

    def __init__(self, block: ModelBlock, size: int) -> None:
        variance = block.prior_variance / size
        self.size = size
        self.n_models = len(block.z)
        self.z = block.z
        self.matrix = block.correlation.copy()
        self.matrix.flat[:: self.n_models + 1] += 1 / variance
        self.ridge = 1 / variance
        self.constant = size * (math.log(block.prior / (1 - block.prior)) - math.log(variance) / 2)

    def log_bound(self) -> float:
        """No set weighs more: none fits z better than all models do, or has a pivot under 1 / v."""
        best_fit = self.z @ np.linalg.solve(self.matrix, self.z)
        return self.constant + (best_fit - self.size * math.log(self.ridge)) / 2

    def log_weights(self, sets: np.ndarray) -> np.ndarray:
        """One log weight per column of `sets`."""
        step = CHUNK // 8
        return np.concatenate(
            [
                self._condition(sets[:, start : start + step], self.n_models)[0]
                for start in range(0, max(sets.shape[1], 1), step)
            ]
        )

    def with_one_more(self, sets: np.ndarray) -> np.ndarray:
        """Log weights (sets x models) of each set with each model added; -inf for its members."""
        result = np.empty((sets.shape[1], self.n_models))
        step = max(CHUNK // self.n_models, 16)
        for start in range(0, sets.shape[1], step):
            base, _, variance, residual = self._condition(sets[:, start : start + step], 0)
            # Only a set's own members, struck out below, can fall under the ridge.
            np.maximum(variance, self.ridge, out=variance)
            gain = (residual * residual / variance - np.log(variance)) / 2
            result[start : start + step] = (base + gain).T
        result[np.arange(sets.shape[1]), sets] = -np.inf
        return result

    def with_two_more(
        self, sets: np.ndarray, first: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Add to each set every pair a < b of models from `first` on.

        Yields, piece by piece: sets, a, b, and the log weights (pairs x sets). Weights of pairs
        that repeat a member of the set mean nothing.
        """
        all_a, all_b = np.triu_indices(self.n_models - first, 1)
        step = max(CHUNK // len(all_a), 64)
        for start in range(0, sets.shape[1], step):
            some = sets[:, start : start + step]
            base, rows, variance, residual = self._condition(some, first)
            np.maximum(variance, self.ridge, out=variance)
            slope = residual / variance
            with_a = base + (residual * slope - np.log(variance)) / 2
            n_pairs = CHUNK // some.shape[1]
            for low in range(0, len(all_a), n_pairs):
                a, b = all_a[low : low + n_pairs], all_b[low : low + n_pairs]
                covariance = self.matrix[a + first, b + first][:, None]
                for row in rows:
                    covariance = covariance - row.take(a, 0) * row.take(b, 0)
                left = variance.take(b, 0) - covariance * covariance / variance.take(a, 0)
                np.maximum(left, self.ridge, out=left)
                weights = residual.take(b, 0) - covariance * slope.take(a, 0)
                weights *= weights
                weights /= left
                weights -= np.log(left, out=left)
                weights /= 2
                weights += with_a.take(a, 0)
                yield some, a + first, b + first, weights

    def _condition(
        self, sets: np.ndarray, first: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Factorise each set, and condition the models from `first` on upon it.

        Returns the sets' log weights, the factor's rows (members x models x sets), and the
        models' remaining variance and z (models x sets).
        """
        size, count = sets.shape
        factor = np.empty((size, size + 1 + self.n_models - first, count))
        log_weights = np.full(count, self.constant)
        for step, member in enumerate(sets):
            row = factor[step]
            row[step:size] = self.matrix.take(member * self.n_models + sets[step:])
            row[size] = self.z[member]
            row[size + 1 :] = self.matrix[first:, member]
            if step:
                row[step:] -= np.einsum("sn,scn->cn", factor[:step, step], factor[:step, step:])
            row[step:] /= np.sqrt(row[step])
            log_weights += row[size] ** 2 / 2 - np.log(row[step])
        rows = factor[:, size + 1 :]
        variance = self.matrix.diagonal()[first:, None] - np.einsum("scn,scn->cn", rows, rows)
        residual = self.z[first:, None] - np.einsum("sn,scn->cn", factor[:, size], rows)
        return log_weights, rows, variance, residual
