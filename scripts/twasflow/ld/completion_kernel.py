"""The compiled loop of ld.completion."""

import numpy as np

from twasflow.compiled import compiled


@compiled
def regress_stepwise(
    covariance: np.ndarray,
    with_targets: np.ndarray,
    usable: np.ndarray,
    first: np.ndarray,
    chance: float,
    least_gain: float,
    chosen: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Predict each target, of unit variance, from the few observations that tell most about it.

    `with_targets` is targets by observations. A target starts from its observation `first`, unless
    that is -1. A further one must explain the share `chance` of what is left, and `least_gain`.
    Fills each target's row of `chosen` and `weights`, which start as zeros.
    """
    count, most = len(covariance), chosen.shape[1]
    # The rows of a Cholesky factor, one for each chosen observation.
    factor, steps = np.empty((most, count), np.float32), np.empty(most)
    variances = np.diag(covariance).copy()
    for target in range(len(with_targets)):
        left, open_ = with_targets[target].copy(), variances.copy()
        unexplained, size = 1.0, 0
        while size < most:
            pick = first[target]
            if size or pick < 0:
                pick, best = -1, max(chance * unexplained, least_gain)
                for j in range(count):
                    if left[j] * left[j] > best * open_[j] and usable[j] and open_[j] > 1e-6:
                        pick, best = j, left[j] * left[j] / open_[j]
                if pick < 0:
                    break
            row, spread = factor[size], np.sqrt(open_[pick])
            source = covariance[pick]
            for j in range(count):
                row[j] = source[j]
            for earlier in range(size):
                before, share = factor[earlier], factor[earlier, pick]
                for j in range(count):
                    row[j] -= share * before[j]
            step, inverse = left[pick] / spread, np.float32(1) / spread
            for j in range(count):
                row[j] *= inverse
                left[j] -= step * row[j]
                open_[j] -= row[j] * row[j]
            open_[pick] = 0
            chosen[target, size], steps[size] = pick, step
            unexplained -= step * step
            size += 1
        for place in range(size - 1, -1, -1):
            total = steps[place]
            for later in range(place + 1, size):
                total -= factor[place, chosen[target, later]] * weights[target, later]
            weights[target, place] = total / factor[place, chosen[target, place]]
