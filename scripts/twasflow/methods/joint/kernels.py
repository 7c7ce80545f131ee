"""The compiled loops that weigh one gene against the signals near it."""

import numpy as np

from twasflow.compiled import compiled, decay

_SWEEPS, _TISSUES_AT_ONCE = 3, 4


@compiled
def follow_expression(
    entry_effects: np.ndarray,
    scores: np.ndarray,
    usual_ld: np.ndarray,
    last_ld: np.ndarray,
    chance: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    slopes: np.ndarray,
) -> np.ndarray:
    """The log Bayes factor of "the trait follows this expression": tissues by scores by slopes.

    A slope turns the eQTLs' sizes into effects on the scale of z. The effects are taken to be
    independent given the data, which gives a lower bound that is exact for one effect. The last row
    of scores has its own LD.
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
                m, v, own = mean[first + t, e], variance[first + t, e], t * n_slopes
                for s in range(n_slopes):
                    means[e, own + s], variances[e, own + s] = slopes[s] * m, slopes[s] ** 2 * v
                chances[e, own : own + n_slopes] = chance[first + t, e]
        for k in range(len(scores)):
            ld = usual_ld if k < len(scores) - 1 else last_ld
            bound = _lower_bounds(bounds, scores[k], ld, chances, means, variances)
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
) -> np.ndarray:
    """One for each column of the last three. Effect l has the entries from bounds[l] on."""
    (n_entries, width), n_effects = means.shape, len(bounds) - 1
    half, one = np.float32(0.5), np.float32(1)
    # log BF = (a x + b) x + c, apart from a factor that goes with the chance.
    a, b, c = np.empty_like(means), np.empty_like(means), np.empty_like(means)
    # Each is an array of its own: loops over parts of one array are not vectorised.
    odds, terms, effects = np.empty_like(means), np.empty_like(means), np.zeros_like(means)
    earlier, later = np.empty_like(means), np.empty_like(means)
    top, total = np.empty(width, np.float32), np.empty(width, np.float32)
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
    n_sweeps = _SWEEPS if n_effects > 1 else 1
    for sweep in range(n_sweeps):
        for effect in range(n_effects):
            first, stop = bounds[effect], bounds[effect + 1]
            top[:] = 0
            for e in range(first, stop):
                score = scores[e]
                _fitted(earlier, e, ld, effects, 0, first)
                _fitted(later, e, ld, effects, stop, n_entries if sweep else stop)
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
                    bound[s] += top[s] + np.log(total[s])
                for e in range(first, stop):
                    for s in range(width):
                        bound[s] += effects[e, s] * later[e, s]
    return bound


@compiled
def _fitted(
    sums: np.ndarray, e: int, ld: np.ndarray, effects: np.ndarray, first: int, stop: int
) -> None:
    """sums[e] = ld[e, first:stop] @ effects[first:stop], which is too small for BLAS to pay."""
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
def claim_table(
    listed: np.ndarray,
    nothing: np.ndarray,
    slopes: np.ndarray,
    n_bins: int,
    faint_count: np.ndarray,
    faint_size: np.ndarray,
    log_sizes: np.ndarray,
    faint_residual: np.ndarray,
    faint_signals: np.ndarray,
    uncontested: float,
) -> np.ndarray:
    """The weight of each set of claimed signals: tissues by sets by bins and two moments.

    `listed` has the log weights of the placed eQTLs, for the sets of the first few signals. Faint
    eQTLs may claim any signal: their Bayes factors there, and in the residual, are given for each
    of `log_sizes`. Sets are bit masks.
    """
    n_tissues, n_listed, width = listed.shape
    n_sets, per_bin = 1 << len(faint_signals), width // 2 // n_bins
    table = np.zeros((n_tissues, n_sets, n_bins + 2))
    weights = np.empty(n_sets)
    step = log_sizes[1] - log_sizes[0]
    for t in range(n_tissues):
        count = faint_count[t]
        for s in range(width):
            place = (np.log(abs(slopes[s]) * faint_size[t] + 1e-30) - log_sizes[0]) / step
            place = min(max(place, 0.0), len(log_sizes) - 1.000001)
            low = int(place)
            up = place - low
            left = (1 - up) * faint_residual[low] + up * faint_residual[low + 1]
            # Two effects at most, or the evidence of one faint peak would count again and again.
            gain = count * (left - 1)
            unseen = np.exp(gain) if gain < 0 else 1 + gain + gain**2 / 2
            weights[:] = 0
            for claimed in range(n_listed):
                weights[claimed] = unseen * np.exp(min(listed[t, claimed, s], 60.0))
            for k in range(len(faint_signals)):
                # A signal that is left to nothing is counted there, and not as a claim as well.
                for claimed in range(n_listed):
                    if claimed >> k & 1:
                        weights[claimed] -= nothing[k] * weights[claimed ^ 1 << k]
            for claimed in range(n_listed):
                weights[claimed] = max(weights[claimed], 0.0)
            for k in range(len(faint_signals)):
                claim = count * ((1 - up) * faint_signals[k, low] + up * faint_signals[k, low + 1])
                for claimed in range(n_sets):
                    if claimed >> k & 1:
                        weights[claimed] += claim * weights[claimed ^ 1 << k]
            for claimed in range(n_sets):
                weight = weights[claimed] / (2 * per_bin)
                table[t, claimed, s % (width // 2) // per_bin] += weight
                table[t, claimed, n_bins] += weight * slopes[s]
                table[t, claimed, n_bins + 1] += weight * slopes[s] ** 2
        for claimed in range(n_sets):
            table[t, claimed, n_bins:] /= table[t, claimed, :n_bins].sum() + 1e-300
        for b in range(n_bins):
            if table[t, 0, b] > 1:
                table[t, 0, b] = 1 + uncontested * (table[t, 0, b] - 1)
    return table.astype(np.float32)
