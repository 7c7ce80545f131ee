"""The posterior over causal sets, listed where that is affordable and searched elsewhere."""

import math
from dataclasses import dataclass

import numpy as np

from twasflow.methods.focus.enumeration import enumerate_sets
from twasflow.methods.focus.kernel import Kernel, ModelBlock
from twasflow.methods.focus.search import search_sets
from twasflow.methods.focus.tally import Tally

# All sets of five among 60 models fit.
MOST_LISTED = 6_000_000
# Once the answer cannot be exact, list only what costs less than sampling it.
MOST_LISTED_IN_A_SEARCH = 500_000
# A size is left out if all its sets surely weigh less than this share of the best set so far.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Posterior:
    pip: np.ndarray
    gene_pip: np.ndarray  # by gene code: the mass of the sets that hold any of its models
    null: float
    exhaustive: bool
    search_error: float  # an estimate of the largest error in a PIP; 0 if exhaustive


def posterior(
    z: np.ndarray,
    correlation: np.ndarray,
    genes: np.ndarray,
    *,
    largest_set: int,
    prior: float,
    prior_variance: float,
    seed: int = 0,
    most_listed: float = MOST_LISTED,
) -> Posterior:
    """PIPs over the sets of at most `largest_set` models.

    If a size above two has more than `most_listed` sets, the large sizes are searched, and
    `search_error` estimates the largest error in a PIP.
    """
    n_models = len(z)
    order = np.argsort(genes, kind="stable")
    block = ModelBlock(
        np.asarray(z, dtype=float),
        np.asarray(correlation, dtype=float),
        np.asarray(genes, dtype=np.intp),
        prior,
        prior_variance,
    ).reordered(order)
    _check(block)

    counts = {size: math.comb(n_models, size) for size in range(1, min(largest_set, n_models) + 1)}
    if max(counts.values(), default=0) > most_listed:
        most_listed = min(most_listed, MOST_LISTED_IN_A_SEARCH)
    tally = Tally(block.genes)
    searched = []
    for size, count in counts.items():
        if size <= 2 or count <= most_listed:
            kernel = Kernel(block, size)
            if kernel.log_bound() + math.log(count / _NEGLIGIBLE) > tally.log_scale:
                enumerate_sets(kernel, tally)
        else:
            searched.append(size)
    error = 0.0
    if searched:
        tally, error = search_sets(block, searched, tally, seed)
        _even_out_copies(block, tally)

    pip = np.empty(n_models)
    pip[order] = np.minimum(tally.by_model / tally.total, 1)
    return Posterior(
        pip=pip,
        gene_pip=np.minimum(tally.by_gene / tally.total, 1),
        null=math.exp(-tally.log_scale) / float(tally.total),
        exhaustive=not searched,
        search_error=error,
    )


def _check(block: ModelBlock) -> None:
    if not (np.isfinite(block.z).all() and np.isfinite(block.correlation).all()):
        raise ValueError("FOCUS needs finite z-scores and correlations")
    rounding = min(1e-3, 0.5 / block.prior_variance)
    try:
        np.linalg.cholesky(block.correlation + rounding * np.eye(len(block.z)))
    except np.linalg.LinAlgError:
        raise ValueError("FOCUS needs a positive semidefinite correlation matrix") from None


def _even_out_copies(block: ModelBlock, tally: Tally) -> None:
    """Identical models have equal PIPs, so sampling noise must not tell them apart."""
    strength = np.abs(block.z)
    model, other = np.nonzero(np.abs(block.correlation) > 1 - 1e-6)
    same = np.abs(strength[model] - strength[other]) < 1e-7
    first = np.arange(len(strength))
    np.minimum.at(first, model[same], other[same])
    tally.by_model = np.bincount(first, tally.by_model)[first] / np.bincount(first)[first]
    # A gene's PIP still lies between its best model's and the sum of its models'.
    best = np.zeros_like(tally.by_gene)
    np.maximum.at(best, block.genes, tally.by_model)
    tally.by_gene = np.clip(tally.by_gene, best, np.bincount(block.genes, tally.by_model))
