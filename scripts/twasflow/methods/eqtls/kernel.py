"""One eQTL effect, weighed at every variant, size and pattern of tissues."""

import numpy as np

from twasflow.compiled import compiled, decay


@compiled
def weigh_effect(
    z: np.ndarray,
    scales: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    weights: np.ndarray,
    activities: np.ndarray,
    activity_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`z` is tissues by variants, and `scales` turns each tissue's sizes into z.

    Returns each variant's log Bayes factor, and, if the effect is there, the probability that it
    acts in each tissue with its first and second moments. The last tissue is one with no data.
    Then, for each variant, the probability of each size and activity.
    """
    n_tissues, n_variants = z.shape
    n_sizes, n_activities = len(means), len(activities)
    # Each tissue's Bayes factor is on / off, with the larger of the two scaled to one.
    on = np.empty((n_sizes, n_tissues, n_variants), np.float32)
    off = np.empty((n_sizes, n_tissues, n_variants), np.float32)
    shift = np.zeros((n_sizes, n_variants), np.float32)
    mass = np.ones((n_sizes, n_activities, n_variants))
    for g in range(n_sizes):
        for t in range(n_tissues):
            m, v = means[g] * scales[t], variances[g] * scales[t] ** 2
            a, b = np.float32(v / 2 / (1 + v)), np.float32(m / (1 + v))
            c = np.float32(-(m * m / (1 + v) + np.log1p(v)) / 2)
            for j in range(n_variants):
                y = (a * z[t, j] + b) * z[t, j] + c
                small = decay(abs(y))
                on[g, t, j] = np.float32(1) if y > 0 else small
                off[g, t, j] = small if y > 0 else np.float32(1)
                shift[g, j] += max(y, np.float32(0))
            for w in range(n_activities):
                for j in range(n_variants):
                    mass[g, w, j] *= (
                        activities[w] * on[g, t, j] + (1 - activities[w]) * off[g, t, j]
                    )
    top = shift[0].copy()
    for g in range(1, n_sizes):
        for j in range(n_variants):
            top[j] = max(top[j], shift[g, j])
    total, below_top = np.zeros(n_variants), np.empty(n_variants, np.float32)
    for g in range(n_sizes):
        for j in range(n_variants):
            below_top[j] = decay(top[j] - shift[g, j])
        for w in range(n_activities):
            weight = weights[g] * activity_weights[w]
            for j in range(n_variants):
                mass[g, w, j] *= weight * below_top[j]
                total[j] += mass[g, w, j]

    moments = np.zeros((3, n_tissues + 1, n_variants), np.float32)
    kinds = np.empty((n_sizes, n_activities, n_variants), np.float32)
    acts, per_total = np.empty(n_variants, np.float32), 1 / total
    for g in range(n_sizes):
        shares = kinds[g]
        for w in range(n_activities):
            for j in range(n_variants):
                shares[w, j] = mass[g, w, j] * per_total[j]
        for t in range(n_tissues + 1):
            acts[:] = 0
            for w in range(n_activities):
                active, idle = np.float32(activities[w]), np.float32(1 - activities[w])
                if t == n_tissues:
                    for j in range(n_variants):
                        acts[j] += active * shares[w, j]
                    continue
                for j in range(n_variants):
                    lit = active * on[g, t, j]
                    acts[j] += shares[w, j] * lit / (lit + idle * off[g, t, j])
            scale, row = (scales[t], z[t]) if t < n_tissues else (0.0, z[0])
            left = np.float32(variances[g] / (1 + variances[g] * scale**2))
            start = np.float32(means[g] / (1 + variances[g] * scale**2))
            slope = np.float32(left * scale)
            for j in range(n_variants):
                size = start + slope * row[j]
                moments[0, t, j] += acts[j]
                moments[1, t, j] += acts[j] * size
                moments[2, t, j] += acts[j] * (size * size + left)
    return top + np.log(total), moments, kinds
