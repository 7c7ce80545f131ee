"""eQTLs of a gene that has trained weights alone."""

from dataclasses import replace

import numpy as np

from twasflow.data.eqtls import GeneEqtls
from twasflow.methods.eqtls.finemap import fine_map_gene
from twasflow.methods.eqtls.prior import EqtlPrior


def eqtls_from_weights(
    weights: np.ndarray,
    n: np.ndarray,
    r2: np.ndarray,
    factor: np.ndarray,
    places: np.ndarray,
    prior: EqtlPrior,
) -> GeneEqtls:
    """Fine-map the z-scores that weights imply (9). `weights` is models by variants, on any scale.

    `n` and `r2` are NaN where unknown. The other arguments are those of `fine_map_gene`.
    """
    n = np.where(np.isnan(n), prior.assumed_n, n)
    predictions = weights.astype(factor.dtype) @ factor.T
    lengths = np.maximum(np.linalg.norm(predictions, axis=1), 1e-30)
    relative = lengths**2 / prior.median_variance if prior.median_variance else 1
    r2 = np.where(np.isnan(r2), np.minimum(prior.assumed_r2 * relative, prior.most_r2), r2).clip(
        0, 1
    )
    # A cross-validated r2 leaves out what training fitted by chance, which z-scores include.
    strength = np.sqrt(n * r2 + prior.fitted_by_chance)
    z = (predictions @ factor) * (strength / lengths)[:, None]
    return replace(fine_map_gene(z, n, factor, places, np.inf, prior).eqtls, from_weights=True)
