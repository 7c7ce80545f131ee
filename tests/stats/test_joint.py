from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from joint_windows import Locus, banded, random_locus
from twasflow.stats.candidates import VARIANCES, Candidates
from twasflow.stats.enrichment import enrichment_p
from twasflow.stats.priors import learn, merge, starting_priors

PRIORS = replace(starting_priors(2), ridge=0.0)


def test_bayes_factors_and_means_equal_the_dense_gaussian_model():
    rng = np.random.default_rng(1)
    locus, ridge, noise, spread = random_locus(rng), 0.05, 1.3, 0.3
    z = locus.draw(6 * locus.model(2), rng)
    evidence, ld = locus.evidence(z), locus.correlation
    columns = np.hstack([evidence.model_factor, evidence.variant_factor])
    likelihood = evidence.spectrum.likelihood(columns, ridge)
    candidates = Candidates(likelihood.columns, locus.genes, np.full(8, spread))
    weighed = candidates.weigh(likelihood.score, noise)

    effects = np.column_stack([*map(locus.model, range(8)), np.eye(len(z))])
    background = noise * (ld + ridge * ld @ ld + evidence.spectrum.nugget * np.eye(len(z)))
    for candidate, size in [(2, 1), (5, 0), (8 + 30, 3)]:
        variances = np.zeros(effects.shape[1])
        if candidate < 8:
            variances[:8] = spread * (locus.genes == locus.genes[candidate])
        variances[candidate] += 1
        loadings = ld @ effects * variances * VARIANCES[size]
        covariance = background + loadings @ (ld @ effects).T
        expected = multivariate_normal.logpdf(z, cov=covariance)
        expected -= multivariate_normal.logpdf(z, cov=background)
        assert weighed.log_bayes[candidate, size] == pytest.approx(expected, abs=1e-4)
        certain = np.zeros_like(weighed.log_bayes)
        certain[candidate, size] = 1
        mean = loadings.T @ np.linalg.solve(covariance, z)
        assert candidates.mean(weighed, certain) == pytest.approx(mean, abs=1e-4)
        if candidate < 8:
            own = candidates.model_means(weighed, 8)[candidate, size]
            assert own == pytest.approx(mean[candidate], abs=1e-4)


def test_a_causal_pair_is_found_with_its_effect():
    rng = np.random.default_rng(2)
    locus = random_locus(rng)
    result = locus.fit(locus.draw(-12 * locus.model(3), rng), PRIORS)
    assert result.converged
    assert result.posterior.gene_pip[3] > 0.99
    assert result.posterior.pip.argmax() == 3
    assert result.posterior.effect[3] == pytest.approx(-12, abs=2.5)
    assert result.posterior.in_set[0, 3]
    assert result.posterior.gene_pip[locus.genes != 1].max() < 0.1


def test_a_direct_variant_is_not_given_to_a_gene_that_weighs_it():
    rng = np.random.default_rng(3)
    locus, effects = random_locus(rng), np.zeros(80)
    variant = np.flatnonzero(locus.weights[:, 0])[0]
    locus.weights[:, 0] = np.sign(locus.weights[:, 0])
    effects[variant] = 14
    z = locus.draw(effects, rng)
    assert abs(locus.model(0) @ z) > 4
    result = locus.fit(z, PRIORS)
    assert result.posterior.gene_pip.max() < 0.2
    assert result.variant_signals.tolist() == [variant]


def test_a_gene_that_half_predicts_two_causal_genes_loses_its_place():
    weights = np.zeros((200, 3))
    weights[[5, 15], 0] = weights[[140, 150], 2] = 1
    weights[[5, 15, 140, 150], 1] = [1, 0.55, 1, 0.55]
    locus = Locus(banded(200, 0.3), weights, np.arange(3), np.zeros(3, dtype=int))
    z = locus.correlation @ (14 * locus.model(0) + 14 * locus.model(2))
    assert locus.fit(z, PRIORS, final=False).posterior.gene_pip[1] > 0.9
    pips = locus.fit(z, PRIORS).posterior.gene_pip
    assert pips[1] < 0.2
    assert min(pips[0], pips[2]) > 0.8


def test_identical_models_split_the_pair_and_leave_the_gene_whole():
    rng = np.random.default_rng(4)
    locus = random_locus(rng)
    locus.weights[:, 1] = locus.weights[:, 0]
    posterior = locus.fit(locus.draw(11 * locus.model(0), rng), PRIORS).posterior
    assert posterior.pip[:2] == pytest.approx([0.5, 0.5], abs=0.02)
    assert posterior.gene_pip[0] > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_swapping_alleles_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    locus = random_locus(rng)
    z = locus.draw(7 * locus.model(1) + 5 * locus.model(4), rng)
    z[rng.choice(np.flatnonzero(np.abs(locus.weights).max(axis=1) < 0.3), 8)] = np.nan
    signs = rng.choice([-1, 1], 80)
    swapped = replace(
        locus,
        correlation=locus.correlation * np.outer(signs, signs),
        weights=locus.weights * signs[:, None],
    )
    first, second = (
        one.fit(scores, PRIORS, reference_people=500).posterior
        for one, scores in ((locus, z), (swapped, z * signs))
    )
    assert first.pip.max() > 0.3
    assert second.pip == pytest.approx(first.pip, abs=1e-4)
    assert second.effect == pytest.approx(first.effect, abs=1e-3)


def test_twins_in_a_reference_that_differ_in_the_gwas_are_no_signal():
    rng = np.random.default_rng(5)
    locus = random_locus(rng)
    z = locus.draw(np.zeros(80), rng)
    copies = np.arange(80) // 2 * 2
    twins = locus.correlation[np.ix_(copies, copies)] + 1e-6 * np.eye(80)
    result = replace(locus, correlation=twins).fit(z, PRIORS, reference_people=500)
    assert result.converged
    assert not len(result.variant_signals)
    assert result.posterior.gene_pip.max() < 0.1


def test_rates_and_the_ridge_are_learned():
    rng = np.random.default_rng(6)
    loci, scores = [random_locus(rng, n_variants=240) for _ in range(150)], []
    for number, locus in enumerate(loci):
        effects = rng.normal(0, np.sqrt(0.05), 240)
        if number % 3 == 0:
            effects += 9 * locus.model(2 * rng.integers(4))
        scores.append(locus.draw(effects, rng))
    priors = starting_priors(2)
    for _ in range(3):
        fits = [locus.fit(z, priors, final=False) for locus, z in zip(loci, scores, strict=True)]
        priors = learn(merge([fit.tally for fit in fits]))
    assert priors.tissue_rates[0] == pytest.approx(50 / 600, rel=0.4)
    assert priors.tissue_rates[1] < priors.tissue_rates[0] / 5
    assert priors.ridge == pytest.approx(0.05, rel=0.3)


@pytest.mark.parametrize(("n_effects", "sharpness"), [(3, 3.0), (40, 3.0), (40, 0.5)])
def test_the_enrichment_test_holds_its_level(n_effects, sharpness):
    rng = np.random.default_rng(7)
    n_models = np.array([50, 100, 150, 200, 500])
    shares, p = n_models / n_models.sum(), []
    for _ in range(200):
        true = rng.choice(5, n_effects, p=shares)
        seen = sharpness * np.eye(5)[true] + rng.standard_normal((n_effects, 5))
        chances = shares * np.exp(sharpness * seen)
        p += list(enrichment_p(chances / chances.sum(axis=1, keepdims=True), n_models))
    rejected = np.mean(np.array(p) < 0.05)
    assert rejected < 0.07
    assert n_effects < 10 or rejected > 0.015


def test_the_enrichment_test_finds_the_tissue():
    chances = np.eye(4)[[0] * 12 + [1, 2, 3]]
    p = enrichment_p(chances, np.full(4, 100))
    assert p[0] < 1e-3
    assert p[1:].min() > 0.5


def test_an_unmeasured_genes_signal_is_left_to_its_region_where_such_genes_are_common():
    weights, effects = np.zeros((200, 1)), np.zeros(200)
    effects[84:116:4] = [2, 2, 2, 2, -2, -2, -2, -2]
    weights[[86, 103], 0] = [1, -1]
    locus = Locus(banded(200, 0.9), weights, np.zeros(1, dtype=int), np.zeros(1, dtype=int))
    z = 1.3 * locus.correlation @ effects
    assert locus.fit(z, replace(PRIORS, region_rate=1e-30)).posterior.gene_pip[0] > 0.5
    result = locus.fit(z, replace(PRIORS, region_rate=0.03))
    assert result.posterior.gene_pip[0] < 0.1
    assert 84 <= result.variant_signals[0] < 116
