"""One p-value for a gene over all its models, as in S-MultiXcan (Barbeira et al. 2019)."""

import numpy as np
from scipy.special import chdtrc

# Directions with a smaller share of the largest eigenvalue would magnify errors in the LD.
_LEAST_EIGENVALUE = 1 / 30


def omnibus_p(z: np.ndarray, correlation: np.ndarray) -> float:
    """A chi-square test over the main directions in which the models' predictions vary."""
    values, vectors = np.linalg.eigh(correlation.astype(float))
    kept = values >= _LEAST_EIGENVALUE * values[-1]
    return float(chdtrc(kept.sum(), ((z @ vectors[:, kept]) ** 2 / values[kept]).sum()))
