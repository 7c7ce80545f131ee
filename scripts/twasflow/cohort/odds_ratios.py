"""Log odds ratios from probit scores, with no second pass over the genotypes."""

import numpy as np
from scipy.special import expit, log_ndtr, logit

from twasflow.cohort.probit import NullModel, Outcome

_STEPS = 12
_VARIANTS_AT_ONCE = 1 << 16


def log_odds_ratios(
    beta: np.ndarray, error: np.ndarray, frequency: np.ndarray, people: Outcome, null: NullModel
) -> tuple[np.ndarray, np.ndarray]:
    """Estimates and standard errors, from the one-step probit effects. NaN where infinite.

    One step from zero overshoots in a rare disease. So the effect is the one that gives this score
    in a logistic model with the trait's typical risk, under Hardy-Weinberg proportions.
    """
    predictor = people.design @ null.coefficients
    variance = np.exp(log_ndtr(predictor) + log_ndtr(-predictor))
    information = np.square(null.root_weights[people.rows], dtype=float)
    # The slope of the log odds in the probit predictor, where the information lies.
    slope = np.sqrt(information.sum() / variance.sum())
    risk = np.average(np.exp(log_ndtr(predictor)), weights=variance)
    estimates, errors = np.empty((2, len(beta)))
    for start in range(0, len(beta), _VARIANTS_AT_ONCE):
        own = slice(start, start + _VARIANTS_AT_ONCE)
        estimates[own], growth = _solve(slope * beta[own], frequency[own], risk)
        errors[own] = slope * error[own] * growth
    return estimates, errors


def _solve(step: np.ndarray, p: np.ndarray, risk: float) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method in tables of two by three. Also gives the growth of the standard error."""
    shares = np.array([(1 - p) ** 2, 2 * p * (1 - p), p**2])
    copies = np.arange(3)[:, None] - 2 * p
    at_null = risk * (1 - risk) * 2 * p * (1 - p)
    intercept, effect = np.full(len(p), logit(risk)), step.clip(-1, 1)
    growth, active = np.full(len(p), np.nan), np.flatnonzero(np.isfinite(step))
    for _ in range(_STEPS):
        x, share = copies[:, active], shares[:, active]
        probability = expit(intercept[active] + effect[active] * x)
        weight = share * probability * (1 - probability)
        total = weight.sum(axis=0)
        centre = (weight * x).sum(axis=0) / total
        information = (weight * (x - centre) ** 2).sum(axis=0)
        short = risk - (share * probability).sum(axis=0)
        score = step[active] * at_null[active] - (share * probability * x).sum(axis=0)
        change = ((score - centre * short) / information).clip(-1, 1)
        effect[active] += change
        intercept[active] += (short / total - centre * change).clip(-2, 2)
        settled = np.abs(change) + np.abs(short / total) < 1e-3
        growth[active[settled]] = np.sqrt(at_null[active] / information)[settled]
        active = active[~settled]
    return np.where(np.isnan(growth), np.nan, effect), growth
