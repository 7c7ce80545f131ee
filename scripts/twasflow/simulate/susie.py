"""SuSiE (Wang et al. 2020) on sufficient statistics, for training prediction models."""

import numpy as np

from twasflow.compiled import compiled

EFFECTS = 5
MAX_SWEEPS = 30
TOLERANCE = 1e-2
NEGLIGIBLE = 1e-5
FIRST_PRIOR_VARIANCE = 10.0


@compiled
def susie_mean(ld: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The posterior mean of b in z ~ N(ld b, ld). Each effect's variance is fitted by EM."""
    count = len(z)
    means = np.zeros((EFFECTS, count))
    fitted = np.zeros((EFFECTS, count))
    prior_variance = np.full(EFFECTS, FIRST_PRIOR_VARIANCE)
    residual = z.copy()
    odds = np.empty(count)
    for _ in range(MAX_SWEEPS):
        change = 0.0
        for effect in range(EFFECTS):
            shrink = prior_variance[effect] / (1 + prior_variance[effect])
            top = total = second_moment = 0.0
            for j in range(count):
                residual[j] += fitted[effect, j]
                fitted[effect, j] = 0.0
                top = max(top, 0.5 * shrink * residual[j] ** 2)
            for j in range(count):
                odds[j] = np.exp(0.5 * shrink * residual[j] ** 2 - top)
                total += odds[j]
            # An effect that explains the data no better than none is switched off.
            active = top + np.log(total / count) + 0.5 * np.log(1 - shrink) > 0
            for j in range(count):
                second_moment += odds[j] / total * (shrink + (shrink * residual[j]) ** 2)
                mean = odds[j] / total * shrink * residual[j] if active else 0.0
                change = max(change, abs(mean - means[effect, j]))
                means[effect, j] = mean
            prior_variance[effect] = second_moment
            if active:
                for k in range(count):
                    mean = means[effect, k]
                    if abs(mean) > NEGLIGIBLE:
                        for j in range(count):
                            fitted[effect, j] += ld[k, j] * mean
                for j in range(count):
                    residual[j] -= fitted[effect, j]
        if change < TOLERANCE:
            break
    posterior_mean = np.zeros(count)
    for effect in range(EFFECTS):
        for j in range(count):
            posterior_mean[j] += means[effect, j]
    return posterior_mean
