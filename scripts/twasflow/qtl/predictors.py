"""Ridge regression (GBLUP) with its heritability, and the elastic net.

Genotypes are variants by people.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from twasflow.compiled import compiled

# The elastic net lets in a variant whose z-score passes this, about where cross-validation puts
# it. A fixed penalty keeps the folds free to compare the methods.
_ENTRY_Z = 2.0
_ADDED_AT_ONCE, _MOST_ROUNDS = 100, 12
_LEAST_HSQ = 0.01


@dataclass(frozen=True)
class Ridge:
    hsq: float
    # Twice the log likelihood ratio against no heritability.
    evidence: float
    # The inverse of the people's covariance.
    precision: np.ndarray

    def held_out(self, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Each person's prediction from the other folds, exactly and without refitting."""
        scores, errors = self.precision @ y, np.empty(len(y))
        for fold in np.unique(folds):
            own = folds == fold
            errors[own] = np.linalg.solve(self.precision[np.ix_(own, own)], scores[own])
        return y - errors

    def weights(self, genotypes: np.ndarray, y: np.ndarray) -> np.ndarray:
        scale = max(self.hsq, _LEAST_HSQ) * len(y) / np.vdot(genotypes, genotypes)
        return scale * (genotypes @ (self.precision @ y))


def fit_ridge(genotypes: np.ndarray, y: np.ndarray, basis: np.ndarray) -> Ridge:
    """By restricted maximum likelihood, with the columns of `basis` as fixed effects."""
    kinship = genotypes.T @ genotypes
    values, vectors = linalg.eigh(kinship / kinship.diagonal().mean(), driver="evd")
    values = np.maximum(values.astype(float), 0)
    turned = (vectors.T @ np.column_stack([basis, y]).astype(vectors.dtype)).astype(float)
    freedom = len(y) - basis.shape[1]

    def deviance(hsq: float) -> float:
        variances = hsq * values + 1 - hsq
        # The last pivot is the residual's length, and the others give the fixed effects' volume.
        pivots = np.log(np.linalg.cholesky((turned.T / variances) @ turned).diagonal())
        return np.log(variances).sum() + 2 * pivots[:-1].sum() + 2 * freedom * pivots[-1]

    best = optimize.minimize_scalar(deviance, bounds=(0, 0.99), options={"xatol": 0.002})
    gain = deviance(0) - best.fun
    hsq = float(best.x) if gain > 0 else 0.0
    used = max(hsq, _LEAST_HSQ)
    root = vectors * ((used * values + 1 - used) ** -0.5).astype(vectors.dtype)
    return Ridge(hsq, max(gain, 0), root @ root.T)


def elastic_net(genotypes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Half lasso and half ridge. Rows of `genotypes`, and `y`, have about unit length."""
    penalty = _ENTRY_Z / np.sqrt(len(y))
    return penalised(genotypes, y, penalty, penalty)


def few_variants_for(genotypes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weights on few variants that predict nearly the same as these on all."""
    target = weights.astype(genotypes.dtype) @ genotypes
    few = penalised(genotypes, target / np.linalg.norm(target), 0.02, 0.02)
    found = few.astype(genotypes.dtype) @ genotypes
    return few * (found @ target) / max(found @ found, 1e-30)


def penalised(genotypes: np.ndarray, y: np.ndarray, l1: float, l2: float) -> np.ndarray:
    """Minimises |y - X'b|^2 / 2 + l1 |b|_1 + l2 |b|^2 / 2, on a growing set of variants."""
    y = y.astype(genotypes.dtype)
    weights, marginal = np.zeros(len(genotypes)), genotypes @ y
    gradient = marginal
    for _ in range(_MOST_ROUNDS):
        excess = np.where(weights == 0, abs(gradient) - 1.02 * l1, 0)
        new = np.argsort(-excess, kind="stable")[: min(_ADDED_AT_ONCE, int(np.sum(excess > 0)))]
        if not len(new):
            break
        active = np.union1d(np.flatnonzero(weights), new)
        rows = genotypes[active]
        weights[active] = _descend(
            (rows @ rows.T).astype(float), marginal[active].astype(float), weights[active], l1, l2
        )
        gradient = genotypes @ (y - weights[active].astype(rows.dtype) @ rows)
    return weights


@compiled
def _descend(
    gram: np.ndarray, marginal: np.ndarray, weights: np.ndarray, l1: float, l2: float
) -> np.ndarray:
    gradient = marginal.copy()
    for j in range(len(weights)):
        for k in range(len(weights)):
            gradient[k] -= gram[j, k] * weights[j]
    for _ in range(200):
        largest = 0.0
        for j in range(len(weights)):
            own = gradient[j] + gram[j, j] * weights[j]
            step = np.sign(own) * max(abs(own) - l1, 0.0) / (gram[j, j] + l2) - weights[j]
            if step != 0:
                weights[j] += step
                largest = max(largest, abs(step))
                for k in range(len(weights)):
                    gradient[k] -= gram[j, k] * step
        if largest < 1e-4:
            break
    return weights
