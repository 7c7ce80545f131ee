"""The joint model's priors, learned over the whole genome from each block's sums."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from twasflow.methods.joint.sizes import ACCURACY_WEIGHTS, SIZE_WEIGHTS

# A causal gene's missed eQTLs lie within one of these distances of its weights.
CIS_MARGINS = (20_000, 150_000)
PAIR_RATE = 0.01
VARIANT_RATE = 1e-4
# Unmeasured causal genes per step of the genome, and per measured gene nearby.
REGION_RATES = np.array([0.003, 0.01])
MISSED_RATE = 1.0
_ITERATIONS = 500
# The three classes of regions and variants get only this much of a made-up effect each.
_MADE_UP = 0.5


@dataclass(frozen=True)
class Priors:
    # Effects per model, by tissue and modality, and over all of them.
    tissue_rates: np.ndarray
    pooled_rate: float
    variant_rate: float
    region_rates: np.ndarray
    # Missed eQTLs per causal gene, by margin.
    missed_rates: np.ndarray
    # Weights of the levels of a causal model's accuracy, and of the ladder of sizes.
    accuracies: np.ndarray
    gene_sizes: np.ndarray
    variant_sizes: np.ndarray
    # NaN before the first round.
    ridge: float

    def weights(self) -> np.ndarray:
        """Classes (the tissues, regions, variants, then the margins) by accuracies by sizes."""
        by_size = np.vstack(
            [
                np.outer(self.tissue_rates, self.gene_sizes),
                np.outer(self.region_rates, self.gene_sizes),
                self.variant_rate * self.variant_sizes,
                np.outer(self.missed_rates, np.ones(len(SIZE_WEIGHTS))),
            ]
        )
        return by_size[:, None] * self.accuracies[:, None]


@dataclass(frozen=True)
class Tally:
    """One block's Bayes factors, summed by effect, class, accuracy and size.

    An effect's sums share an arbitrary scale with `nothing`. Windows overlap, so only the
    block's own candidates (`home_sums`, `candidates`) are counted.
    """

    nothing: np.ndarray
    sums: np.ndarray
    home_sums: np.ndarray
    # The sums count evident effects only. The rest are expected at rate times this sum.
    faint: np.ndarray
    candidates: np.ndarray
    # The ridge variance is the ratio of these two, each summed over blocks.
    excess: float = 0.0
    ld_score: float = 0.0


def starting_priors(n_tissues: int) -> Priors:
    sizes = SIZE_WEIGHTS
    missed = np.full(len(CIS_MARGINS), MISSED_RATE)
    rates = np.full(n_tissues, PAIR_RATE)
    shapes = ACCURACY_WEIGHTS, sizes, sizes
    return Priors(rates, PAIR_RATE, VARIANT_RATE, REGION_RATES, missed, *shapes, np.nan)


def empty_tally(n_tissues: int) -> Tally:
    sums = np.zeros((0, *starting_priors(n_tissues).weights().shape))
    return Tally(np.zeros(0), sums, sums, sums.sum(axis=(0, 2)), np.zeros(sums.shape[1]))


def merge(tallies: Sequence[Tally]) -> Tally:
    return Tally(
        nothing=np.concatenate([tally.nothing for tally in tallies]),
        sums=np.concatenate([tally.sums for tally in tallies], dtype=float),
        home_sums=np.concatenate([tally.home_sums for tally in tallies], dtype=float),
        faint=np.sum([tally.faint for tally in tallies], axis=0),
        candidates=np.sum([tally.candidates for tally in tallies], axis=0),
        excess=sum(tally.excess for tally in tallies),
        ld_score=sum(tally.ld_score for tally in tallies),
    )


def _totals(tally: Tally, weights: np.ndarray) -> np.ndarray:
    return tally.nothing + np.tensordot(tally.sums, weights, axes=3)


def effects_by_class(tally: Tally, priors: Priors) -> np.ndarray:
    """Effects by classes: the chance that the effect is one of the block's own candidates."""
    weights = priors.weights()
    return np.einsum("ecas,cas->ec", tally.home_sums, weights) / _totals(tally, weights)[:, None]


def learn(tally: Tally) -> Priors:
    """Expectation-maximisation, with a made-up effect per class at its starting rate."""
    count = len(tally.candidates) - len(REGION_RATES) - 1 - len(CIS_MARGINS)
    priors = starting_priors(count)
    classes = np.cumsum([count, len(REGION_RATES), 1])
    models, steps, variants, exposure = np.split(tally.candidates, classes)
    start = priors.gene_sizes

    def sizes(expected: np.ndarray) -> np.ndarray:
        counts = expected.sum(axis=0) + 2 * start
        return counts / counts.sum()

    for _ in range(_ITERATIONS):
        weights = priors.weights()
        evident = np.tensordot(1 / _totals(tally, weights), tally.home_sums, axes=1)
        expected = weights * (evident + tally.faint[:, None])
        genes, unmeasured, direct, missed = np.split(expected.sum(axis=1), classes)
        accuracies = expected[:count].sum(axis=(0, 2)) + 2 * ACCURACY_WEIGHTS
        pooled = float((genes.sum() + 1) / (models.sum() + 1 / PAIR_RATE))
        priors = Priors(
            tissue_rates=(genes.sum(axis=1) + 1) / (models + 1 / pooled),
            pooled_rate=pooled,
            variant_rate=float(
                (direct.sum() + _MADE_UP) / (variants.sum() + _MADE_UP / VARIANT_RATE)
            ),
            region_rates=(unmeasured.sum(axis=1) + _MADE_UP) / (steps + _MADE_UP / REGION_RATES),
            missed_rates=(missed.sum(axis=1) + 1) / (exposure + 1 / MISSED_RATE),
            accuracies=accuracies / accuracies.sum(),
            gene_sizes=sizes(np.vstack([genes, unmeasured])),
            variant_sizes=sizes(direct),
            ridge=priors.ridge,
        )
        if np.allclose(priors.weights(), weights, rtol=1e-6, atol=0):
            break
    return replace(priors, ridge=max(tally.excess / tally.ld_score, 0) if tally.ld_score else 0.0)
