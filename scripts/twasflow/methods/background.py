"""LD score regression, with the signals taken out.

Its intercept is confounding, and its slope is the polygenic background.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from twasflow.data.background import Background, BackgroundSums
from twasflow.data.locus import Locus
from twasflow.methods.imputation import Completed

# Peaks are taken out first: at most this many a window, and those over this many deviations.
_MAX_PEAKS, _PEAK = 8, 4.0
# What is left of a peak makes its surroundings, this many variants wide, count for less.
_NEIGHBOURS = 101
# In judging a peak, no other variant counts for a larger chi-square than this.
_CAP = 9
# Polygenicity differs between windows by about this share of its mean.
_UNEVENNESS = 0.5
# An excess counts only where it is this many standard errors, and in full only far beyond.
_DOUBT = 2.0
# One causal gene with several faint eQTLs adds this chi-square, which is no background.
_ONE_GENE = 50


def ld_scores(locus: Locus) -> np.ndarray:
    """Each variant's sum of r squared, less what the sampling of a reference adds to it."""
    scores = locus.ld.scores
    if locus.n_reference is not None:
        scores = scores - (len(scores) - scores) / max(locus.n_reference - 2, 1)
    return np.maximum(scores, 1).astype(float)


def background_sums(locus: Locus, completed: Completed) -> BackgroundSums:
    columns, scores, used = locus.ld.factor.T, ld_scores(locus), completed.observed
    # Variants in LD repeat each other, so these weights add up to the independent ones.
    weights = used / scores
    left, misfit = np.where(used, completed.z, 0.0), np.zeros(len(used))
    for _ in range(_MAX_PEAKS):
        lead = np.abs(left).argmax()
        if abs(left[lead]) < _PEAK:
            break
        r = used * (columns @ columns[lead])
        rest = left - left[lead] * r
        if left[lead] ** 2 < _PEAK**2 * np.average(np.minimum(rest**2, _CAP), weights=weights):
            break
        misfit += left[lead] ** 2 * moving_mean(r**2, _NEIGHBOURS)
        left = rest
    weights /= (1 + misfit) ** 2
    excess = left**2 - 1
    terms = np.array([np.ones(len(used)), scores, scores**2, excess, excess * scores])
    window = locus.window
    return BackgroundSums(window.block, terms @ (weights * window.in_block), terms @ weights)


def moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Over an odd `width` of neighbours, with zeros beyond the ends."""
    sums = np.zeros(len(values) + width)
    sums[width // 2 + 1 :][: len(values)] = values
    sums = sums.cumsum()
    return (sums[width:] - sums[:-width]) / width


def learn_background(sums: Iterable[BackgroundSums]) -> Background:
    ordered = sorted(sums, key=lambda one: one.block)
    blocks = np.array([one.own for one in ordered if one.own[0] > 0]).reshape(-1, 5)
    if not len(blocks):
        return Background()
    total = blocks.sum(axis=0)
    intercept, errors = float(_regress(total)[0]), np.full(2, np.nan)
    if len(blocks) > 2:
        # The jackknife over blocks.
        errors = np.sqrt((len(blocks) - 1) * np.var(_regress((total - blocks).T), axis=1))
    count, scores, _, excess, _ = total.tolist()
    scatter = np.sum((blocks[:, 3] - blocks[:, 0] * excess / count) ** 2)
    mean = _believed(excess / count, np.sqrt(scatter + _ONE_GENE**2) / count)
    confounding = min(_believed(intercept, errors[0]), mean)
    slope = (mean - confounding) * count / scores
    return Background(1 + intercept, float(errors[0]), confounding, slope, float(errors[1]))


def _regress(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, scores, squares, excess, products = sums
    # The small term gives a slope of zero where all LD scores are equal.
    slope = (count * products - scores * excess) / (count * squares * (1 + 1e-6) - scores**2)
    return (excess - slope * scores) / count, slope


def _believed(excess: float, error: float) -> float:
    return float(excess - (_DOUBT * error) ** 2 / excess) if excess > _DOUBT * error else 0.0


def with_background(locus: Locus, genome: Background, sums: BackgroundSums) -> Locus:
    """The genome's background, moved towards this window's as far as its data warrant."""
    count, scores, _, excess, _ = sums.window
    if count <= 0 or genome.confounding + genome.slope <= 0:
        return locus
    mean = genome.confounding + genome.slope * scores / count
    spread = (_UNEVENNESS * mean) ** 2 * count
    ratio = 1 + (excess / count / mean - 1) * spread / (spread + 2 * (1 + mean) ** 2)
    added = (genome.confounding + genome.slope * ld_scores(locus)) * max(ratio, 0)
    return replace(locus, background=1 + added)
