"""How a trait's genetic variance divides among the kinds of cause that its signals may have.

Variance is counted in chi-squares. The intervals come from sampling each signal's owner together
with the classes' frequencies, since what one signal is taken for bears on all the others. What the
data cannot settle is drawn from its prior.
"""

import numpy as np

from twasflow.data.background import Background
from twasflow.data.gwas import HIT_Z

# The last classes need no model: genes that have none, eQTLs on their own, and other variants.
_UNMEASURED = 3
_DRAWS, _DISCARDED = 1000, 100
# Even frequencies count as this many signals more.
_PRIOR_SIGNALS = 3
# The model's own error in a class's chi-square, as a share of that of the signals whose kind of
# owner is in doubt. Measured in simulations.
_MODEL_ERROR = 0.2


def sample_variances(
    probabilities: np.ndarray,
    near_gene: np.ndarray,
    strength: np.ndarray,
    background: Background,
    n_variants: int,
) -> np.ndarray:
    """Draws by classes, with the polygenic background as one more.

    `probabilities` is signals by classes. `near_gene` is the probability that a signal is a direct
    effect near a gene's start, and `strength` its chi-square.
    """
    # Two more columns: a variant near a gene's start, and no effect after all.
    weights = np.column_stack([probabilities, near_gene])
    weights = np.column_stack([weights, np.maximum(1 - weights.sum(axis=1), 0)])
    rng = np.random.default_rng(0)
    is_weak = strength < HIT_Z**2
    strong, weak = _sample_owners(weights, strength, is_weak, rng)[:, :, :-1]

    # Below the weak signals lie others, up to as much again, which LD score regression counts.
    slopes = rng.normal(background.slope, np.nan_to_num(background.slope_se), _DRAWS)
    diffuse, seen = np.maximum(slopes * n_variants, 0), weak.sum(axis=1)
    missed = np.minimum(rng.random(_DRAWS) * seen, diffuse)
    found = strong + weak * (1 + missed / np.maximum(seen, 1e-300))[:, None]

    # A variant near a gene may be that gene's, an eQTL that no panel has seen, or neither.
    found, unexplained = found[:, :-1], found[:, -1:]
    others, measured = found[:, -_UNMEASURED:], weights[:, : found.shape[1] - _UNMEASURED]
    others += unexplained * rng.dirichlet(np.full(_UNMEASURED, 0.5), _DRAWS)
    surest = np.maximum(measured.sum(axis=1), weights[:, measured.shape[1] :].max(axis=1))
    errors = _MODEL_ERROR * (strength @ (1 - surest)) * rng.normal(size=others.shape)
    others[:] = np.maximum(others + errors, 0)

    return np.column_stack([found, diffuse - missed])


def _sample_owners(
    probabilities: np.ndarray, strength: np.ndarray, is_weak: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The summed chi-squares of the strong signals and of the weak, as draws by classes."""
    count = probabilities.shape[1]
    learned = (probabilities.sum(axis=0) + 1 / count) / (probabilities.sum() + 1)
    likelihoods, frequencies = probabilities / learned, learned
    draws = np.zeros((2, _DRAWS + _DISCARDED, count))
    for draw in range(draws.shape[1]):
        running = np.cumsum(likelihoods * frequencies, axis=1)
        owner = (running < rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
        frequencies = rng.dirichlet(np.bincount(owner, minlength=count) + _PRIOR_SIGNALS / count)
        sizes = np.maximum(strength + 2 * np.sqrt(strength) * rng.normal(size=len(strength)), 0)
        draws[:, draw] = np.bincount(owner + count * is_weak, sizes, 2 * count).reshape(2, count)
    return draws[:, _DISCARDED:]
