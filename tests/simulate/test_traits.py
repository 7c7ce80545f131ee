import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import linregress

from twasflow.errors import InputError
from twasflow.io.config.read import load_settings
from twasflow.simulate.demo import write_demo
from twasflow.simulate.gwas import run_gwas
from twasflow.simulate.traits import (
    Architecture,
    choose_causes,
    draw_phenotype,
    effect_for_z,
    genetic_values,
)


def causes_of(population, expression, architecture, seed=1):
    rng = np.random.default_rng(seed)
    return choose_causes("t", population.founders, expression, np.True_, architecture, rng)


@pytest.mark.parametrize("case_share", [None, 0.5, 0.1])
def test_a_causal_pair_has_the_z_that_was_asked_for(population, expression, cohort, case_share):
    size, rng = effect_for_z(6, cohort.people, case_share), np.random.default_rng(1)
    z_scores = []
    for seed in range(20):
        causes = causes_of(population, expression, Architecture(1, (size, size)), seed)
        trait = draw_phenotype(genetic_values(cohort, [causes])[0], case_share, rng)
        (pair,) = causes.truth.itertuples()
        gene = list(expression.genes["gene_id"]).index(pair.gene)
        tissue = expression.tissues.index(pair.tissue)
        genetic = expression.effects[gene, tissue] @ cohort.read(expression.eqtls[gene, tissue])
        fit = linregress(genetic, trait)
        z_scores.append(np.sign(pair.effect) * fit.slope / fit.stderr)
        assert trait.mean() == pytest.approx(case_share or 0, abs=0.04)
    assert np.mean(z_scores) == pytest.approx(6, abs=0.7)


def test_dense_effects_have_the_stated_variance(population, expression, cohort):
    architecture = Architecture(dense_variance=0.3)
    causes = [causes_of(population, expression, architecture, seed) for seed in range(10)]
    assert genetic_values(cohort, causes).var() == pytest.approx(0.3, rel=0.15)


def test_more_causal_genes_than_exist_are_refused(population, expression):
    with pytest.raises(InputError, match="ask for fewer"):
        causes_of(population, expression, Architecture(1000))


def test_summary_statistics_match_regression(population, cohort):
    genotypes = cohort.read(np.arange(0, 600, 60))
    trait = 0.1 * genotypes[3] + np.random.default_rng(1).standard_normal(cohort.people)
    gwas = run_gwas(cohort, population.founders.variants, trait)
    for row, counts in zip(gwas.iloc[:600:60].itertuples(), genotypes, strict=True):
        fit = linregress(counts, trait)
        assert row.beta == pytest.approx(fit.slope, abs=1e-5)
        assert row.standard_error == pytest.approx(fit.stderr, rel=0.01)
        assert row.effect_allele_frequency == pytest.approx(counts.mean() / 2)


def test_the_demo_is_a_valid_study_whose_causal_genes_stand_out(tmp_path):
    config = write_demo(tmp_path)
    settings = load_settings(yaml.safe_load(config.read_text()), tmp_path)
    truth, weights, gwas = (
        pd.read_csv(tmp_path / name, sep="\t")
        for name in ("truth.tsv", "data/weights.tsv", "data/cholesterol.tsv")
    )
    assert set(truth["trait"]) == set(settings.traits)
    causal = truth[truth["trait"] == "cholesterol"].merge(weights, on=["gene", "tissue"])
    causal = causal.merge(gwas, left_on="variant_y", right_on="rsid")
    assert causal["gene"].nunique() == 5
    for _, model in causal.groupby("gene"):
        assert model["p_value"].min() < 5e-8
        assert (model["effect"] * model["weight"] * model["beta"]).sum() > 0
