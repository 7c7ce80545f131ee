"""The compiled loops that weigh one gene against the signals near it."""

import numpy as np

from twasflow.compiled import compiled, decay

_SWEEPS = 3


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
    n_effects, width = len(starts), len(slopes)
    half, one = np.float32(0.5), np.float32(1)
    result = np.zeros((n_tissues, len(scores), width), np.float32)
    # log BF = (a x + b) x + c, apart from a factor that goes with the chance.
    a, b, c, odds, effects, seen, terms = np.empty((7, n_entries, width), np.float32)
    earlier = np.empty((n_entries, width), np.float32)
    top, total, largest = np.empty((3, width), np.float32)
    felt = np.zeros(n_entries, np.bool_)
    for t in range(n_tissues):
        for k in range(len(scores)):
            ld = usual_ld if k < len(scores) - 1 else last_ld
            for e in range(n_entries):
                for s in range(width):
                    m, v = slopes[s] * mean[t, e], slopes[s] * slopes[s] * variance[t, e]
                    shrink = one / (one + v * ld[e, e])
                    a[e, s], b[e, s] = half * v * shrink, m * shrink
                    c[e, s] = -half * m * m * ld[e, e] * shrink
                    odds[e, s] = chance[t, e] * np.sqrt(shrink)
            felt[:] = False
            bound = result[t, k]
            for _ in range(_SWEEPS if n_effects > 1 else 1):
                bound[:] = 0
                for effect in range(n_effects):
                    first = starts[effect]
                    stop = starts[effect + 1] if effect < n_effects - 1 else n_entries
                    absent = np.float32(max(1 - chance[t, first:stop].sum(), 1e-6))
                    top[:] = 0
                    for e in range(first, stop):
                        earlier[e] = scores[k, e]
                        for other in range(first):
                            if felt[other]:
                                r = ld[e, other]
                                for s in range(width):
                                    earlier[e, s] -= r * effects[other, s]
                        for s in range(width):
                            seen[e, s] = earlier[e, s]
                        for other in range(stop, n_entries):
                            if felt[other]:
                                r = ld[e, other]
                                for s in range(width):
                                    seen[e, s] -= r * effects[other, s]
                        for s in range(width):
                            terms[e, s] = (a[e, s] * seen[e, s] + b[e, s]) * seen[e, s] + c[e, s]
                            top[s] = max(top[s], terms[e, s])
                    for s in range(width):
                        total[s] = absent * decay(top[s])
                    for e in range(first, stop):
                        for s in range(width):
                            terms[e, s] = odds[e, s] * decay(top[s] - terms[e, s])
                            total[s] += terms[e, s]
                    for s in range(width):
                        bound[s] += top[s] + np.log(total[s])
                    for e in range(first, stop):
                        for s in range(width):
                            size = b[e, s] + np.float32(2) * a[e, s] * seen[e, s]
                            effects[e, s] = terms[e, s] / total[s] * size
                            bound[s] += effects[e, s] * (earlier[e, s] - seen[e, s])
                            largest[s] = effects[e, s] * effects[e, s]
                        felt[e] = largest.sum() > 1e-4
    return result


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
