"""LD as a factor F with R = F'F, whose rows are R's scaled eigenvectors.

With few people the factor is far smaller than R, and its rows diagonalise any ridge background.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

# Directions with less variance than this are rounding error.
SMALLEST_EIGENVALUE = 1e-8


@dataclass(frozen=True)
class Ld:
    # Directions, from the weakest, by variants.
    factor: np.ndarray
    eigenvalues: np.ndarray


def from_covariance(covariance: np.ndarray, precision: type = np.float64) -> Ld:
    spread = np.sqrt(np.maximum(np.diag(covariance), np.finfo(float).tiny))
    correlation = (covariance / np.outer(spread, spread)).astype(precision, copy=False)
    eigenvalues, vectors = linalg.eigh(correlation.T, driver="evd", overwrite_a=True)
    # A rounded matrix's errors spread its zero eigenvalues as far above zero as below. A few
    # entries that contradict the rest give only a few negative ones, which are passed over.
    kept = eigenvalues > max(SMALLEST_EIGENVALUE, -eigenvalues[len(eigenvalues) // 50])
    factor = (vectors[:, kept] * np.sqrt(eigenvalues[kept])).T
    return Ld(np.ascontiguousarray(factor, dtype=np.float32), eigenvalues[kept].astype(float))
