"""A sum of single effects, fitted by coordinate ascent. mFABIO is one of its priors.

Each effect is nothing, with weight 1, or one candidate, with weight rate times Bayes factor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from twasflow.methods.candidates import Candidates, Weighed
from twasflow.methods.evidence import Likelihood
from twasflow.methods.posterior import ModelPosterior, credible_set, inclusion

_TOLERANCE = 1e-3
_MAX_SWEEPS = 300
# Adding and removing a spare effect can alternate for ever; after this many removals it stays.
_MAX_REMOVALS = 3


@dataclass(frozen=True)
class Effect:
    weighed: Weighed
    # Over candidates and variances; what it lacks of one is the probability of nothing.
    posterior: np.ndarray
    probability: np.ndarray
    mean: np.ndarray
    # The likelihood's columns times the mean.
    fitted: np.ndarray
    # Its part of the bound, without the prior weight of its choice.
    own_bound: float

    @cached_property
    def presence(self) -> float:
        """The probability of a signal against nothing.

        Where rates are high, an effect too small to see is likelier than nothing in every window.
        Such a one is not counted, or effects would be added without end.
        """
        signal = (self.posterior * self.weighed.evident_share()).sum()
        return float(signal / (signal + max(1 - self.probability.sum(), 0)))


class Prior(Protocol):
    def log_weights(self, others: Sequence[Effect]) -> np.ndarray:
        """By candidate and variance, for one effect given the rest."""


@dataclass(frozen=True)
class Fit:
    effects: list[Effect]
    converged: bool
    bound: float


class Engine:
    def __init__(self, likelihood: Likelihood, prior: Prior) -> None:
        self._likelihood, self._prior = likelihood, prior
        self._candidates = Candidates(likelihood.columns)

    def update(self, others: Sequence[Effect]) -> Effect:
        """The best effect given the others."""
        columns, score = self._likelihood.columns, self._likelihood.score
        if others:
            score = score - sum(other.fitted for other in others) @ columns
        weighed = self._candidates.weigh(score)
        log_weights = self._prior.log_weights(others)
        log_odds = weighed.log_bayes + log_weights
        top = max(log_odds.max(), 0.0)
        # The floor keeps out denormal numbers, which are slow.
        log_odds -= top
        posterior = np.exp(np.maximum(log_odds, -60, out=log_odds), out=log_odds)
        total = posterior.sum() + np.exp(-top)
        posterior *= 1 / total
        mean = (posterior * weighed.own_mean).sum(axis=1)
        own_bound = top + np.log(total) - (posterior * log_weights).sum() - mean @ score
        fitted = columns @ np.where(np.abs(mean) < 1e-20, 0, mean).astype(columns.dtype)
        return Effect(weighed, posterior, posterior.sum(axis=1), mean, fitted, float(own_bound))

    def sweep(self, effects: list[Effect]) -> float:
        """Update each effect in place, and return the largest change in a probability."""
        change = 0.0
        for index, old in enumerate(effects):
            effects[index] = self.update(effects[:index] + effects[index + 1 :])
            change = max(change, np.abs(effects[index].probability - old.probability).max())
            change = max(change, np.abs(effects[index].fitted - old.fitted).max() / 10)
        return change

    def bound(self, effects: Sequence[Effect]) -> float:
        """With the expected log prior, it bounds the log weight of all configurations."""
        fitted = np.array([effect.fitted for effect in effects], dtype=np.float64)
        overlap = (fitted.sum(axis=0) ** 2).sum() - (fitted**2).sum()
        explained = sum(effect.mean @ self._likelihood.score for effect in effects) - overlap / 2
        own = sum(effect.own_bound for effect in effects)
        return float(explained + own)

    def fit(self, max_effects: int) -> list[Effect]:
        """Keep exactly one spare effect: one that is more likely nothing than something."""
        effects, removals = [self.update([])], 0
        for _ in range(_MAX_SWEEPS):
            if len(effects) < max_effects and all(e.presence > 0.5 for e in effects):
                effects.append(self.update(effects))
            if len(effects) > 1 and self.sweep(effects) > _TOLERANCE:
                continue
            spare = sum(effect.presence <= 0.5 for effect in effects)
            if spare > 1 and removals < _MAX_REMOVALS:
                effects = sorted(effects, key=lambda e: -e.presence)[: len(effects) - spare + 1]
                removals += 1
                self.sweep(effects)
            elif spare or len(effects) == max_effects:
                break
        return effects


def summarise(fit: Fit, genes: np.ndarray) -> ModelPosterior:
    count = len(genes)
    pairs = np.array([effect.probability[:count] for effect in fit.effects])
    by_gene = np.array([np.bincount(genes, weights=row) for row in pairs])
    means = sum(
        (effect.posterior[:count] * effect.weighed.own_mean[:count]).sum(axis=1)
        for effect in fit.effects
    )
    in_set = np.array([credible_set(effect.probability)[:count] for effect in fit.effects])
    return ModelPosterior(
        inclusion(pairs), inclusion(by_gene)[genes], means / pairs.sum(axis=0), in_set
    )
