"""The variance of the ridge background, by LD score regression through an intercept of one."""

import numpy as np

from twasflow.stats.evidence import Evidence, Likelihood
from twasflow.stats.fdr import inflation
from twasflow.stats.single_effects import Fit

_LEADS = 3
_LEAD_Z = 6


def guess_ridge(evidence: Evidence, ld_scores: np.ndarray) -> float:
    """Before anything is learned: the window's inflation once its lead signals are taken out."""
    factor, z = evidence.variant_factor, evidence.variant_z
    for _ in range(_LEADS):
        lead = np.abs(z).argmax()
        if abs(z[lead]) > _LEAD_Z:
            z = z - z[lead] * (factor[:, lead] @ factor)
    return float(max(inflation(z) - 1, 0) / np.median(ld_scores))


def ridge_sums(
    fit: Fit, evidence: Evidence, likelihood: Likelihood, ld_scores: np.ndarray, home: np.ndarray
) -> tuple[float, float]:
    """The excess chi-square that the window's signals leave over, and the LD score."""
    factor = evidence.variant_factor
    signals = np.array([effect.fitted * (effect.presence > 0.5) for effect in fit.effects])
    signals = (signals * np.sqrt(likelihood.inflation)).astype(factor.dtype)
    fitted, sizes = signals @ factor, (signals**2).sum(axis=1, keepdims=True)
    # A fitted effect takes one degree of freedom of noise with it, and a reference adds some.
    expected = 1 - (fitted**2 / np.maximum(sizes, 1)).sum(axis=0)
    if evidence.reference_people is not None:
        expected += sizes.sum() / evidence.reference_people
    # Variants in LD repeat each other, and a window with strong signals is the noisier.
    weights = home / ld_scores / fit.noise**2
    residual = evidence.variant_z - fitted.sum(axis=0)
    return float(weights @ (residual**2 - expected)), float(weights @ ld_scores)
