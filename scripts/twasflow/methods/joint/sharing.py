"""Share out each part's signals among its genes, summing over every way exactly."""

import numpy as np

from twasflow.compiled import compiled


@compiled
def share_out(
    part_genes: np.ndarray,
    part_sizes: np.ndarray,
    gene_sets: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Equation 27 of docs/model.md, by a forward and a backward pass over each part's genes.

    `part_genes` and `gene_sets` are offsets, and `part_sizes` counts the parts' signals. A gene
    claims no signal with weight one, or else one of its sets, `masks`, with its `weights`. No two
    claim the same signal. Returns each set's probability, and the log of the sum of all weights.
    """
    probabilities, log_total = np.zeros(len(weights)), 0.0
    for part, size in enumerate(part_sizes):
        first, n_genes = part_genes[part], part_genes[part + 1] - part_genes[part]
        forward, whole = np.zeros((n_genes + 1, 1 << size)), (1 << size) - 1
        forward[0, 0] = 1
        for g in range(n_genes):
            before, after = forward[g], forward[g + 1]
            after += before
            for s in range(gene_sets[first + g], gene_sets[first + g + 1]):
                free = taken = whole ^ masks[s]
                for _ in range(_count_subsets(free)):
                    after[taken | masks[s]] += before[taken] * weights[s]
                    # The next smaller subset of the free signals.
                    taken = (taken - 1) & free
        log_total += np.log(forward[-1].sum())
        backward = np.full(1 << size, 1 / forward[-1].sum())
        for g in range(n_genes - 1, -1, -1):
            before, later = forward[g], backward.copy()
            for s in range(gene_sets[first + g], gene_sets[first + g + 1]):
                free = taken = whole ^ masks[s]
                total = 0.0
                for _ in range(_count_subsets(free)):
                    rest = later[taken | masks[s]] * weights[s]
                    backward[taken] += rest
                    total += before[taken] * rest
                    taken = (taken - 1) & free
                probabilities[s] = total
    return probabilities, log_total


@compiled
def _count_subsets(mask: int) -> int:
    count = 1
    while mask:
        count, mask = 2 * count, mask & (mask - 1)
    return count
