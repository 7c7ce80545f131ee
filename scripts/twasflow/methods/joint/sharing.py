"""Share out each window's signals among its genes and variants, summing over every way exactly."""

import numpy as np

from twasflow.compiled import compiled


@compiled
def _left_over(
    forward: np.ndarray, further: np.ndarray, no_further: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Share out the signals that each set of claimed ones leaves. `forward` has the sets' weights.

    Returns the rest of each set's posterior, and by signal the chance of following each other one.
    The two last columns are its chances of being claimed, and of being no gene's.
    """
    n_signals = len(no_further)
    rest, fates = np.zeros(len(forward)), np.zeros((n_signals, n_signals + 2))
    weights = np.empty(n_signals)
    for taken in np.flatnonzero(forward):
        weights[:] = 1
        for h in range(n_signals):
            if taken >> h & 1:
                weights[h] = no_further[h]
                for k in range(n_signals):
                    weights[k] += (not taken >> k & 1) * further[k, h]
        rest[taken] = weights.prod()
        weight = forward[taken] * rest[taken]
        for k in range(n_signals):
            if taken >> k & 1:
                fates[k, -2] += weight
                continue
            fates[k, -1] += weight / weights[k]
            for h in range(n_signals):
                fates[k, h] += (taken >> h & 1) * further[k, h] * weight / weights[k]
    total = (forward * rest).sum()
    return rest / total, fates / total


@compiled
def _claimed_by_others(
    weights: np.ndarray,
    masks: np.ndarray,
    n_sets: np.ndarray,
    further: np.ndarray,
    no_further: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A forward and a backward pass over the genes, with the sets of claimed signals as states.

    Gene g claims masks[g, s] with weights[g, s]. Returns what each weight is to be multiplied by
    to give its posterior, and the signals' fates.
    """
    n_genes, n_states = len(weights), 1 << len(no_further)
    forward = np.zeros((n_genes + 1, n_states))
    forward[0, 0] = 1
    for g in range(n_genes):
        for taken in np.flatnonzero(forward[g]):
            for s in range(n_sets[g]):
                if not taken & masks[g, s]:
                    forward[g + 1, taken | masks[g, s]] += forward[g, taken] * weights[g, s]
    backward, fates = _left_over(forward[n_genes], further, no_further)
    others = np.zeros(weights.shape)
    for g in range(n_genes - 1, -1, -1):
        earlier = np.zeros(n_states)
        for taken in np.flatnonzero(forward[g]):
            for s in range(n_sets[g]):
                if not taken & masks[g, s]:
                    earlier[taken] += backward[taken | masks[g, s]] * weights[g, s]
                    others[g, s] += backward[taken | masks[g, s]] * forward[g, taken]
        backward = earlier
    return others, fates


@compiled
def _share_part(
    genes: np.ndarray,
    signals: np.ndarray,
    unclaimed: np.ndarray,
    further: np.ndarray,
    no_further: np.ndarray,
    gene_signals: np.ndarray,
    gene_rows: np.ndarray,
    row_weights: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    """Fills these genes' `factors`. `signals` are ascending places in the window."""
    shape = (len(genes), 1 << gene_signals.shape[1])
    weights, scales = np.zeros(shape), np.ones(shape)
    masks, n_sets = np.zeros(shape, np.int64), np.ones(len(genes), np.int64)
    for g, gene in enumerate(genes):
        for signal in gene_signals[gene]:
            if signal >= 0:
                k = np.searchsorted(signals, signal)
                for s in range(n_sets[g]):
                    masks[g, n_sets[g] + s] = masks[g, s] | 1 << k
                    scales[g, n_sets[g] + s] = scales[g, s] / unclaimed[k]
                n_sets[g] *= 2
        weights[g, 0] = 1
        for row in range(gene_rows[gene], gene_rows[gene + 1]):
            s = (row - gene_rows[gene]) & (n_sets[g] - 1)
            weights[g, s] += row_weights[row] * scales[g, s]
        total = weights[g].sum()
        for s in range(n_sets[g]):
            weights[g, s] /= total
            scales[g, s] /= total
    others, fates = _claimed_by_others(weights, masks, n_sets, further, no_further)
    for g, gene in enumerate(genes):
        for row in range(gene_rows[gene], gene_rows[gene + 1]):
            s = (row - gene_rows[gene]) & (n_sets[g] - 1)
            factors[row] = others[g, s] * scales[g, s]
    return fates


@compiled
def share_out(
    window_genes: np.ndarray,
    window_signals: np.ndarray,
    parts: np.ndarray,
    unclaimed: np.ndarray,
    further: np.ndarray,
    no_further: np.ndarray,
    gene_signals: np.ndarray,
    gene_rows: np.ndarray,
    row_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The first two arrays and `gene_rows` are offsets. A gene that is not causal has weight one.

    A row is a state of a gene with a set of its signals, and a signal that no gene claims has the
    weight `unclaimed`. It may also follow a claimed signal of its window, as a further effect of
    the same gene: `further` has those odds over `unclaimed`, and `no_further` the chance that
    nothing follows a signal. Returns each row's posterior over its weight, and the signals' fates,
    as `_left_over` does.
    """
    factors, fates = np.zeros(len(row_weights)), np.zeros((len(further), further.shape[1] + 2))
    for w in range(len(window_genes) - 1):
        first, count = window_signals[w], window_signals[w + 1] - window_signals[w]
        genes = np.arange(window_genes[w], window_genes[w + 1])
        gene_parts, n_parts = np.full(len(genes), -1), 0
        for k in range(count):
            n_parts = max(n_parts, parts[first + k] + 1)
        for g, gene in enumerate(genes):
            if gene_signals[gene, 0] >= 0:
                gene_parts[g] = parts[first + gene_signals[gene, 0]]
                continue
            # Most genes claim nothing, and so have no rivals.
            factor = 1 / (1 + row_weights[gene_rows[gene] : gene_rows[gene + 1]].sum())
            for row in range(gene_rows[gene], gene_rows[gene + 1]):
                factors[row] = factor
        for part in range(n_parts):
            own = np.flatnonzero(parts[first : first + count] == part)
            own_fates = _share_part(
                genes[gene_parts == part],
                own,
                unclaimed[first + own],
                further[first + own][:, own],
                no_further[first + own],
                gene_signals,
                gene_rows,
                row_weights,
                factors,
            )
            for k in range(len(own)):
                for h in range(-2, len(own)):
                    fates[first + own[k], own[h] if h >= 0 else h] = own_fates[k, h]
    return factors, fates
