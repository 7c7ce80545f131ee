"""Weigh every causal set of one size."""

import math
from functools import lru_cache

import numpy as np

from twasflow.methods.focus.kernel import Kernel
from twasflow.methods.focus.tally import Tally, first_of_gene

# Up to this many sets, factorising each afresh costs less than the calls that share the work.
FEW_SETS = 8000


def all_sets(n_models: int, size: int) -> np.ndarray:
    """Every set as an ascending column; those within the first n models come first, for any n."""
    sets = np.empty((0, 1), dtype=np.intp)
    for members in range(size):
        last = np.arange(members, n_models - size + members + 1)
        counts = np.array([math.comb(model, members) for model in last.tolist()])
        starts = np.repeat(counts.cumsum() - counts, counts)
        # Indexing would lay the sets out column by column, which slows all that follows.
        earlier = sets.take(np.arange(len(starts)) - starts, axis=1)
        sets = np.vstack([earlier, np.repeat(last, counts)])
    return sets


_few_sets = lru_cache(maxsize=256)(all_sets)


def enumerate_sets(kernel: Kernel, tally: Tally) -> None:
    """Add all sets of the kernel's size to the tally. Models must be in order of gene."""
    n_models, size = kernel.n_models, kernel.size
    if size == 1 or math.comb(n_models, size) <= FEW_SETS:
        sets = _few_sets(n_models, size)
        tally.add(sets, kernel.log_weights(sets))
    elif size == 2:
        _add_completions(kernel, tally, all_sets(n_models, 0), 0)
    else:
        stems = all_sets(n_models - 2, size - 2)
        for last in range(size - 3, n_models - 2):
            ending_here = stems[:, math.comb(last, size - 2) : math.comb(last + 1, size - 2)]
            _add_completions(kernel, tally, ending_here, last + 1)


def _add_completions(kernel: Kernel, tally: Tally, stems: np.ndarray, first: int) -> None:
    """Add the stems, which all end just before `first`, with every pair of later models."""
    genes = tally.genes
    # In order of gene, a member repeats a gene only if the member before it has that gene.
    last_gene = genes[first - 1] if first else -1
    for some, a, b, log_weights in kernel.with_two_more(stems, first):
        weights = tally.scaled(log_weights)
        by_stem, by_pair = np.ones(len(a)) @ weights, weights @ np.ones(some.shape[1])
        tally.total += by_stem.sum()
        tally.credit(some, by_stem, first_of_gene(genes[some]))
        new_gene = np.array([genes[a] != last_gene, genes[b] != genes[a]])
        tally.credit(np.array([a, b]), by_pair, new_gene)
