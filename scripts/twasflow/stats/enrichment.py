"""Whether a tissue holds more of a trait's gene effects than its share of the models."""

import numpy as np
from scipy.special import expit, logit, ndtr


def enrichment_p(chances: np.ndarray, n_models: np.ndarray) -> np.ndarray:
    """One-sided score tests. `chances` is effects by tissues, weighed with equal rates.

    With no enrichment an effect falls in a tissue in proportion to its models. Each effect
    counts as such a draw, scaled by how sharply the data place it in any tissue.
    """
    shares = n_models / max(n_models.sum(), 1)
    residuals = chances - np.outer(chances.sum(axis=1), shares)
    p = np.full(len(shares), np.nan)
    if np.count_nonzero(shares) < 2:
        return p
    sharpness = np.sqrt((residuals**2).sum(axis=1) / (1 - shares @ shares))
    for tissue in np.flatnonzero(shares):
        p[tissue] = _upper_tail(residuals[:, tissue].sum(), sharpness, shares[tissue])
    return p


def _upper_tail(total: float, sizes: np.ndarray, share: float) -> float:
    """P(sum of size * (Bernoulli(share) - share) >= total), by the saddlepoint approximation."""
    spread = np.sqrt(share * (1 - share) * (sizes @ sizes))
    if spread < 1e-9:
        return 1.0
    if abs(total) < 0.05 * spread:
        return float(ndtr(-total / spread))
    low, high = -40 / sizes.max(), 40 / sizes.max()
    for _ in range(60):
        tilt = (low + high) / 2
        tilted = expit(logit(share) + tilt * sizes)
        low, high = (tilt, high) if sizes @ (tilted - share) < total else (low, tilt)
    cumulant = np.log1p(share * np.expm1(tilt * sizes)).sum() - tilt * share * sizes.sum()
    deviance = max(2 * (tilt * (sizes @ (tilted - share)) - cumulant), 1e-12)
    root = np.sign(tilt) * np.sqrt(deviance)
    standardised = tilt * np.sqrt(sizes**2 @ (tilted * (1 - tilted)))
    # At the edge of the support the curvature vanishes, and the correction with it.
    return float(ndtr(-root - np.log(max(standardised / root, 0.3)) / root))
