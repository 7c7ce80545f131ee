"""One p-value for a gene over all its models, as in S-MultiXcan (Barbeira et al. 2019)."""

import numpy as np
from scipy.special import chdtrc

# Directions with a smaller share of the largest eigenvalue would magnify errors in the LD.
_LEAST_EIGENVALUE = 1 / 30


def omnibus_p(z: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """A chi-square test over the main directions in which the models' predictions vary.

    Genes with equally many models may be stacked along a first axis.
    """
    values, vectors = np.linalg.eigh(correlation.astype(float))
    kept = values >= _LEAST_EIGENVALUE * values[..., -1:]
    along = (z[..., None] * vectors).sum(axis=-2)
    return chdtrc(kept.sum(axis=-1), (along**2 / np.where(kept, values, np.inf)).sum(axis=-1))
