"""The compiled loops that add a gene's faint eQTLs to its placed ones, in JointFit.claims."""

import numpy as np

from twasflow.compiled import compiled

# GENE_Z with both signs, GENE_BINS, the logs of SIZES, and JointSettings.uncontested. As
# globals they would stay in numba's cache when their own module changes.
Grid = tuple[np.ndarray, int, np.ndarray, float]


@compiled
def claim_table(
    listed: np.ndarray,
    signals: np.ndarray,
    nothing: np.ndarray,
    faint_count: np.ndarray,
    faint_size: np.ndarray,
    faint_residual: np.ndarray,
    faint_signals: np.ndarray,
    grid: Grid,
) -> np.ndarray:
    """For each tissue and set of the gene's `signals`, the weight by bin, and two moments.

    `listed` has the log weights of the placed eQTLs, for the sets of the first few signals. Faint
    eQTLs may claim any signal: their Bayes factors at each of the window's, and in the residual,
    are given for each of SIZES. Sets are bit masks.
    """
    slopes, n_bins, log_sizes, uncontested = grid
    half, step = len(slopes) // 2, log_sizes[1] - log_sizes[0]
    (n_tissues, n_listed, _), n_signals = listed.shape, 0
    for signal in signals:
        n_signals += signal >= 0
    n_sets, per_bin = 1 << n_signals, half // n_bins
    table = np.zeros((n_tissues, n_sets, n_bins + 2))
    weights = np.empty(n_sets)
    for t in range(n_tissues):
        count = faint_count[t]
        for size in range(half):
            place = (np.log(slopes[half + size] * faint_size[t] + 1e-30) - log_sizes[0]) / step
            place = min(max(place, 0.0), len(log_sizes) - 1.000001)
            low = int(place)
            up = place - low
            left = (1 - up) * faint_residual[low] + up * faint_residual[low + 1]
            # Two effects at most, or the evidence of one faint peak would count again and again.
            gain = count * (left - 1)
            unseen = np.exp(gain) if gain < 0 else 1 + gain + gain**2 / 2
            for s in (size, size + half):
                for claimed in range(n_sets):
                    placed = np.exp(min(listed[t, claimed, s], 60.0)) if claimed < n_listed else 0
                    weights[claimed] = unseen * placed
                for k in range(n_signals):
                    # A signal that is left to nothing is counted there, and not as a claim too.
                    for claimed in range(n_listed):
                        if claimed >> k & 1:
                            weights[claimed] -= nothing[signals[k]] * weights[claimed ^ 1 << k]
                for claimed in range(n_listed):
                    weights[claimed] = max(weights[claimed], 0.0)
                for k in range(n_signals):
                    below, above = (
                        faint_signals[signals[k], low],
                        faint_signals[signals[k], low + 1],
                    )
                    claim = count * ((1 - up) * below + up * above)
                    for claimed in range(n_sets):
                        if claimed >> k & 1:
                            weights[claimed] += claim * weights[claimed ^ 1 << k]
                for claimed in range(n_sets):
                    weight = weights[claimed] / (2 * per_bin)
                    table[t, claimed, size // per_bin] += weight
                    table[t, claimed, n_bins] += weight * slopes[s]
                    table[t, claimed, n_bins + 1] += weight * slopes[s] ** 2
        for claimed in range(n_sets):
            total = table[t, claimed, :n_bins].sum() + 1e-300
            for moment in range(n_bins, n_bins + 2):
                table[t, claimed, moment] /= total
        for b in range(n_bins):
            if table[t, 0, b] > 1:
                table[t, 0, b] = 1 + uncontested * (table[t, 0, b] - 1)
    return table.astype(np.float32).reshape(-1, n_bins + 2)


@compiled
def unmeasured_tables(
    gene_signals: np.ndarray,
    faint_count: np.ndarray,
    faint_size: np.ndarray,
    faint_residual: np.ndarray,
    faint_signals: np.ndarray,
    grid: Grid,
) -> np.ndarray:
    """`claim_table` for genes with one tissue and no placed eQTL, one after another."""
    slopes, n_bins, _, _ = grid
    table, row = np.empty((len(gene_signals) << gene_signals.shape[1], n_bins + 2), np.float32), 0
    listed, nothing = np.zeros((1, 1, len(slopes))), np.zeros(0)
    for gene in range(len(gene_signals)):
        faint = faint_count, faint_size, faint_residual[gene], faint_signals[gene]
        own = claim_table(listed, gene_signals[gene], nothing, *faint, grid)
        for claimed in range(len(own)):
            # Assigning a whole row would take numba seconds to compile.
            for column in range(n_bins + 2):
                table[row, column] = own[claimed, column]
            row += 1
    return table[:row]
