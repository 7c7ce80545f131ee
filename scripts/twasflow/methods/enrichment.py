"""Whether a tissue holds more of a trait's gene effects than its share of the models."""

import numpy as np
from scipy.special import ndtr

_STEPS = 20


def enrichment_p(probabilities: np.ndarray, n_models: np.ndarray) -> np.ndarray:
    """One-sided score tests. `probabilities` is effects by tissues, weighed with equal rates.

    With no enrichment an effect falls in a tissue in proportion to its models. Each effect
    counts as such a draw, scaled by how sharply the data place it in any tissue.
    """
    shares = n_models / max(n_models.sum(), 1)
    residuals = probabilities - np.outer(probabilities.sum(axis=1), shares)
    p = np.full(len(shares), np.nan)
    if np.count_nonzero(shares) < 2:
        return p
    sharpness = np.sqrt((residuals**2).sum(axis=1) / (1 - shares @ shares))
    for tissue in np.flatnonzero(shares):
        p[tissue] = _upper_tail(residuals[:, tissue].sum(), sharpness, shares[tissue])
    return p


def _upper_tail(total: float, sizes: np.ndarray, share: float) -> float:
    """P(sum of size * (Bernoulli(share) - share) >= total), by convolution on a grid."""
    if sizes.max(initial=0) < 1e-9:
        return 1.0
    step = sizes.max() / _STEPS
    large = sizes >= step
    shifts = np.rint(sizes[large] / step).astype(int)
    probabilities = np.zeros(shifts.sum() + 1)
    probabilities[0] = 1
    for shift, reach in zip(shifts, np.cumsum(shifts) - shifts + 1, strict=True):
        moved = share * probabilities[:reach]
        probabilities[:reach] -= moved
        probabilities[shift : shift + reach] += moved
    values = (np.arange(len(probabilities)) - share * shifts.sum()) * step
    # Small effects add a normal term. With few effects the sums are lumpy, and the smoothing
    # is shifted so that the lump which the total lies on counts whole.
    blur = np.sqrt(share * (1 - share) * (sizes[~large] @ sizes[~large]) + step**2)
    return float(min(probabilities @ ndtr((values - total + 2 * step) / blur), 1))
