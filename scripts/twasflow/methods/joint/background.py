"""The variance of the ridge background, by LD score regression through an intercept of one."""

import numpy as np

from twasflow.methods.evidence import Evidence
from twasflow.methods.fdr import inflation
from twasflow.methods.joint.competition import Layout

_LEADS = 3
_LEAD_Z = 6
_SIGNAL_BASES = 200_000


def guess_ridge(evidence: Evidence, ld_scores: np.ndarray) -> float:
    """Before anything is learned: the window's inflation once its lead signals are taken out."""
    factor, z = evidence.variant_factor, evidence.variant_z
    for _ in range(_LEADS):
        lead = np.abs(z).argmax()
        if abs(z[lead]) > _LEAD_Z:
            z = z - z[lead] * (factor[:, lead] @ factor)
    return float(max(inflation(z) - 1, 0) / np.median(ld_scores))


def ridge_sums(
    evidence: Evidence,
    ld_scores: np.ndarray,
    layout: Layout,
    signal: np.ndarray,
    leads: list[int],
    noise: float,
) -> tuple[float, float]:
    """The excess chi-square that the window's signals leave over, and the LD score.

    `signal` is the fitted effects in the evidence's basis, and `leads` their best variants.
    """
    factor, positions, home = evidence.variant_factor, layout.positions, layout.home_variants
    expected = 1.0
    if evidence.reference_people is not None:
        expected += float(signal @ signal) / evidence.reference_people
    # Near a signal the fit takes noise with it, so those variants are left out.
    peaks = np.sort(positions[leads])
    first, stop = (np.searchsorted(peaks, positions + side * _SIGNAL_BASES) for side in (-1, 1))
    # Variants in LD repeat each other, and a window with strong signals is the noisier.
    weights = (home & (first == stop)) / ld_scores / noise**2
    residual = evidence.variant_z - signal.astype(factor.dtype) @ factor
    return float(weights @ (residual**2 - expected)), float(weights @ ld_scores)
