"""The compiled loop that adds a gene's unseen eQTLs to its placed ones."""

import numpy as np

from twasflow.compiled import compiled

# GENE_Z with both signs, the number of their bins, the logs of SIZES, and the setting
# `negligible`. As globals they would stay in numba's cache when their own module changes.
Grid = tuple[np.ndarray, int, np.ndarray, float]


@compiled
def claim_table(
    first_state: int,
    placed: np.ndarray,
    placed_sets: np.ndarray,
    signals: np.ndarray,
    nothing: np.ndarray,
    rivals: np.ndarray,
    count: np.ndarray,
    size: np.ndarray,
    absence: np.ndarray,
    found: np.ndarray,
    grid: Grid,
) -> tuple[np.ndarray, np.ndarray]:
    """Equation 26 of docs/model.md. Returns the first two fields of Claims, and the other three.

    `placed` has log weights by state, by `placed_sets` and by the gene's z. Sets have a bit for
    each of `signals`. A state has `count` unseen eQTLs of `size` for a z of one, and `absence` and
    `found` are as in Claimants. Claims negligible beside their signals' `rivals` are left out.
    """
    gene_z, n_bins, log_sizes, negligible = grid
    half, step, n_sets = len(gene_z) // 2, log_sizes[1] - log_sizes[0], 1 << len(signals)
    per_bin, weights, sums = half // n_bins, np.empty(n_sets), np.empty((n_sets, 3, n_bins))
    least, masks = np.full(n_sets, negligible), np.zeros(n_sets, np.int64)
    for k, signal in enumerate(signals):
        for claimed in range(1 << k):
            least[claimed | 1 << k] = least[claimed] * rivals[signal]
            masks[claimed | 1 << k] = masks[claimed] | 1 << signal
    keys, row = np.empty((len(placed) * n_sets, 2), np.int64), 0
    values = np.empty((len(keys), 3, n_bins), np.float32)
    for state in range(len(placed)):
        sums[:] = 0
        for at in range(half):
            place = (np.log(gene_z[half + at] * size[state] + 1e-30) - log_sizes[0]) / step
            place = min(max(place, 0.0), len(log_sizes) - 1.000001)
            low, up = int(place), place % 1
            none_found = np.exp(-count[state] * ((1 - up) * absence[low] + up * absence[low + 1]))
            for s in (at, at + half):
                weights[:] = 0
                for number, claimed in enumerate(placed_sets):
                    # The bound keeps the product of a few weights within a float's range.
                    weights[claimed] = none_found * np.exp(min(placed[state, number, s], 200.0))
                # A signal that is left to nothing is counted there, and not as a claim too.
                for k, signal in enumerate(signals):
                    for claimed in placed_sets:
                        if claimed >> k & 1:
                            weights[claimed] -= nothing[signal] * weights[claimed ^ 1 << k]
                for claimed in placed_sets:
                    weights[claimed] = np.maximum(weights[claimed], 0.0)
                for k, signal in enumerate(signals):
                    unseen = (1 - up) * found[signal, low] + up * found[signal, low + 1]
                    for claimed in range(n_sets):
                        if claimed >> k & 1:
                            weights[claimed] += count[state] * unseen * weights[claimed ^ 1 << k]
                for claimed in range(n_sets):
                    weight = weights[claimed] / (2 * per_bin)
                    for moment in range(3):
                        sums[claimed, moment, at // per_bin] += weight
                        weight *= gene_z[s]
        for claimed in range(n_sets):
            if not claimed or sums[claimed, 0].max() > least[claimed]:
                keys[row, 0], keys[row, 1] = first_state + state, masks[claimed]
                for b in range(n_bins):
                    total = sums[claimed, 0, b] + 1e-300
                    values[row, 0, b] = np.log(total)
                    values[row, 1, b] = sums[claimed, 1, b] / total
                    values[row, 2, b] = sums[claimed, 2, b] / total
                row += 1
    return keys[:row], values[:row]
