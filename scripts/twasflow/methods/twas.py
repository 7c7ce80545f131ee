"""TWAS: z = w'z / sqrt(w'Rw), on the observed variants."""

from dataclasses import dataclass

import numpy as np

from twasflow.methods.imputation import Completed

MIN_COVERAGE = 0.5
# A prediction whose variance is below this share of its squared weights is constant.
_CONSTANT = 1e-8


@dataclass(frozen=True)
class Predictions:
    """Models scaled to w'Rw = 1. `z` is NaN where a model cannot be tested."""

    z: np.ndarray
    # Columns in the space of the LD factor: their inner products are the models' correlations.
    factor: np.ndarray
    weights: np.ndarray
    coverage: np.ndarray
    constant: np.ndarray


def predict(
    completed: Completed, factor: np.ndarray, weights: np.ndarray, present: np.ndarray
) -> Predictions:
    """Test each column of `weights`. `present` is its share of weight that the genotypes have."""
    used = np.flatnonzero(weights.any(axis=1))
    used_weights = weights[used]
    after = completed.factor @ weights.astype(factor.dtype)
    imputed = used[~completed.observed[used]]
    moved = factor[:, imputed] - completed.factor[:, imputed]
    after = after.astype(float)
    before = after + moved @ weights[imputed].astype(factor.dtype)
    variance_before, variance = (before**2).sum(axis=0), (after**2).sum(axis=0)
    smallest = _CONSTANT * (used_weights**2).sum(axis=0)
    constant = variance_before <= smallest
    alive = ~constant & (variance > smallest)
    variance = np.where(alive, variance, np.inf)
    agreement = (before * after).sum(axis=0) ** 2 / variance / np.where(alive, variance_before, 1)
    coverage = np.minimum(agreement, 1) * present
    spread = np.sqrt(variance)
    z = np.where(coverage >= MIN_COVERAGE, completed.z[used] @ used_weights / spread, np.nan)
    return Predictions(z, after / spread, weights / spread, coverage, constant)
