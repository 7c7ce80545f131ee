"""LD score regression, with the signals taken out.

Its intercept is confounding, and its slope is the polygenic background. Numbers in brackets cite
docs/model.md.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.background import Background, BackgroundSums, Peaks
from twasflow.data.locus import Locus
from twasflow.methods.imputation import Completed
from twasflow.methods.linkage import moving_mean, reliability
from twasflow.methods.shadows import shadow_of


def ld_scores(locus: Locus, sums: np.ndarray | None = None) -> np.ndarray:
    """Sums of r squared, by default the variants', less what a reference's sampling adds (10)."""
    scores = locus.ld.scores if sums is None else sums
    if locus.n_reference is not None:
        scores = scores - (len(locus.z) - scores) / max(locus.n_reference - 2, 1)
    return np.maximum(scores, 1).astype(float)


def background_sums(locus: Locus, completed: Completed) -> BackgroundSums:
    columns, scores, used = locus.ld.factor.T, ld_scores(locus), completed.observed
    # Variants in LD repeat each other, so these weights add up to the independent ones.
    weights, window, peak = used / scores, locus.window, CONSTANTS.peak_z**2
    left, misfit, leads = np.where(used, completed.z, 0.0), np.zeros(len(used)), []
    untried, people = used.copy(), locus.n_reference or np.inf
    for _ in range(CONSTANTS.most_signals):
        lead = np.abs(left * untried).argmax()
        if left[lead] ** 2 * untried[lead] < peak:
            break
        r, distances = columns @ columns[lead], window.positions - window.positions[lead]
        # Chance LD would spread the peak over the window, the more so the longer that is.
        r = used * r * reliability(r**2, np.ones(len(r)), distances, people)
        rest, near = left - left[lead] * r, np.abs(distances) < CONSTANTS.background_bases
        # A peak must stand out from the background that its surroundings suggest.
        around = np.average(np.minimum(rest**2, peak / 2), weights=weights * near)
        if left[lead] ** 2 < peak * around:
            untried &= r**2 < CONSTANTS.proxy_r2
            untried[lead] = False
            continue
        # What is left of a peak makes its surroundings count for less.
        misfit += left[lead] ** 2 * moving_mean(r**2, CONSTANTS.ld_neighbours)
        left = rest
        leads.append(lead)
    weights *= window.in_block / (1 + misfit) ** 2
    excess, at = left**2 - 1, np.unique(np.array(leads, int))
    terms = np.array([np.ones(len(used)), scores, scores**2, excess, excess * scores])
    peaks = Peaks(window.variants[at], window.positions[at], completed.z[at])
    tiles = window.positions // CONSTANTS.tile_bases
    own = np.unique(tiles[weights > 0])
    sums = (tiles == own[:, None]) @ (terms * weights).T
    middles = (own + 0.5) * CONSTANTS.tile_bases
    return BackgroundSums(window.block, middles, sums, peaks, window.in_block[at])


def learn_background(sums: Iterable[BackgroundSums]) -> Background:
    ordered = sorted(sums, key=lambda one: one.block)
    blocks = np.array([one.sums.sum(axis=0) for one in ordered if len(one.sums)]).reshape(-1, 5)
    if not len(blocks):
        return Background()
    total = blocks.sum(axis=0)
    intercept, errors = float(_regress(total)[0]), np.full(2, np.nan)
    if len(blocks) > 2:
        # The jackknife over blocks.
        errors = np.sqrt((len(blocks) - 1) * np.var(_regress((total - blocks).T), axis=1))
    count, scores, _, excess, _ = total.tolist()
    scatter = np.sum((blocks[:, 3] - blocks[:, 0] * excess / count) ** 2)
    mean = _believed(excess / count, np.sqrt(scatter + CONSTANTS.one_gene_chi_square**2) / count)
    confounding = min(_believed(intercept, errors[0]), mean)
    slope = (mean - confounding) * count / scores
    peaks = Peaks.joined([one.peaks[one.in_block] for one in ordered])
    tiles = (
        np.concatenate([getattr(one, name) for one in ordered]) for name in ("middles", "sums")
    )
    found = 1 + intercept, float(errors[0]), confounding, slope, float(errors[1])
    return Background(*found, peaks, *tiles)


def _regress(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, scores, squares, excess, products = sums
    # The small term gives a slope of zero where all LD scores are equal.
    slope = (count * products - scores * excess) / (count * squares * (1 + 1e-6) - scores**2)
    return (excess - slope * scores) / count, slope


def _believed(excess: float, error: float) -> float:
    """An estimate, shrunk to zero unless it is clear of its error (12)."""
    doubt = CONSTANTS.clear_errors * error
    return float(excess - doubt**2 / excess) if excess > doubt else 0.0


def _local(genome: Background, positions: np.ndarray) -> np.ndarray | float:
    """The background at each position over the genome's, as far as the data nearby warrant (12)."""
    if genome.confounding + genome.slope <= 0:
        return 1
    tile, width = CONSTANTS.tile_bases, CONSTANTS.background_bases
    knots = np.unique(positions // tile + np.arange(2)[:, None]) * tile
    near = (genome.middles > knots[0] - width) & (genome.middles < knots[-1] + width)
    kernel = np.maximum(1 - ((knots[:, None] - genome.middles[near]) / width) ** 2, 0)
    count, scores, _, excess, _ = (kernel @ genome.sums[near]).T + 1e-12
    mean = genome.confounding + genome.slope * scores / count
    spread = (CONSTANTS.unevenness * mean) ** 2 * count
    ratio = 1 + (excess / count / mean - 1) * spread / (spread + 2 * (1 + mean) ** 2)
    return np.interp(positions, knots, np.maximum(ratio, 0))


def with_background(locus: Locus, genome: Background, own: BackgroundSums) -> Locus:
    """With what the rest of the genome says of this window. `own` is what it said of itself."""
    variance = 1 + (genome.variance(ld_scores(locus)) - 1) * _local(genome, locus.window.positions)
    return replace(locus, background=variance, shadow=shadow_of(locus, own.peaks, genome.peaks))
