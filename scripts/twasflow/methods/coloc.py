"""Colocalisation, signal by signal, as in coloc's SuSiE form (Wallace 2021)."""

import numpy as np

from twasflow.methods.posterior import log_sum_and_shares

# coloc's priors: that a variant acts on one trait alone, and on both.
PRIOR_ONE = 1e-4
PRIOR_BOTH = 5e-6
# A signal with less of its posterior on the variants that both studies have is not compared.
_LEAST_OVERLAP = 0.5


def colocalise(first: np.ndarray, second: np.ndarray, prior_both: float = PRIOR_BOTH) -> np.ndarray:
    """PP0 to PP4 for each signal of `first` with each of `second`, along the last axis.

    Both are log Bayes factors, signals by the same variants, with NaN where a study lacks one.
    PP3 is the probability of two variants and PP4 that of one. A pair not compared is NaN.
    """
    common = ~np.isnan(first).any(axis=0) & ~np.isnan(second).any(axis=0)
    if not common.any():
        return np.full((len(first), len(second), 5), np.nan)
    (one, where_one), (two, where_two) = (_weigh(lbf, common) for lbf in (first, second))
    one, two = one[:, None], two[None, :]
    same = np.minimum(where_one @ where_two.T, 1)
    with np.errstate(divide="ignore"):
        apart = one + two + np.log1p(-same)
        together = one + two + np.log(same * prior_both / PRIOR_ONE**2)
    hypotheses = np.stack(np.broadcast_arrays(0.0, one, two, apart, together), axis=-1)
    return log_sum_and_shares(hypotheses)[1]


def _weigh(lbf: np.ndarray, common: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each signal's log odds against there being none, and its posterior over `common`."""
    lbf = lbf.astype(float)
    total, posterior = log_sum_and_shares(lbf[:, common])
    overlap = np.exp(total - log_sum_and_shares(lbf[:, ~np.isnan(lbf).any(axis=0)])[0])
    return np.where(overlap >= _LEAST_OVERLAP, total + np.log(PRIOR_ONE), np.nan), posterior
