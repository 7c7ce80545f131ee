"""Molecular traits made ready for testing: normal, and free of covariates or hidden factors."""

import numpy as np
from scipy import linalg
from scipy.special import ndtri
from scipy.stats import rankdata

# With fewer traits, a factor would be one trait's own eQTL.
LEAST_TRAITS_FOR_FACTORS = 100
# Each factor also takes about one part in the number of traits from every eQTL.
_DONORS_A_FACTOR, _TRAITS_A_FACTOR = 5, 20
_TRAITS_AT_ONCE = 5000


def normalise(levels: np.ndarray) -> None:
    """Replace each row by the normal quantiles of its ranks, with zero where it is missing."""
    for start in range(0, len(levels), _TRAITS_AT_ONCE):
        part = levels[start : start + _TRAITS_AT_ONCE]
        given = np.isfinite(part)
        ranks = rankdata(np.where(given, part, np.inf), axis=1)
        part[:] = ndtri(np.where(given, (ranks - 0.5) / given.sum(axis=1, keepdims=True), 0.5))
        part -= part.mean(axis=1, keepdims=True)


def hidden_factors(levels: np.ndarray) -> np.ndarray:
    """People by the principal components that are larger than noise alone could make them."""
    traits, people = levels.shape
    if traits < LEAST_TRAITS_FOR_FACTORS:
        return np.empty((people, 0))
    values, vectors = linalg.eigh((levels.T @ levels).astype(float))
    values, vectors = values[::-1], vectors[:, ::-1]
    count = 0
    while count < min(people // _DONORS_A_FACTOR, traits // _TRAITS_A_FACTOR):
        # The largest that the remaining variance gives as noise (Marchenko and Pastur).
        left = people - 1 - count
        edge = values[count:].sum() / left * (1 + np.sqrt(left / (traits - count))) ** 2
        if values[count] <= 1.05 * edge:
            break
        count += 1
    return vectors[:, :count]


def covariate_basis(covariates: np.ndarray) -> np.ndarray:
    """Orthonormal columns for the mean and the covariates, less any that the others imply."""
    centred = covariates - covariates.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    varying = lengths > 1e-10 * np.linalg.norm(covariates, axis=0)
    columns = np.column_stack(
        [np.full(len(centred), len(centred) ** -0.5), centred[:, varying] / lengths[varying]]
    )
    return linalg.orth(columns, rcond=1e-6)


def project_out(levels: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Leave each row its residual, of unit length. Returns which rows had one."""
    before = np.linalg.norm(levels, axis=1)
    levels -= (levels @ basis.astype(levels.dtype)) @ basis.T.astype(levels.dtype)
    lengths = np.linalg.norm(levels, axis=1)
    levels /= np.maximum(lengths, 1e-10)[:, None]
    return lengths > np.maximum(0.01 * before, 1e-3)
