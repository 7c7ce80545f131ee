"""FOCUS on one block."""

from dataclasses import dataclass

import numpy as np

from twasflow.methods.focus.inference import Posterior, posterior
from twasflow.methods.focus.summaries import credible_set, predictive_p

EVERY_SUBSET_BELOW = 20


@dataclass(frozen=True)
class FocusResult(Posterior):
    null_in_set: bool
    in_credible_set: np.ndarray
    expected_causal: float
    fit_p: np.ndarray


def fine_map(
    z: np.ndarray,
    correlation: np.ndarray,
    genes: np.ndarray,
    *,
    max_causal: int,
    prior: float,
    prior_variance: float,
    level: float,
    intercept_direction: np.ndarray | None = None,
    seed: int,
) -> FocusResult:
    """Fine-map the models with TWAS scores `z`, whose genes are coded 0, 1, 2 and so on.

    `intercept_direction` is W'R1 for weights scaled to w'Rw = 1. Only the bounded search uses
    `seed`.
    """
    if intercept_direction is not None:
        z = without_intercept(z, correlation, intercept_direction)
    result = posterior(
        z,
        correlation,
        genes,
        largest_set=len(z) if len(z) < EVERY_SUBSET_BELOW else max_causal,
        prior=prior,
        prior_variance=prior_variance,
        seed=seed,
    )
    in_credible_set, null_in_set = credible_set(result.pip, result.null, level)
    return FocusResult(
        **vars(result),
        null_in_set=null_in_set,
        in_credible_set=in_credible_set,
        expected_causal=float(result.pip.sum()),
        fit_p=predictive_p(z, correlation, result.pip, prior_variance),
    )


def without_intercept(z: np.ndarray, correlation: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """z less its generalised least squares fit on `direction`."""
    # Smaller eigenvalues than this are the rounding error of LD held in single precision.
    whitened = np.linalg.pinv(correlation, rcond=1e-6, hermitian=True) @ direction
    information = whitened @ direction
    return z - direction * (whitened @ z / information) if information > 1e-12 else z
