"""A cohort's likelihood in one window, as z-scores and LD.

The cohort's stored LD stands in for the trait's own X'WX wherever the two are close. A binary
trait with large effects is linearised again at its fitted predictor.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twasflow.stats.candidates import VARIANCES, Candidates
from twasflow.stats.evidence import Likelihood
from twasflow.stats.ld import Ld, cross_products, filled, from_covariance
from twasflow.stats.probit import NullModel, Outcome, Scorer, fit_null
from twasflow.stats.single_effects import Effect, Engine

# All three are errors in units of z.
_LD_MISFIT = 0.3
_CURVATURE_MISFIT = 0.3
_SETTLED = 0.2
_WEAKEST_SIGNAL = 4.0
_MAX_ROUNDS = 10
_MAX_EFFECTS = 10


@dataclass(frozen=True)
class Linearised:
    z: np.ndarray
    information: np.ndarray
    # None where the cohort's stored LD serves.
    ld: Ld | None
    converged: bool = True


@dataclass(frozen=True)
class CohortWindow:
    ld: Ld
    means: np.ndarray
    sds: np.ndarray
    # Reads the genotypes, in groups of variants. Most windows never need them.
    genotypes: Callable[[], list[np.ndarray]]


class _AnyVariant:
    def __init__(self, count: int) -> None:
        self._log_weights = np.full((count, len(VARIANCES)), -np.log(count * len(VARIANCES) * 10))

    def log_weights(self, others: Sequence[Effect]) -> np.ndarray:
        return self._log_weights

    def expected_log_weight(self, effects: Sequence[Effect]) -> float:
        return sum(float((effect.posterior * self._log_weights).sum()) for effect in effects)


def at_null(
    window: CohortWindow, null: NullModel, z: np.ndarray, information: np.ndarray
) -> Linearised:
    return Linearised(z, information, _own_ld(window, null, z, information))


def _own_ld(
    window: CohortWindow, null: NullModel, z: np.ndarray, information: np.ndarray
) -> Ld | None:
    """The exact diagonal of X'WX shows how far weights, covariates and a subset move the rest."""
    tested = ~np.isnan(z)
    if not tested.any():
        return None
    total_weight = np.square(null.root_weights, dtype=float).sum()
    shift = (information / (total_weight * window.sds**2) - 1)[tested]
    strength = np.abs(z[tested])
    widespread = np.sqrt(np.mean(shift**2)) * strength.max()
    if max(widespread, np.abs(shift * strength).max() / 5) < _LD_MISFIT:
        return None
    covariance = cross_products(window.genotypes(), window.means, null.root_weights, null.basis)
    empty = information <= 0
    covariance[empty] = covariance[:, empty] = 0
    covariance[empty, empty] = 1
    return from_covariance(covariance)


def _sparse_fit(z: np.ndarray, ld: Ld) -> np.ndarray:
    """The posterior mean of the variants' effects, on the scale of z."""
    tested = ~np.isnan(z)
    likelihood = Likelihood(z[tested], ld.factor[:, tested], np.ones(len(ld.factor)))
    candidates = Candidates(likelihood.columns, np.zeros(0, dtype=int), np.zeros(0))
    fit = Engine(likelihood, candidates, _AnyVariant(candidates.count), _MAX_EFFECTS).fit()
    effects = np.zeros(len(z))
    effects[tested] = sum(effect.mean for effect in fit.effects)
    return np.where(np.abs(effects) > 1e-3, effects, 0)


def _predictor(window: CohortWindow, per_allele: np.ndarray) -> np.ndarray:
    parts = window.genotypes()
    predictor = np.full(parts[0].shape[1], -per_allele @ window.means)
    start = 0
    for part in parts:
        used = np.flatnonzero(per_allele[start : start + len(part)])
        values = filled(part[used], window.means[start + used])
        predictor += per_allele[start + used].astype(np.float32) @ values
        start += len(part)
    return predictor


def at_fit(window: CohortWindow, null: NullModel, people: Outcome, first: Linearised) -> Linearised:
    """Linearise a probit likelihood at its fitted predictor until that settles."""
    tested = ~np.isnan(first.z)
    if np.abs(first.z[tested]).max(initial=0) < _WEAKEST_SIGNAL:
        return first
    current, effects = first, _sparse_fit(first.z, first.ld or window.ld)
    strength = np.linalg.norm((first.ld or window.ld).factor @ effects)
    spread = strength / np.linalg.norm(null.root_weights)
    # The log of a person's information changes by about 0.8 |predictor| per unit of predictor.
    if strength * spread * (0.8 * abs(null.coefficients[0]) + spread) < _CURVATURE_MISFIT:
        return first
    parts = window.genotypes()
    means = np.split(window.means, np.cumsum([len(part) for part in parts])[:-1])
    for _ in range(_MAX_ROUNDS):
        per_allele = effects / np.sqrt(np.where(tested, current.information, 1))
        null = fit_null(people, _predictor(window, per_allele)[people.rows], null.coefficients)
        scorer = Scorer(null)
        scores = [scorer.score(part, mean) for part, mean in zip(parts, means, strict=True)]
        information = np.concatenate([part.information for part in scores])
        tested &= information > 0
        root = np.sqrt(np.where(tested, information, np.nan))
        own_ld = _own_ld(window, null, np.where(tested, current.z, np.nan), information)
        factor = (own_ld or window.ld).factor
        fitted = factor @ np.nan_to_num(per_allele * root)
        z = np.concatenate([part.score for part in scores]) / root + fitted @ factor
        current, effects = Linearised(z, information, own_ld), _sparse_fit(z, own_ld or window.ld)
        if np.linalg.norm(factor @ effects - fitted) < _SETTLED:
            return current
    return replace(current, converged=False)
