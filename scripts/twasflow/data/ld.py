"""LD as a factor F with R = F'F. With few people the factor is far smaller than R."""

from dataclasses import dataclass

import numpy as np

# Directions with less variance than this are rounding error.
SMALLEST_EIGENVALUE = 1e-8


@dataclass(frozen=True)
class Ld:
    """The factor's rows are R's scaled eigenvectors, which diagonalise any ridge background."""

    # Directions, from the weakest, by variants.
    factor: np.ndarray
    eigenvalues: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        """Each variant's sum of r squared."""
        values = self.eigenvalues.astype(self.factor.dtype)
        return np.einsum("i,ij,ij->j", values, self.factor, self.factor)

    def diagonalised(self) -> "Ld":
        return self


@dataclass(frozen=True)
class SampleLd:
    """The factor's rows are a small sample's people, so that it costs next to nothing."""

    factor: np.ndarray
    scores: np.ndarray

    def diagonalised(self) -> Ld:
        return from_sample(self.factor.astype(float))


@dataclass(frozen=True)
class CombinedLd:
    """One trait's own LD: from people who differ between variants, or with its leads added.

    Unlike a SampleLd's, a variant's column may differ from one window to the next.
    """

    factor: np.ndarray
    scores: np.ndarray

    def diagonalised(self) -> Ld:
        factor = self.factor.astype(float)
        return (
            from_sample(factor)
            if len(factor) < len(factor.T)
            else from_covariance(factor.T @ factor)
        )


def from_sample(factor: np.ndarray) -> Ld:
    eigenvalues, vectors = np.linalg.eigh(factor @ factor.T)
    kept = eigenvalues > SMALLEST_EIGENVALUE
    return Ld((vectors[:, kept].T @ factor).astype(np.float32), eigenvalues[kept])


def from_covariance(covariance: np.ndarray, precision: type = np.float64) -> Ld:
    # Only here, as most jobs that hold a locus decompose nothing.
    from scipy import linalg

    spread = np.sqrt(np.maximum(np.diag(covariance), np.finfo(float).tiny))
    correlation = (covariance / np.outer(spread, spread)).astype(precision, copy=False)
    eigenvalues, vectors = linalg.eigh(correlation.T, driver="evd", overwrite_a=True)
    # A rounded matrix's errors spread its zero eigenvalues as far above zero as below. A few
    # entries that contradict the rest give only a few negative ones, which are passed over.
    kept = eigenvalues > max(SMALLEST_EIGENVALUE, -eigenvalues[len(eigenvalues) // 50])
    factor = (vectors[:, kept] * np.sqrt(eigenvalues[kept])).T
    return Ld(np.ascontiguousarray(factor, dtype=np.float32), eigenvalues[kept].astype(float))
