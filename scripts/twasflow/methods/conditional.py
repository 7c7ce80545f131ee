"""Conditional z-scores: what is left of a test once some genes' predicted expression is known."""

import numpy as np

# With less of its variance left, a test is the given genes over again, and its z is set to 0.
_LEAST_VARIANCE = 0.01


def conditional_z(
    z: np.ndarray, correlation: np.ndarray, given_z: np.ndarray, among_given: np.ndarray
) -> np.ndarray:
    """`correlation` is the tests, of models or of variants, by the given models."""
    slopes = correlation @ np.linalg.pinv(among_given, rtol=1e-6, hermitian=True)
    variance = 1 - (slopes * correlation).sum(axis=1)
    spread = np.sqrt(np.where(variance < _LEAST_VARIANCE, np.inf, variance))
    return (z - slopes @ given_z) / spread + 0.0


def given_the_called(z: np.ndarray, correlation: np.ndarray, called: np.ndarray) -> np.ndarray:
    """Each model's z given those in the mask `called`. A called one's is given the others."""

    def given(tested: np.ndarray, known: np.ndarray) -> np.ndarray:
        between, among = correlation[np.ix_(tested, known)], correlation[np.ix_(known, known)]
        return conditional_z(z[tested], between, z[known], among)

    chosen = np.flatnonzero(called)
    if not len(chosen):
        return z + 0.0
    left = given(np.arange(len(z)), chosen)
    for model in chosen:
        left[[model]] = given(np.array([model]), chosen[chosen != model])
    return left
