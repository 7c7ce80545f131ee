from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from joint_reference import sampled_gene_pips
from joint_windows import Locus, banded, random_locus
from twasflow.methods.enrichment import enrichment_p
from twasflow.methods.joint.priors import learn, merge, starting_priors
from twasflow.methods.joint.rivals import Choice, Rivals
from twasflow.methods.joint.sizes import Rungs

PRIORS = replace(starting_priors(2), ridge=0.0)


@pytest.mark.parametrize(
    "chosen", [[], [Choice(2, 2, 1, 1), Choice(8, 1, 0, 0), Choice(50, 1, 0, -1)]]
)
def test_bayes_factors_equal_the_dense_gaussian_model(chosen):
    rng = np.random.default_rng(1)
    locus, ridge, noise = random_locus(rng), 0.05, 1.3
    z = locus.draw(6 * locus.model(2), rng)
    prepared, ld = locus.prepared(z), locus.correlation
    evidence, regions = prepared.evidence, prepared.regions
    columns = np.hstack([evidence.model_factor, regions.factor, evidence.variant_factor])
    likelihood = evidence.spectrum.likelihood(columns.astype(float), ridge)
    rivals = Rivals(likelihood, locus.genes, prepared.layout.centres, regions)
    weighed, parts = rivals.weigh(chosen, noise), rivals.parts
    assert parts.regions.start <= 8 < parts.variants.start <= 50

    loadings = evidence.variant_factor.T.astype(float) @ columns
    background = noise * (ld + ridge * ld @ ld + evidence.spectrum.nugget * np.eye(len(z)))

    def log_density(effects):
        mean, variance = rivals.prior_moments(effects)
        return multivariate_normal.logpdf(
            z, loadings @ mean, background + loadings * variance @ loadings.T
        )

    assert weighed.log_bayes == pytest.approx(log_density(chosen) - log_density([]), abs=1e-3)
    for found, candidate, size, accuracy in [
        (weighed.models[1, 2, 2], 2, 2, 1),
        (weighed.models[2, 0, 3], 3, 0, 2),
        (weighed.regions[3, 1], parts.regions.start + 1, 3, 0),
        (weighed.variants[1, 30], parts.variants.start + 30, 1, 0),
    ]:
        signed = [log_density([*chosen, Choice(candidate, size, accuracy, s)]) for s in (-1, 1)]
        assert found == pytest.approx(
            np.logaddexp(*signed) - np.log(2) - log_density(chosen), abs=1e-3
        )


def test_a_rungs_mean_and_faint_chance_equal_a_simulation():
    rng = np.random.default_rng(1)
    rung, information = Rungs(np.array(5.0), np.array(1.7), np.array(0.6)), 0.6
    effects = rng.choice([-5, 5], 200_000) + rng.normal(0, 1.7**0.5, 200_000)
    scores = information * effects + rng.normal(0, information**0.5, len(effects))
    near_one = np.abs(scores - 1) < 0.1
    assert rung.mean(np.array(1.0)) == pytest.approx(effects[near_one].mean(), abs=0.1)
    faint = np.mean(rung.log_bayes(scores) < np.log(100))
    assert rung.faint_chance() == pytest.approx(faint, abs=0.01)


def test_gene_pips_are_near_a_samplers_where_two_genes_share_their_variants():
    errors = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        weights = rng.normal(size=(24, 4)) * (rng.random((24, 4)) < 0.3)
        locus = Locus(banded(24, 0.8), weights, np.arange(4), np.zeros(4, dtype=int))
        z = locus.draw(6 * locus.model(0) + 5 * locus.model(1) + rng.normal(0, 0.6, 24), rng)
        sampled = sampled_gene_pips(locus.prepared(z), PRIORS, 1200, rng)
        errors += list(np.abs(locus.fit(z, PRIORS).posterior.gene_pip - sampled))
    assert np.mean(errors) < 0.05
    assert max(errors) < 0.3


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
    weights[[5, 15, 140, 150], 1] = [1, 0.3, 1, 0.3]
    locus = Locus(banded(200, 0.3), weights, np.arange(3), np.zeros(3, dtype=int))
    z = locus.correlation @ (9 * locus.model(0) + 9 * locus.model(2))
    assert locus.fit(z, PRIORS, final=False).posterior.gene_pip[1] > 0.9
    pips = locus.fit(z, PRIORS).posterior.gene_pip
    assert pips[1] < 0.1
    assert min(pips[0], pips[2]) > 0.9


def test_identical_models_split_the_pair_and_leave_the_gene_whole():
    rng = np.random.default_rng(4)
    locus = random_locus(rng)
    locus.weights[:, 1] = locus.weights[:, 0]
    posterior = locus.fit(locus.draw(11 * locus.model(0), rng), PRIORS).posterior
    assert posterior.pip[:2] == pytest.approx([0.5, 0.5], abs=0.02)
    assert posterior.gene_pip[0] > 0.99


def test_a_genes_only_model_is_less_surely_its_tissue_the_less_it_predicts():
    weights, missed = np.zeros((200, 1)), np.zeros(200)
    weights[[96, 104], 0] = 1
    missed[70:130] = np.random.default_rng(0).normal(0, 1.5, 60)
    locus = Locus(banded(200, 0.5), weights, np.zeros(1, dtype=int), np.zeros(1, dtype=int))
    exact, rough = (
        locus.fit(locus.correlation @ (8 * locus.model(0) + rest), PRIORS).posterior
        for rest in (0, missed)
    )
    assert min(exact.gene_pip[0], rough.gene_pip[0]) > 0.9
    assert 0.9 < rough.pip[0] / rough.gene_pip[0] < exact.pip[0] / exact.gene_pip[0] - 0.01 < 0.99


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
    assert locus.fit(z, replace(PRIORS, region_rates=np.full(2, 1e-30))).posterior.gene_pip[0] > 0.5
    result = locus.fit(z, replace(PRIORS, region_rates=np.full(2, 0.05)))
    assert result.posterior.gene_pip[0] < 0.1
    assert 84 <= result.variant_signals[0] < 116
