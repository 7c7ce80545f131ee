"""Learn the priors from the whole genome, by expectation-maximisation.

Each rate is its starting value, times a scale that all share, times a ratio of its own. The scale
follows the trait's power freely. The ratios, which decide between genes and variants, move only as
far as the data can tell the two apart.
"""

import numpy as np

from twasflow.methods.joint import records
from twasflow.methods.joint.genome import Genome, Shares
from twasflow.methods.joint.priors import START, Rates

# A fixed number, so that the result varies smoothly with the data.
_STEPS = 50
# Plain steps creep where many effects are too faint to see.
_STRIDE = 1.5
_MOST_ODDS = 1.0


def learn_rates(genome: Genome, start: Rates) -> Rates:
    rates = start
    for _ in range(_STEPS):
        rates = _step(genome, genome.shares(rates), rates, start)
    return rates


def _step(genome: Genome, shares: Shares, rates: Rates, start: Rates) -> Rates:
    found = shares.states * genome.counted
    # What each state's count would be with no data.
    total_odds = 1 + np.bincount(genome.gene, shares.state_odds)
    expected = genome.counted * shares.state_odds / total_odds[genome.gene]

    # The tissues, then NO_MODEL and ELSEWHERE.
    now, first = (np.append(r.tissues, [r.no_model, r.elsewhere]) for r in (rates, start))
    counts, exposure = (
        np.bincount(genome.tissue % len(now), values, len(now)) for values in (found, expected)
    )
    exposure = exposure * first / now
    measured = np.arange(len(now)) != len(now) + records.NO_MODEL
    pattern = _tissue_pattern(counts[measured], exposure[measured], (now / first)[measured])

    alone = shares.alone[genome.signal_home].sum(axis=0)
    variant_exposure = (genome.exposure * rates.variant_sizes).sum(axis=1) * start.variant_rates
    multiples = _multiples(
        np.array([counts[measured].sum(), counts[records.NO_MODEL], *alone.sum(axis=1)]),
        np.array([exposure[measured] @ pattern, exposure[records.NO_MODEL], *variant_exposure]),
    )
    odds = first * multiples[1]
    odds[measured] = first[measured] * multiples[0] * pattern
    odds = np.minimum(_stride(odds, now), _MOST_ODDS)

    other = genome.noncoding
    unit = START.noncoding / rates.noncoding
    noncoding = _ratio(found[other].sum(), expected[other].sum() * unit, START.type_count)
    row_counted = (genome.counted & (genome.tissue != records.NO_MODEL))[genome.row_state]
    by_size = (shares.row_factors * row_counted) @ genome.bayes * rates.gene_sizes
    gene_sizes = _normalised(by_size + START.size_count * start.gene_sizes)
    return Rates(
        tissues=odds[: records.NO_MODEL],
        elsewhere=float(odds[records.ELSEWHERE]),
        no_model=float(odds[records.NO_MODEL]),
        noncoding=float(START.noncoding * noncoding),
        as_given=_as_given(genome, found),
        further=_further(genome, shares),
        gene_sizes=_normalised(_stride(gene_sizes, rates.gene_sizes)),
        variant_rates=_stride(multiples[2:] * start.variant_rates, rates.variant_rates),
        variant_sizes=_variant_sizes(alone, genome.exposure, rates, start),
    )


def _stride(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    return old * (new / old) ** _STRIDE


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


def _ratio(found: np.ndarray, expected: np.ndarray, worth: np.ndarray | float) -> np.ndarray:
    """Of a Poisson rate to its expectation, with a gamma prior of mean one."""
    return (found + worth) / (expected + worth)


def _multiples(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The shared scale times each class's ratio. `expected` is at the starting rates."""
    log_scale, precision = 0.0, START.log_scale_sd**-2
    worth = np.array(START.ratio_counts)
    # Newton's method on a concave function, with the ratios integrated out.
    for _ in range(50):
        scaled = np.exp(log_scale) * expected
        fitted = scaled * _ratio(counts, scaled, worth)
        slope = (counts - fitted).sum() - precision * log_scale
        log_scale += np.clip(slope / ((fitted * worth / (scaled + worth)).sum() + precision), -1, 1)
    return np.exp(log_scale) * _ratio(counts, np.exp(log_scale) * expected, worth)


def _tissue_pattern(counts: np.ndarray, exposure: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Each tissue's rate, and last that of the others, relative to their common level."""
    each = max(START.least_tissue_count, START.tissue_count / (len(counts) - 1))
    worth = np.append(np.full(len(counts) - 1, each), START.tissue_count)
    pattern = _ratio(counts, exposure * np.average(now, weights=worth), worth)
    return pattern / np.average(pattern, weights=worth)


def _as_given(genome: Genome, found: np.ndarray) -> float:
    exact, chance = genome.source == records.AS_GIVEN, genome.as_given_share(1.0)
    weighted = genome.source != records.FROM_Z
    right = _ratio(found[exact].sum(), found @ chance, 1.0)
    wrong = _ratio(found[weighted & ~exact].sum(), found[weighted] @ (1 - chance[weighted]), 0.2)
    return float(right / wrong)


def _further(genome: Genome, shares: Shares) -> float:
    home = genome.signal_home
    expected = START.further * shares.claimed[home] @ genome.further_exposure[home]
    return float(START.further * _ratio(shares.further[home].sum(), expected, START.further_count))


def _variant_sizes(
    found: np.ndarray, exposure: np.ndarray, rates: Rates, start: Rates
) -> np.ndarray:
    """Each class's sizes lean on those of all classes. Unseen effects count as expected."""
    unseen = exposure.max(axis=1, keepdims=True) - exposure
    counts = found + unseen * rates.variant_rates[:, None] * rates.variant_sizes
    pooled = _normalised(counts.sum(axis=0) + START.size_count * start.variant_sizes[0])
    return _normalised(counts + START.size_count * pooled)
