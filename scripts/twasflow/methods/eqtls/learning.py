"""Learn what a panel's eQTLs are like from a sample of its genes, by expectation-maximisation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from twasflow.methods.eqtls.finemap import EqtlFit, fine_map_gene
from twasflow.methods.eqtls.places import densities
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.methods.eqtls.shared_noise import noise_correlation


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
    # Its rows' numbers among the panel's tissues.
    tissues: np.ndarray

    def fit(self, prior: EqtlPrior, **options: float) -> EqtlFit:
        places = prior.place_weights(self.positions, self.start, self.stop)
        people, prior = self.reference_people, prior.of_tissues(self.tissues)
        return fine_map_gene(self.z, self.n, self.factor, places, people, prior, **options)


def learn_prior(traits: Sequence[Marginals], start: EqtlPrior, n_tissues: int) -> EqtlPrior:
    """Equation 8 of docs/model.md. Most effects are too faint to see, so plain steps would creep:
    each step's ratio of new to old is squared."""
    prior, usual, pseudo = start, start.n_effects * start.presence, start.pseudo_count
    # The LD's error at a strong eQTL would pass for noise that tissues share.
    quiet = np.argsort([np.nanmax(abs(trait.z)) for trait in traits])[: (len(traits) + 1) // 2]
    for _ in range(start.learning_steps if traits else 0):
        # Learning needs less precision than a gene's own fit does.
        fits = [trait.fit(prior, settled_z=10 * prior.settled_z) for trait in traits]
        counts = np.sum([fit.counts for fit in fits], axis=0)
        now = prior.n_effects * prior.presence
        mean = ((counts.sum() + pseudo * usual) / (len(fits) + pseudo)) ** 2 / now
        n_effects = min(max(start.n_effects, ceil(1.5 * mean)), start.most_effects)
        reaches = _reach_counts(traits, fits, prior)
        residuals = ((traits[at].tissues, fits[at].residual, traits[at].factor) for at in quiet)
        prior = replace(
            prior,
            n_effects=n_effects,
            presence=float(min(mean / n_effects, 1 / 1.5)),
            noise_correlation=noise_correlation(residuals, n_tissues).tolist(),
            size_weights=_moved(prior.size_weights, start.size_weights, counts.sum(axis=1), pseudo),
            activity_weights=_moved(
                prior.activity_weights, start.activity_weights, counts.sum(axis=0), pseudo
            ),
            reach_weights=_moved(prior.reach_weights, start.reach_weights, reaches, pseudo),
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


def _moved(
    now: Sequence[float], start: Sequence[float], counts: np.ndarray, pseudo: float
) -> tuple[float, ...]:
    target = (counts + pseudo * np.array(start)) / (counts.sum() + pseudo)
    moved = target**2 / np.array(now)
    return tuple((moved / moved.sum()).tolist())
