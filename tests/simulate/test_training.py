from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from twasflow.simulate.donors import recruit_donors
from twasflow.simulate.mosaic import draw
from twasflow.simulate.susie import susie_mean
from twasflow.simulate.training import Training, fit_weights, train_panel


def train(population, expression, people=500, left_out_share=0, **options):
    rng = np.random.default_rng(4)
    donors = recruit_donors(population, expression, dict.fromkeys(expression.tissues, people), rng)
    measured = np.random.default_rng(5).random(len(donors.measured)) >= left_out_share
    return train_panel(replace(donors, measured=measured), Training(**options), rng)


def test_half_of_the_pairs_have_a_tenth_of_their_variance_from_cis_variants(expression, cohort):
    assert expression.heritable.mean() == pytest.approx(0.5, abs=0.1)
    for gene, tissue in np.argwhere(expression.heritable):
        genetic = expression.effects[gene, tissue] @ cohort.read(expression.eqtls[gene, tissue])
        assert genetic.var() == pytest.approx(0.1, rel=0.25)
    for eqtls, gene in zip(expression.eqtls, expression.genes.itertuples(), strict=True):
        assert gene.cis_first <= eqtls.min() < eqtls.max() < gene.cis_stop
        assert len(set.intersection(*map(set, eqtls))) >= 3


def test_susie_gives_one_effect_its_exact_posterior():
    ld = 0.9 ** np.abs(np.subtract.outer(np.arange(30), np.arange(30)))
    z = 7 * ld[10]
    # The likelihood is highest at a prior variance of z² - 1.
    shrink = 48 / 49
    assert susie_mean(ld, z) == pytest.approx(softmax(shrink * z**2 / 2) * shrink * z, abs=0.02)
    assert not susie_mean(ld, ld[10].copy()).any()


def test_susie_parts_two_correlated_effects():
    ld = 0.8 ** np.abs(np.subtract.outer(np.arange(30), np.arange(30)))
    effects = np.zeros(30)
    effects[[8, 13]] = 12, -10
    assert susie_mean(ld, ld @ effects) == pytest.approx(effects, abs=0.3)


def test_about_one_in_a_hundred_null_genes_gets_a_model(population):
    rng = np.random.default_rng(1)
    genotypes = draw(population, 300, rng)[:60]
    weights = fit_weights(genotypes, rng.standard_normal((4000, 300)), "ridge", np.zeros(4000))
    assert 0.003 < weights.any(axis=1).mean() < 0.015


def test_trained_models_are_imperfect_and_improve_with_people(population, expression):
    small, large, ridge, top = (
        train(population, expression, **options).models["accuracy"].median()
        for options in ({}, {"people": 2000}, {"method": "ridge"}, {"one_variant_share": 1})
    )
    assert 0.6 < top < small < large < 0.995
    assert 0.6 < ridge < small


def test_leaving_out_genes_keeps_the_other_models(population, expression):
    whole = train(population, expression).weights
    part = train(population, expression, left_out_share=1 / 3).weights
    assert 0.5 < part["gene"].nunique() / whole["gene"].nunique() < 0.85
    assert part.equals(whole[whole["gene"].isin(part["gene"])].reset_index(drop=True))
