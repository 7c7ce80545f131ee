"""The compiled loops that weigh one gene against the signals near it."""

import numpy as np

from twasflow.compiled import compiled, decay

# As many as keep the arrays in the processor's cache. It changes no result.
_TISSUES_AT_ONCE = 8


@compiled
def follow_expression(
    entry_effects: np.ndarray,
    scores: np.ndarray,
    ld: np.ndarray,
    chance: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    slopes: np.ndarray,
    sweeps: int,
) -> np.ndarray:
    """The log Bayes factor of "the trait follows this expression": tissues by scores by slopes.

    A slope turns the eQTLs' sizes into effects on the scale of z. The effects are taken to be
    independent given the data, which gives a lower bound that is exact for one effect.
    That is equation 22 of docs/model.md.
    """
    n_tissues, n_entries = chance.shape
    starts = [e for e in range(n_entries) if not e or entry_effects[e] != entry_effects[e - 1]]
    starts.append(n_entries)
    bounds, n_slopes = np.array(starts), len(slopes)
    result = np.zeros((n_tissues, len(scores), n_slopes), np.float32)
    for first in range(0, n_tissues if n_entries else 0, _TISSUES_AT_ONCE):
        count = min(_TISSUES_AT_ONCE, n_tissues - first)
        # A column for each tissue and slope, as the processor is slow to start on short rows.
        means, variances, chances = np.empty((3, n_entries, count * n_slopes), np.float32)
        for e in range(n_entries):
            for t in range(count):
                own, at = slice(t * n_slopes, (t + 1) * n_slopes), (first + t, e)
                m, v, c = mean[at], variance[at], chance[at]
                ms, vs, cs = means[e, own], variances[e, own], chances[e, own]
                for s in range(n_slopes):
                    ms[s], vs[s], cs[s] = slopes[s] * m, slopes[s] * slopes[s] * v, c
        for k in range(len(scores)):
            bound = _lower_bounds(bounds, scores[k], ld, chances, means, variances, sweeps)
            for t in range(count):
                for s in range(n_slopes):
                    result[first + t, k, s] = bound[t * n_slopes + s]
    return result


@compiled
def _lower_bounds(
    bounds: np.ndarray,
    scores: np.ndarray,
    ld: np.ndarray,
    chances: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    sweeps: int,
) -> np.ndarray:
    """One for each column of `means`. Effect l has the entries from bounds[l] on."""
    (n_entries, width), n_effects = means.shape, len(bounds) - 1
    half, one = np.float32(0.5), np.float32(1)
    # log BF = (a x + b) x + c, apart from a factor that goes with the chance.
    a, b, c = np.empty_like(means), np.empty_like(means), np.empty_like(means)
    # Each is an array of its own: loops over parts of one array are not vectorised.
    odds, terms, effects = np.empty_like(means), np.empty_like(means), np.zeros_like(means)
    earlier, later = np.empty_like(means), np.empty_like(means)
    top, total, totals = np.empty(width, np.float32), np.empty(width, np.float32), np.ones(width)
    bound, absent = np.zeros(width, np.float32), np.ones((n_effects, width), np.float32)
    for effect in range(n_effects):
        for e in range(bounds[effect], bounds[effect + 1]):
            own = ld[e, e]
            for s in range(width):
                m, v = means[e, s], variances[e, s]
                shrink = one / (one + v * own)
                a[e, s], b[e, s] = half * v * shrink, m * shrink
                c[e, s] = -half * m * m * own * shrink
            for s in range(width):
                odds[e, s] = chances[e, s] / np.sqrt(one + variances[e, s] * own)
                absent[effect, s] -= chances[e, s]
    n_sweeps = sweeps if n_effects > 1 else 1
    for sweep in range(n_sweeps):
        for effect in range(n_effects):
            first, stop = bounds[effect], bounds[effect + 1]
            for s in range(width):
                top[s] = 0
            _fitted(earlier, first, stop, ld, effects, bounds[0], first)
            _fitted(later, first, stop, ld, effects, stop, n_entries if sweep else stop)
            for e in range(first, stop):
                score = scores[e]
                for s in range(width):
                    x = score - earlier[e, s] - later[e, s]
                    terms[e, s] = (a[e, s] * x + b[e, s]) * x + c[e, s]
                    effects[e, s] = b[e, s] + np.float32(2) * a[e, s] * x
                for s in range(width):
                    top[s] = max(top[s], terms[e, s])
            for s in range(width):
                total[s] = max(absent[effect, s], np.float32(1e-6)) * decay(top[s])
            for e in range(first, stop):
                for s in range(width):
                    terms[e, s] = odds[e, s] * decay(top[s] - terms[e, s])
                    total[s] += terms[e, s]
            for e in range(first, stop):
                for s in range(width):
                    effects[e, s] *= terms[e, s] / total[s]
            if sweep == n_sweeps - 1:
                for s in range(width):
                    bound[s] += top[s]
                    totals[s] *= total[s]
                # Logarithms are slow, and the product of so few cannot underflow.
                if effect % 8 == 7 or effect == n_effects - 1:
                    for s in range(width):
                        bound[s], totals[s] = bound[s] + np.log(totals[s]), 1
                for e in range(first, stop):
                    for s in range(width):
                        bound[s] += effects[e, s] * later[e, s]
    return bound


@compiled
def _fitted(
    sums: np.ndarray,
    low: int,
    high: int,
    ld: np.ndarray,
    effects: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """sums[low:high] = ld[low:high, first:stop] @ effects[first:stop]. BLAS is slower here."""
    rest = stop - (stop - first) % 4
    for e in range(low, high - 1, 2):
        one, two = sums[e], sums[e + 1]
        for s in range(len(one)):
            one[s] = two[s] = 0
        for j in range(first, rest, 4):
            r0, r1, r2, r3 = ld[e, j], ld[e, j + 1], ld[e, j + 2], ld[e, j + 3]
            q0, q1, q2, q3 = ld[e + 1, j], ld[e + 1, j + 1], ld[e + 1, j + 2], ld[e + 1, j + 3]
            for s in range(len(one)):
                x0, x1, x2, x3 = (
                    effects[j, s],
                    effects[j + 1, s],
                    effects[j + 2, s],
                    effects[j + 3, s],
                )
                one[s] += r0 * x0 + r1 * x1 + r2 * x2 + r3 * x3
                two[s] += q0 * x0 + q1 * x1 + q2 * x2 + q3 * x3
        for j in range(rest, stop):
            r0, q0 = ld[e, j], ld[e + 1, j]
            for s in range(len(one)):
                x0 = effects[j, s]
                one[s] += r0 * x0
                two[s] += q0 * x0
    if (high - low) % 2:
        _fitted_row(sums, high - 1, ld, effects, first, stop)


@compiled
def _fitted_row(
    sums: np.ndarray, e: int, ld: np.ndarray, effects: np.ndarray, first: int, stop: int
) -> None:
    for s in range(sums.shape[1]):
        sums[e, s] = 0
    rest = stop - (stop - first) % 4
    for j in range(first, rest, 4):
        r0, r1, r2, r3 = ld[e, j], ld[e, j + 1], ld[e, j + 2], ld[e, j + 3]
        for s in range(sums.shape[1]):
            pair = r0 * effects[j, s] + r1 * effects[j + 1, s]
            sums[e, s] += pair + r2 * effects[j + 2, s] + r3 * effects[j + 3, s]
    for j in range(rest, stop):
        r0 = ld[e, j]
        for s in range(sums.shape[1]):
            sums[e, s] += r0 * effects[j, s]


@compiled
def gather_weights(
    weighted: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    models: np.ndarray,
    n_variants: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The variants that some models of a window weigh, and those models by those variants."""
    places, used, count = np.zeros(n_variants, np.int64), np.empty(n_variants, np.int64), 0
    for model in models:
        for at in range(starts[model], starts[model + 1]):
            places[weighted[at]] = 1
    for variant in range(n_variants):
        if places[variant]:
            places[variant], used[count] = count, variant
            count += 1
    weights = np.zeros((len(models), count))
    for row, model in enumerate(models):
        for at in range(starts[model], starts[model + 1]):
            weights[row, places[weighted[at]]] = values[at]
    return used[:count], weights
