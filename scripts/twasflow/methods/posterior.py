"""From each effect's probabilities to what is reported for models and genes."""

from dataclasses import dataclass

import numpy as np

CREDIBLE_LEVEL = 0.95


def inclusion(probabilities: np.ndarray) -> np.ndarray:
    """The probability that at least one effect (a row) picks each column."""
    return -np.expm1(np.log1p(-np.minimum(probabilities, 1 - 1e-16)).sum(axis=0))


def credible_set(probability: np.ndarray) -> np.ndarray:
    """A mask of the fewest candidates that hold 95% of the effect; none if it may be nothing."""
    ranked = np.sort(probability)[::-1]
    last = np.searchsorted(np.cumsum(ranked), CREDIBLE_LEVEL)
    if last == len(ranked):
        return np.zeros(len(ranked), dtype=bool)
    # Equal candidates are in or out together.
    return probability >= ranked[last] * (1 - 1e-4)


@dataclass(frozen=True)
class ModelPosterior:
    """One entry per model."""

    pip: np.ndarray
    gene_pip: np.ndarray
    effect: np.ndarray
    # Effects by models: whether the model is in that effect's credible set.
    in_set: np.ndarray


@dataclass(frozen=True)
class EffectsBlock(ModelPosterior):
    block: int
    # Rows of the model table.
    models: np.ndarray
    converged: bool


def log_sum_and_shares(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """logsumexp and softmax along the last axis. SciPy's take ten times as long at this size."""
    top = logs.max(axis=-1, keepdims=True)
    terms = np.exp(logs - top)
    total = terms.sum(axis=-1, keepdims=True)
    return (top + np.log(total))[..., 0], terms / total
