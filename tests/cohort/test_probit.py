"""Null models and score statistics, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm

from benchmarks import cohort_blocks as blocks
from twasflow.cohort.odds_ratios import log_odds_ratios
from twasflow.cohort.probit import Outcome, Scorer, design_matrix, fit_null

PROBIT = sm.families.Binomial(sm.families.links.Probit())


def study(n_people, case_share, dosages):
    """Covariates follow the genotypes, some calls are missing, and a fifth lack the trait."""
    rng = np.random.default_rng(n_people)
    frequencies = np.array([0.3, 0.5, 0.1, 0.97, 0.4, 0.2, 0.6])[:, None]
    values = rng.binomial(2, frequencies, (7, n_people)).astype(float)
    covariates = values[:2].T + rng.normal(size=(n_people, 2))
    covariates = np.column_stack([covariates, rng.integers(40, 70, n_people)])
    predictor = 0.3 * values[0] + 0.2 * values[2] + covariates @ [0.4, -0.3, 0.02]
    if dosages:
        values = 0.9 * values + rng.random(values.shape) / 5
    missing = rng.random(values.shape) < 0.03
    means = np.ma.array(values, mask=missing).mean(axis=1).data
    read = np.where(missing, np.nan if dosages else -9, values).astype("f4" if dosages else "i1")
    rows = np.flatnonzero(rng.random(n_people) < 0.8)
    people = blocks.draw_outcome(predictor, case_share, rng, covariates, rows)
    dense = np.where(missing, means[:, None], values)[:, rows]
    return people, Scorer(fit_null(people)).score(read, means), dense, covariates[rows]


@pytest.mark.parametrize("case_share", [0.5, 1 / 51, None])
@pytest.mark.parametrize(("n_people", "dosages"), [(1_500, False), (1_500, True), (10_243, False)])
def test_scores_match_statsmodels(n_people, dosages, case_share):
    people, scores, dense, covariates = study(n_people, case_share, dosages)
    family = PROBIT if people.binary else sm.families.Gaussian()
    null = sm.GLM(people.values, sm.add_constant(covariates), family).fit(tol=1e-12)
    squares = [null.score_test(exog_extra=row[:, None], observed=False)[0] for row in dense]
    signs = np.sign(dense @ null.model.score_factor(null.params))
    z = scores.score / np.sqrt(scores.information)
    np.testing.assert_allclose(z, signs * np.sqrt(np.ravel(squares)), atol=2e-4)
    np.testing.assert_allclose(scores.frequency, dense.mean(axis=1) / 2, atol=1e-6)


def test_a_linear_traits_beta_is_the_least_squares_one():
    people, scores, dense, covariates = study(1_500, None, False)
    fits = [sm.OLS(people.values, sm.add_constant(np.c_[row, covariates])).fit() for row in dense]
    betas = [fit.params[1] for fit in fits]
    np.testing.assert_allclose(scores.score / scores.information, betas, atol=1e-5)


def test_a_variant_that_is_a_covariate_has_no_information():
    rng = np.random.default_rng(1)
    calls = rng.binomial(2, 0.3, (2, 3_000)).astype(np.int8)
    people = blocks.draw_outcome(0.3 * calls[0], 0.3, rng, calls[:1].T.astype(float))
    information = Scorer(fit_null(people)).score(calls, calls.mean(axis=1)).information
    assert information[0] == 0 < information[1]


def test_a_centre_without_cases_is_as_good_as_left_out():
    rng = np.random.default_rng(2)
    calls = rng.binomial(2, 0.3, (5, 3_000)).astype(np.int8)
    centre = (np.arange(3_000) < 200).astype(float)
    people = blocks.draw_outcome(0.2 * calls[0] - 50 * centre, 0.05, rng, centre[:, None])
    others = np.flatnonzero(centre == 0)
    without = type(people)(3_000, others, people.values[others], True, np.ones((2_800, 1)))
    both = [Scorer(fit_null(each)).score(calls, calls.mean(axis=1)) for each in (people, without)]
    np.testing.assert_allclose(
        *(each.score / np.sqrt(each.information) for each in both), atol=1e-3
    )


@pytest.mark.parametrize("prevalence", [0.5, 0.02])
@pytest.mark.parametrize(("frequency", "odds_ratio"), [(0.3, 1), (0.4, 0.7), (0.2, 2), (0.03, 3)])
def test_log_odds_ratios_are_a_logistic_regressions(prevalence, frequency, odds_ratio):
    rng, size = np.random.default_rng(1), 30_000
    calls, age = rng.binomial(2, frequency, (1, size)).astype(np.int8), rng.normal(size=(size, 1))
    odds = prevalence / (1 - prevalence) * odds_ratio ** calls[0] * np.exp(0.6 * age[:, 0])
    cases = (rng.random(size) < odds / (1 + odds)).astype(float)
    people = Outcome(size, np.arange(size), cases, True, design_matrix(age))
    null = fit_null(people)
    scores = Scorer(null).score(calls, calls.mean(axis=1))
    probit = scores.score / scores.information, scores.information**-0.5
    estimate, error = log_odds_ratios(*probit, scores.frequency, people, null)
    exact = sm.Logit(cases, np.column_stack([calls[0], people.design])).fit(disp=0)
    assert estimate[0] == pytest.approx(exact.params[0], rel=0.03, abs=0.15 * exact.bse[0])
    assert error[0] == pytest.approx(exact.bse[0], rel=0.05)
