"""A sum of single effects, fitted by coordinate ascent. mFABIO and the joint model are its priors.

Each effect is nothing, with weight 1, or one candidate, with weight rate times Bayes factor.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from twasflow.stats.candidates import Candidates, Weighed
from twasflow.stats.evidence import Likelihood

TOLERANCE = 1e-3
_NOISE_TOLERANCE = 0.005
_MAX_SWEEPS = 300
# Adding and removing a spare effect can alternate for ever; after this many removals it stays.
_MAX_REMOVALS = 3
CREDIBLE_LEVEL = 0.95


@dataclass(frozen=True)
class Effect:
    weighed: Weighed
    # Over candidates and variances; what it lacks of one is the chance of nothing.
    posterior: np.ndarray
    probability: np.ndarray
    mean: np.ndarray
    # The likelihood's columns times the mean.
    fitted: np.ndarray
    # Its part of the bound, without the prior weight of its choice.
    own_bound: float

    @cached_property
    def presence(self) -> float:
        """The chance of a signal against nothing.

        Where rates are high, an effect too small to see is likelier than nothing in every window.
        Such a one is not counted, or effects would be added without end.
        """
        signal = (self.posterior * self.weighed.evident_share()).sum()
        return float(signal / (signal + max(1 - self.probability.sum(), 0)))


class Prior(Protocol):
    def log_weights(self, others: Sequence[Effect]) -> np.ndarray:
        """By candidate and variance, for one effect given the rest."""

    def expected_log_weight(self, effects: Sequence[Effect]) -> float:
        """The prior's part of the bound."""


@dataclass(frozen=True)
class Fit:
    effects: list[Effect]
    noise: float
    converged: bool
    bound: float


class Engine:
    def __init__(
        self,
        likelihood: Likelihood,
        candidates: Candidates,
        prior: Prior,
        max_effects: int,
        noise_given_signal: Callable[[float], float] = lambda _: 1.0,
    ) -> None:
        """`noise_given_signal` turns b'Rb into the variance of z's noise."""
        self._likelihood = likelihood
        self._candidates = candidates
        self._prior = prior
        self._max_effects = max_effects
        self._noise_given_signal = noise_given_signal
        self._barred = np.zeros(0, dtype=int)

    def variation(self, noise: float, barred: np.ndarray) -> "Engine":
        """With a fixed noise, so that bounds compare, and with some candidates ruled out."""
        varied = copy.copy(self)
        varied._noise_given_signal, varied._barred = lambda _: noise, barred
        return varied

    def update(self, others: Sequence[Effect], noise: float) -> Effect:
        """The best effect given the others."""
        columns, score = self._likelihood.columns, self._likelihood.score
        if others:
            score = score - sum(other.fitted for other in others) @ columns
        weighed = self._candidates.weigh(score, noise)
        log_weights = self._prior.log_weights(others)
        log_odds = weighed.log_bayes + log_weights
        log_odds[self._barred] = -np.inf
        top = max(log_odds.max(), 0.0)
        # The floor keeps out denormal numbers, which are slow.
        log_odds -= top
        posterior = np.exp(np.maximum(log_odds, -60, out=log_odds), out=log_odds)
        total = posterior.sum() + np.exp(-top)
        posterior *= 1 / total
        mean = self._candidates.mean(weighed, posterior)
        own_bound = top + np.log(total) - (posterior * log_weights).sum() - mean @ score / noise
        fitted = columns @ np.where(np.abs(mean) < 1e-20, 0, mean).astype(columns.dtype)
        return Effect(weighed, posterior, posterior.sum(axis=1), mean, fitted, float(own_bound))

    def sweep(self, effects: list[Effect], noise: float) -> float:
        """Update each effect in place, and return the largest change in a probability."""
        change = 0.0
        for index, old in enumerate(effects):
            effects[index] = self.update(effects[:index] + effects[index + 1 :], noise)
            change = max(change, np.abs(effects[index].probability - old.probability).max())
            change = max(change, np.abs(effects[index].fitted - old.fitted).max() / 10)
        return change

    def bound(self, effects: Sequence[Effect], noise: float) -> float:
        """A lower bound on the log of the summed weights of all configurations."""
        fitted = np.array([effect.fitted for effect in effects], dtype=np.float64)
        overlap = (fitted.sum(axis=0) ** 2).sum() - (fitted**2).sum()
        explained = sum(effect.mean @ self._likelihood.score for effect in effects) - overlap / 2
        own = sum(effect.own_bound for effect in effects)
        return float(explained / noise + own + self._prior.expected_log_weight(effects))

    def _noise(self, effects: Sequence[Effect], current: float) -> float:
        fitted = sum(effect.fitted for effect in effects)
        noise = self._noise_given_signal(float(fitted**2 @ self._likelihood.inflation))
        return noise if abs(noise / current - 1) > _NOISE_TOLERANCE else current

    def fit(self, start: Sequence[Effect] = (), tolerance: float = TOLERANCE) -> Fit:
        """Keep exactly one spare effect: one that is more likely nothing than something."""
        noise = self._noise_given_signal(0.0)
        effects = list(start) or [self.update([], noise)]
        removals, converged = 0, False
        for _ in range(_MAX_SWEEPS):
            previous, noise = noise, self._noise(effects, noise)
            if len(effects) < self._max_effects and all(e.presence > 0.5 for e in effects):
                effects.append(self.update(effects, noise))
            settled = len(effects) == 1 and noise == previous and not start
            if not settled and self.sweep(effects, noise) > tolerance:
                continue
            spare = sum(effect.presence <= 0.5 for effect in effects)
            if spare > 1 and removals < _MAX_REMOVALS:
                effects = sorted(effects, key=lambda e: -e.presence)[: len(effects) - spare + 1]
                removals += 1
                self.sweep(effects, noise)
            elif spare or len(effects) == self._max_effects:
                converged = True
                break
        effects.sort(key=lambda effect: (-round(effect.presence, 3), -_size(effect)))
        return Fit(effects, noise, converged, self.bound(effects, noise))


def _size(effect: Effect) -> float:
    return float(effect.fitted @ effect.fitted)


def inclusion(probabilities: np.ndarray) -> np.ndarray:
    """The chance that at least one effect (a row) picks each column."""
    return -np.expm1(np.log1p(-np.minimum(probabilities, 1 - 1e-16)).sum(axis=0))


def credible_set(effect: Effect) -> np.ndarray:
    """A mask of the fewest candidates that hold 95% of the effect; none if it may be nothing."""
    ranked = np.sort(effect.probability)[::-1]
    last = np.searchsorted(np.cumsum(ranked), CREDIBLE_LEVEL)
    if last == len(ranked):
        return np.zeros(len(ranked), dtype=bool)
    # Equal candidates are in or out together.
    return effect.probability >= ranked[last] * (1 - 1e-4)


@dataclass(frozen=True)
class ModelPosterior:
    """One entry per model."""

    pip: np.ndarray
    gene_pip: np.ndarray
    effect: np.ndarray
    # Effects by models: whether the model is in that effect's credible set.
    in_set: np.ndarray


def summarise(fit: Fit, candidates: Candidates, genes: np.ndarray) -> ModelPosterior:
    count = len(genes)
    pairs = np.array([effect.probability[:count] for effect in fit.effects])
    by_gene = np.array([np.bincount(genes, weights=row) for row in pairs])
    means = sum(
        (effect.posterior[:count] * candidates.model_means(effect.weighed, count)).sum(axis=1)
        for effect in fit.effects
    )
    in_set = np.array([credible_set(effect)[:count] for effect in fit.effects])
    return ModelPosterior(
        inclusion(pairs), inclusion(by_gene)[genes], means / pairs.sum(axis=0), in_set
    )
