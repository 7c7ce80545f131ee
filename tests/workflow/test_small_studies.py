"""The library on studies whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import genotype_files
import weight_files
from focus_reference import plain_posterior
from in_memory import InMemory
from small_study import even_study, random_models, unit_rows

ONE_BLOCK = [("22", 19_000_000, 90_000_000)]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def exact_z(study, models, trait):
    return [study.prediction(weights) @ trait for weights in models.values()]


@pytest.mark.parametrize(
    ("variants", "people", "spacing"),
    [(50, 100, 1000), (50, 100, 900_000), (600, 60, 300), (6, 100, 10)],
)
def test_z_is_that_of_the_predicted_expression(tmp_path, rng, variants, people, spacing):
    study, models = even_study(variants, people, spacing, rng), random_models(3, variants, 2, rng)
    trait = rng.standard_normal(people) + 8 * study.prediction(models["ENSG00000000001"])
    analysis = InMemory(tmp_path, study.write(tmp_path, ONE_BLOCK, models, study.z_scores(trait)))
    twas = analysis.twas("trait", methods=["focus", "joint"])
    np.testing.assert_allclose(twas["z"], exact_z(study, models, trait), atol=1e-5)
    np.testing.assert_allclose(twas["p"], 2 * stats.norm.sf(twas["z"].abs()), rtol=1e-6)
    assert analysis.result("trait", "joint.genes")["pip"].idxmax() == 1


def test_every_format_of_weights_and_genotypes_gives_the_same_z(tmp_path, rng):
    study, models = even_study(80, 120, 2000, rng), random_models(4, 80, 5, rng)
    z = study.z_scores(rng.standard_normal(120))
    z[::7] = np.nan
    config = study.write(tmp_path, ONE_BLOCK, models, z)
    weights = study.weight_table(models)
    known = study.variants.rename(columns={"variant": "id"}).assign(sd=study.copies.std(axis=1))
    for name in ("fusion", "predictdb", "focus"):
        path = getattr(weight_files, f"write_{name}")(tmp_path, weights, known)
        config["panels"][name] = {"weights": str(path)}
    calls = study.calls
    formats = [
        genotype_files.write_bed(tmp_path / "a", calls),
        genotype_files.write_pgen(tmp_path / "b", calls),
        genotype_files.to_bgzip(genotype_files.write_vcf(tmp_path / "c", calls)),
        genotype_files.to_bcf(genotype_files.write_vcf(tmp_path / "d", calls)),
        genotype_files.write_bgen(tmp_path / "e", calls),
    ]
    found = []
    for number, path in enumerate(formats):
        config["references"]["ref"]["genotypes"] = path
        twas = InMemory(tmp_path / str(number), config).twas("trait")
        assert twas["n_imputed"].sum() > 0
        found.append(twas.pivot(index="gene", columns="panel", values="z"))
    table = pd.concat(found, axis=1).to_numpy()
    assert table.shape == (4, 20)
    assert np.ptp(table, axis=1).max() < 1e-5


@pytest.mark.parametrize("missing", [0, 1 / 3])
def test_z_is_standard_normal_under_the_null(tmp_path, rng, missing):
    """The GWAS's people are not the reference's."""
    everyone, models = even_study(1200, 2400, 5000, rng), random_models(60, 1200, 6, rng)
    reference = type(everyone)(everyone.chrom, everyone.pos, everyone.copies[:, :400])
    others = unit_rows(everyone.copies[:, 400:])
    analysis = InMemory(tmp_path, reference.write(tmp_path, ONE_BLOCK, models, np.ones(1200)))
    found = []
    for _ in range(15):
        z = np.where(rng.random(1200) < missing, np.nan, others @ rng.standard_normal(2000))
        found += list(
            analysis.twas("null", reference.write_gwas(tmp_path / "z.tsv", z))["z"].dropna()
        )
        assert analysis.result("null", "blocks")["flags"].str.contains("ld_outliers").sum() == 0
    assert len(found) > 800
    assert abs(np.var(found) - 1) < 0.12
    assert stats.kstest(found, "norm").pvalue > 0.01


def test_a_sparse_gwas_on_a_dense_reference_keeps_its_signal(tmp_path, rng):
    study = even_study(3000, 300, 100, rng, memory=0.995)
    models = random_models(5, 3000, 4, rng)
    trait = rng.standard_normal(300) + 10 * study.prediction(models["ENSG00000000002"])
    z = np.where(np.arange(3000) % 15 == 0, study.z_scores(trait), np.nan)
    analysis = InMemory(tmp_path, study.write(tmp_path, ONE_BLOCK, models, z))
    twas = analysis.twas("trait", methods=["focus", "joint"])
    assert (twas["coverage"] > 0.6).all()
    np.testing.assert_allclose(twas["z"], exact_z(study, models, trait), atol=2)
    assert list(analysis.result("trait", "joint.genes")["pip"] > 0.2) == list(np.arange(5) == 2)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Three genes in two tissues. The liver's models are the less accurate, and lack one gene."""
    folder, rng = tmp_path_factory.mktemp("focus"), np.random.default_rng(3)
    study = even_study(18, 300, 3000, rng)
    panels = {"Blood": random_models(3, 18, 3, rng), "Liver": random_models(3, 18, 3, rng)}
    del panels["Liver"]["ENSG00000000000"]
    trait = rng.standard_normal(300) + 8 * study.prediction(panels["Liver"]["ENSG00000000001"])
    config = study.write(folder, ONE_BLOCK, panels["Blood"], study.z_scores(trait))
    pd.concat(
        study.weight_table(panels[tissue]).assign(tissue=tissue, r2=r2)
        for tissue, r2 in (("Blood", 0.3), ("Liver", 0.1))
    ).to_csv(folder / "weights.tsv", sep="\t", index=False)
    analysis = InMemory(folder, config)

    def fit(**options):
        analysis.analyse("trait", methods=["focus"], **options)
        pairs = analysis.result("trait", "focus.pairs")
        chosen = zip(pairs["tissue"], pairs["gene"], strict=True)
        predicted = np.array([study.prediction(panels[t][gene]) for t, gene in chosen])
        return pairs, analysis.result("trait", "focus.genes"), predicted

    return fit, study, trait


@pytest.mark.parametrize(
    ("options", "tissues"),
    [
        ({}, ["Blood", "Blood", "Blood"]),
        ({"tissue": "liver"}, ["Blood", "Liver", "Liver"]),
        ({"models": "all"}, ["Blood", "Blood", "Liver", "Blood", "Liver"]),
        ({"prior": 0.05, "prior_variance": 10}, ["Blood", "Blood", "Blood"]),
    ],
)
def test_focus_pips_are_those_of_plain_enumeration(fitted, options, tissues):
    fit, _, trait = fitted
    pairs, genes, predicted = fit(**options)
    priors = options.get("prior", 1e-3), options.get("prior_variance", 40)
    codes = pd.factorize(pairs["gene"])[0]
    pip, gene_pip, _ = plain_posterior(
        predicted @ trait, predicted @ predicted.T, codes, len(pairs), *priors
    )
    assert list(pairs["tissue"]) == tissues
    np.testing.assert_allclose(pairs["pip"], pip, atol=1e-4)
    np.testing.assert_allclose(genes["pip"], gene_pip, atol=1e-4)


def test_the_intercept_is_fitted_along_the_sum_of_the_variants(fitted):
    fit, study, trait = fitted
    pairs, _, predicted = fit(models="all", intercept=True)
    z, correlation = predicted @ trait, predicted @ predicted.T
    direction = predicted @ unit_rows(study.copies).sum(axis=0)
    weighed = np.linalg.solve(correlation, direction)
    z -= direction * (weighed @ z) / (weighed @ direction)
    pip, _, _ = plain_posterior(z, correlation, range(5), 5, 1e-3, 40)
    np.testing.assert_allclose(pairs["pip"], pip, atol=1e-3)
    assert np.abs(pairs["pip"] - fit(models="all")[0]["pip"]).max() > 0.01
