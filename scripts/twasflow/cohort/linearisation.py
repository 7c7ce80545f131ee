"""A cohort's likelihood in one window, as z-scores and LD.

The cohort's stored LD stands in for the trait's own X'WX wherever the two are close. A binary
trait with large effects is linearised again at its fitted predictor.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twasflow.cohort import tilt
from twasflow.cohort.probit import NullModel, Outcome, Scorer, fit_null, probit_log_likelihood
from twasflow.ld.factor import Ld, cross_products, filled, from_covariance, people_chunks
from twasflow.ld.genotypes import WindowGenotypes
from twasflow.methods.candidates import VARIANCE_WEIGHTS
from twasflow.methods.evidence import Likelihood
from twasflow.methods.single_effects import Effect, Engine

# Where each shortcut ends. benchmarks/cohort_shortcuts.py measures what they cost in PIP.
# The stored LD's misfit times the strength of the signal: for the single effects, for FOCUS, and
# for finding the predictor.
_EFFECTS_MISFIT, _FOCUS_MISFIT, _SEARCH_MISFIT = 0.02, 0.04, 0.6
# Rival explanations of a signal lie at most about this far apart, on the scale of z.
_RIVALS = 5.0
# The misfit alone, for TWAS: of a typical variant, and of any that has enough carriers to tell.
_TYPICAL_MISFIT, _WORST_MISFIT, _ENOUGH_CARRIERS = 0.04, 0.3, 100
# The change in a person's log information, times the distance over which it is ignored.
_CURVATURE_MISFIT = 0.012
# Below this many people the limits shrink in proportion, as exact sums cost ever less.
_LARGE_COHORT = 20_000
_SETTLED = 0.05
_MAX_ROUNDS = 20
_ROUGH_ROUNDS, _UNDAMPED_ROUNDS = 2, 5
# Changes in any one person's predictor.
_SAFE_STEP, _LONGEST_STEP = 0.7, 5.0
_MAX_EFFECTS = 10
# The prior number of effects in a window, among its models and again among its variants.
_RATE = 0.1
# On the scale of z.
_NEGLIGIBLE_EFFECT = 0.003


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
    # Variants by models, on standardised genotypes.
    weights: np.ndarray
    # In groups of variants, read only if iterated over. Most windows never need them.
    genotypes: WindowGenotypes

    def groups(self) -> Iterator[tuple[slice, np.ndarray]]:
        start = 0
        for part in self.genotypes:
            yield slice(start, start + len(part)), part
            start += len(part)


def linearise(
    window: CohortWindow, null: NullModel, people: Outcome, scores: Linearised, leniency: float = 1
) -> tuple[Linearised, Linearised]:
    """The likelihood at the null model and at the fitted effects. No `leniency`, no shortcuts."""
    if np.isnan(scores.z).all():
        return scores, scores
    leniency *= min(1, people.n_people / _LARGE_COHORT)
    first, fit = scores, _sparse_fit(window, scores)
    again = people.binary and _bend(null, fit) * fit.strength >= _CURVATURE_MISFIT * leniency
    typical, worst = _misfit(window, null, scores)
    allowed = _FOCUS_MISFIT if again else _EFFECTS_MISFIT
    excess = max(typical * fit.reach / allowed, typical / _TYPICAL_MISFIT, worst / _WORST_MISFIT)
    if excess >= leniency:
        first = replace(scores, ld=_own_ld(window, null, scores.information))
        fit = _sparse_fit(window, first)
    elif typical * fit.strength >= allowed * leniency:
        first = _anchored(window, null, scores, fit)
    return first, _at_fit(window, null, people, first, fit, leniency) if again else first


@dataclass(frozen=True)
class _Fit:
    per_allele: np.ndarray
    # The length of the fitted effects, on the scale of z.
    strength: float

    @property
    def reach(self) -> float:
        return min(self.strength, _RIVALS)


class _AnyCandidate:
    def __init__(self, n_models: int, n_variants: int) -> None:
        counts = np.repeat([n_models, n_variants], [n_models, n_variants])
        self._log_weights = np.log(_RATE * np.outer(1 / counts, VARIANCE_WEIGHTS))

    def log_weights(self, others: Sequence[Effect]) -> np.ndarray:
        return self._log_weights


def _sparse_fit(window: CohortWindow, scores: Linearised) -> _Fit:
    """The posterior mean of a few effects, each of a model or of a variant."""
    tested = np.flatnonzero(~np.isnan(scores.z))
    factor = (scores.ld or window.ld).factor.take(tested, axis=1)
    root, z = np.sqrt(scores.information[tested]), scores.z[tested]
    weights = window.weights[tested] * (root / window.sds[tested])[:, None]
    models = factor @ weights.astype(factor.dtype)
    lengths = np.linalg.norm(models, axis=0)
    varying = lengths > 1e-3 * np.linalg.norm(weights, axis=0)
    weights, models = weights[:, varying] / lengths[varying], models[:, varying] / lengths[varying]
    score = np.concatenate([z @ weights, z])
    likelihood = Likelihood(score, np.hstack([models, factor]))
    prior = _AnyCandidate(weights.shape[1], len(z))
    effects = Engine(likelihood, prior).fit(_MAX_EFFECTS)
    mean = np.sum([effect.mean for effect in effects], axis=0)
    mean[np.abs(mean) < _NEGLIGIBLE_EFFECT] = 0
    per_allele = np.zeros(len(scores.z))
    per_allele[tested] = (weights @ mean[: -len(z)] + mean[-len(z) :]) / root
    strength = np.linalg.norm(sum(effect.fitted for effect in effects))
    return _Fit(per_allele, float(strength))


def _bend(null: NullModel, fit: _Fit) -> float:
    """How much the fitted effects change the log of a typical person's information."""
    spread = fit.strength / np.linalg.norm(null.root_weights)
    # It changes by about 0.8 |predictor| per unit of predictor.
    return float(spread * (0.8 * abs(null.coefficients[0]) + spread))


def _misfit(window: CohortWindow, null: NullModel, scores: Linearised) -> tuple[float, float]:
    """The exact diagonal of X'WX shows how far weights, covariates and a subset move the rest."""
    total_weight = np.square(null.root_weights, dtype=float).sum()
    shift = np.abs(scores.information / (total_weight * window.sds**2) - 1)
    common = np.count_nonzero(null.included) * window.sds**2 >= _ENOUGH_CARRIERS
    tested = ~np.isnan(scores.z)
    return float(np.sqrt(np.mean(shift[tested] ** 2))), shift[tested & common].max(initial=0)


def _own_ld(window: CohortWindow, null: NullModel, information: np.ndarray) -> Ld:
    if window.genotypes.suit_kernels:
        from twasflow.cohort.information import information_of_calls

        covariance = information_of_calls(window.genotypes, window.means, null)
    else:
        parts = window.genotypes.held
        covariance = cross_products(parts, window.means, null.root_weights, null.basis)
    return _factored(covariance, information)


def _factored(covariance: np.ndarray, information: np.ndarray) -> Ld:
    empty = information <= 0
    covariance[empty] = covariance[:, empty] = 0
    covariance[empty, empty] = 1
    # Twice as fast, and its rounding is far below the shortcuts' errors.
    return from_covariance(covariance, np.float32)


def _predictor(window: CohortWindow, per_allele: np.ndarray, n_people: int) -> np.ndarray:
    predictor = np.full(n_people, -per_allele @ window.means)
    for used, part in window.genotypes.some(per_allele != 0):
        effects, means = per_allele[used].astype(np.float32), window.means[used]
        for people in people_chunks(n_people):
            predictor[people] += effects @ filled(part[:, people], means)
    return predictor


def _rescore(
    window: CohortWindow,
    null: NullModel,
    tested: np.ndarray,
    also: Callable[[np.ndarray], None] = lambda part: None,
) -> Linearised:
    """`also` sees each group of genotypes, which spares it a pass of its own."""
    scorer, parts = Scorer(null), []
    for rows, part in window.groups():
        parts.append(scorer.score(part, window.means[rows]))
        also(part)
    score, information = np.hstack([[part.score, part.information] for part in parts])
    root = np.sqrt(np.where(tested & (information > 0), information, np.nan))
    return Linearised(score / root, information, None)


def _restored(window: CohortWindow, left: Linearised, per_allele: np.ndarray) -> Linearised:
    """Add back the fitted effects to the scores that they leave."""
    factor = (left.ld or window.ld).factor
    effects = (per_allele * np.sqrt(left.information)).astype(factor.dtype)
    return replace(left, z=left.z + (factor @ effects) @ factor)


def _anchored(window: CohortWindow, null: NullModel, scores: Linearised, fit: _Fit) -> Linearised:
    """Scores that give, with the stored LD, the exact likelihood's slope at the fitted effects.

    The stored LD's error then counts with the distance from those, and no longer from zero.
    """
    fitted = _predictor(window, fit.per_allele, len(null.included)) * null.root_weights
    fitted -= null.basis @ (fitted @ null.basis)
    residuals = (null.residuals - fitted * null.root_weights).astype(np.float32)
    left = _rescore(window, replace(null, residuals=residuals), ~np.isnan(scores.z))
    return _restored(window, left, fit.per_allele)


def _advance(
    people: Outcome, null: NullModel, offset: np.ndarray, change: np.ndarray, share: float
) -> tuple[float, NullModel]:
    """Halve a long step while that raises the likelihood. A rare disease's first one overshoots."""

    def refit(share: float) -> NullModel:
        return fit_null(people, offset + share * change, null.coefficients)

    def height(share: float, model: NullModel) -> float:
        return probit_log_likelihood(people, model, offset + share * change)

    reach = np.abs(change).max()
    share = min(share, _LONGEST_STEP / max(reach, _SAFE_STEP))
    best = refit(share)
    while share * reach > _SAFE_STEP:
        shorter = refit(share / 2)
        if height(share / 2, shorter) <= height(share, best):
            break
        share, best = share / 2, shorter
    return share, best


class _Round:
    """The scores at one fitted predictor, and on demand their own LD.

    With a `sample`, the covariates are left out of the information, as the stored LD left them.
    """

    def __init__(
        self,
        window: CohortWindow,
        null: NullModel,
        tested: np.ndarray,
        sample: tilt.TiltSample | None,
    ) -> None:
        self._window, self._null, self._tested, self._sample = window, null, tested, sample
        self._sampled: list[np.ndarray] = []
        if sample is None:
            self.left = _rescore(window, null, tested)
        else:
            intercept = null.root_weights[:, None] / np.float32(np.sqrt(sample.total_weight))
            self.left = _rescore(
                window,
                replace(null, basis=intercept),
                tested,
                lambda part: self._sampled.append(sample.of(part)),
            )

    def with_own_ld(self, allowed: float) -> Linearised:
        """From the sample, if the diagonal shows a misfit under `allowed`; else from everyone."""
        window, left = self._window, self.left
        if self._sample is not None:
            covariance = tilt.tilted_information(
                window.ld, window.means, window.sds, self._sample, np.vstack(self._sampled)
            )
            shift = (np.diag(covariance) / left.information - 1)[~np.isnan(left.z)]
            if np.sqrt(np.mean(shift**2)) < allowed:
                return replace(left, ld=_factored(covariance, left.information))
            left = _rescore(window, self._null, self._tested)
        return replace(left, ld=_own_ld(window, self._null, left.information))


def _at_fit(
    window: CohortWindow,
    null: NullModel,
    people: Outcome,
    current: Linearised,
    fit: _Fit,
    leniency: float,
) -> Linearised:
    """Move to the fitted predictor until that settles. On the way, a rough X'WX will do."""
    tested, bend = ~np.isnan(current.z), _bend(null, fit)
    near_enough = max(_SETTLED, _CURVATURE_MISFIT * leniency / max(bend, 1e-9))
    per_allele, offset = np.zeros(len(tested)), np.zeros(len(people.rows))
    sampled = current.ld is None and len(people.rows) >= tilt.LEAST_PEOPLE
    for done in range(_MAX_ROUNDS):
        change = _predictor(window, fit.per_allele, people.n_people)[people.rows] - offset
        # A signal at the edge of detection can come and go for ever with whole steps.
        share = 1 if done < _UNDAMPED_ROUNDS else 0.5
        try:
            share, null = _advance(people, null, offset, change, share)
        except ArithmeticError:
            break
        offset = offset + share * change
        per_allele = per_allele + share * (fit.per_allele - per_allele)
        weights = np.square(null.root_weights[people.rows], dtype=float)
        sample = tilt.draw_sample(people.rows, offset, weights) if sampled else None
        scored = _Round(window, null, tested, sample)
        left, allowed = replace(scored.left, ld=current.ld), _EFFECTS_MISFIT * leniency / _RIVALS
        if np.isnan(left.z).all():
            break
        misfit = _misfit(window, null, left)[0] * fit.reach
        # The diagonal hides a large effect of a rare haplotype. Slow progress gives it away.
        fresh = misfit >= _SEARCH_MISFIT * leniency or done >= _ROUGH_ROUNDS
        if fresh:
            left = scored.with_own_ld(allowed)
        current = _restored(window, left, per_allele)
        fit = _sparse_fit(window, current)
        step = fit.per_allele - per_allele
        moved = (current.ld or window.ld).factor @ (step * np.sqrt(current.information))
        if np.linalg.norm(moved) < near_enough:
            if not fresh and (left.ld or misfit >= _EFFECTS_MISFIT * leniency):
                left = scored.with_own_ld(allowed)
            return _restored(window, left, per_allele)
    return replace(current, converged=False)
