"""Learn what a panel's eQTLs are like from a sample of its genes, by expectation-maximisation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from twasflow.methods.eqtls.finemap import EqtlFit, fine_map_gene
from twasflow.methods.eqtls.places import densities
from twasflow.methods.eqtls.prior import EqtlPrior

_STEPS = 12
# Plain steps creep, as most effects are too faint to see.
_STRIDE = 2.0
# The starting values are worth this many effects, and this many genes.
_WORTH = 30
# Learning needs no more precision than this.
_SETTLED_Z = 0.3
_MOST_EFFECTS, _MOST_PRESENCE = 10, 0.85


@dataclass(frozen=True)
class Marginals:
    """One molecular trait. The first four fields are as for `fine_map_gene`."""

    z: np.ndarray
    n: np.ndarray
    factor: np.ndarray
    reference_people: float | np.ndarray
    positions: np.ndarray
    # As for `EqtlPrior.place_weights`.
    start: float
    stop: float

    def fit(self, prior: EqtlPrior, **options: float) -> EqtlFit:
        places = prior.place_weights(self.positions, self.start, self.stop)
        people = self.reference_people
        return fine_map_gene(self.z, self.n, self.factor, places, people, prior, **options)


def learn_prior(traits: Sequence[Marginals], start: EqtlPrior) -> EqtlPrior:
    prior = start
    for _ in range(_STEPS if traits else 0):
        fits = [trait.fit(prior, settled_z=_SETTLED_Z) for trait in traits]
        counts = np.sum([fit.counts for fit in fits], axis=0)
        usual = start.n_effects * start.presence
        now = prior.n_effects * prior.presence
        mean = now * ((counts.sum() + _WORTH * usual) / (len(fits) + _WORTH) / now) ** _STRIDE
        n_effects = min(max(start.n_effects, ceil(1.5 * mean)), _MOST_EFFECTS)
        reaches = _reach_counts(traits, fits, prior)
        prior = replace(
            prior,
            n_effects=n_effects,
            presence=float(min(mean / n_effects, _MOST_PRESENCE)),
            size_weights=_moved(prior.size_weights, start.size_weights, counts.sum(axis=1)),
            activity_weights=_moved(
                prior.activity_weights, start.activity_weights, counts.sum(axis=0)
            ),
            reach_weights=_moved(prior.reach_weights, start.reach_weights, reaches),
        )
    return prior


def _reach_counts(
    traits: Sequence[Marginals], fits: Sequence[EqtlFit], prior: EqtlPrior
) -> np.ndarray:
    """The effects of each reach. Those that would lie beyond the tested variants are made up."""
    found, expected = np.full((2, len(prior.reaches)), 1e-9)
    for trait, fit in zip(traits, fits, strict=True):
        if not np.isnan(trait.start):
            parts = densities(trait.positions, trait.start, trait.stop, *prior.distances)
            found += parts / parts.sum(axis=0) @ fit.pip
            expected += parts.sum(axis=1) / parts.sum() * fit.pip.sum()
    counts = np.array(prior.reach_weights) * found / expected
    return counts / counts.sum() * found.sum()


def _moved(now: Sequence[float], start: Sequence[float], counts: np.ndarray) -> tuple[float, ...]:
    target = (counts + _WORTH * np.array(start)) / (counts.sum() + _WORTH)
    moved = np.array(now) * (target / np.array(now)) ** _STRIDE
    return tuple((moved / moved.sum()).tolist())
