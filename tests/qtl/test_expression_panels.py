"""Panels trained from donors' expression."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from in_memory import InMemory
from qtl_files import GENES, Study
from twasflow.errors import InputError
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.io.weights.cache import read_aligned, write_aligned
from twasflow.qtl import expression, predictors
from twasflow.qtl.studies import Target, align_expression, prepare_expression
from twasflow.settings import PanelFile
from twasflow.simulate.plink import Sample, write_genotypes


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def covariates(study):
    rng = np.random.default_rng(1)
    columns = {"age": rng.normal(size=300).round(3), "site": rng.choice(["a", "b", "c"], 300)}
    return pd.DataFrame(columns, pd.Index(study.sample.ids, name="ID"))


def prepare(study, folder, bed, covariates=None, **saved):
    bed.to_csv(folder / "e.bed", index=False, **({"sep": "\t"} | saved))
    if covariates is not None:
        (folder / "c.txt").write_text(covariates)
    path = None if covariates is None else str(folder / "c.txt")
    source = PanelFile("own", str(folder / "e.bed"), kind="expression", covariates=path)
    return prepare_expression(source, list(study.sample.ids))[0]


def test_levels_are_normal_scores_less_their_covariates(study, covariates, tmp_path):
    found = prepare(study, tmp_path, study.bed(), covariates.T.to_csv(sep="\t"))
    scores = stats.norm.ppf((stats.rankdata(study.levels, axis=1) - 0.5) / 300).T
    design = pd.get_dummies(covariates).to_numpy(float)
    expected = scores - design @ np.linalg.lstsq(design, scores)[0]
    np.testing.assert_allclose(
        found.levels.T, expected / np.linalg.norm(expected, axis=0), atol=1e-5
    )
    assert [model.tss for model in found.models] == study.starts.tolist()


def test_tables_read_the_same_however_saved(study, covariates, tmp_path):
    bed = study.bed()
    clean = prepare(study, tmp_path, bed, covariates.T.to_csv(sep="\t")).levels
    qtltools = bed.copy()
    qtltools.insert(4, "gid", ".")
    qtltools.insert(5, "strand", "+")
    shuffled = bed[[*bed.columns[:4], *bed.columns[:3:-1]]].assign(stranger=1.5)
    plink = covariates.reset_index(names="IID").assign(FID=0)[["FID", "IID", "age", "site"]]
    for table, text, saved in [
        (bed.reset_index(names=""), covariates.reset_index()[["site", "ID", "age"]].to_csv(), {}),
        (qtltools, covariates.T.to_csv(sep=" "), {"compression": "gzip"}),
        (shuffled, covariates[::-1].to_csv(), {"sep": ";", "decimal": ","}),
        (bed, plink.to_csv(sep="\t", index=False), {"sep": ",", "quoting": 1}),
        (bed, covariates.T.to_csv(sep="\t", index_label=False), {"lineterminator": "\r\n"}),
    ]:
        np.testing.assert_allclose(
            prepare(study, tmp_path, table, text, **saved).levels, clean, atol=1e-6
        )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda bed: bed.rename(
                columns=dict(zip(bed.columns[4:], bed.columns[4:] + "-SM1", strict=True))
            ),
            "ids do not match: only 0 of its 300",
        ),
        (lambda bed: bed.iloc[:, :4].join(np.exp(bed.iloc[:, 4:] + 4).round()), "raw counts"),
        (lambda bed: bed.iloc[:, [*range(304), 9]], "1 donors appear more than once"),
        (lambda bed: bed.iloc[:, 3:], "do not begin with a position"),
        (lambda bed: bed.iloc[[0, 1, 1]], "has 2 rows"),
        (lambda bed: bed.iloc[:, :20], "training needs 30"),
    ],
)
def test_bad_expression_is_refused_and_nobody_is_named(study, tmp_path, spoil, message):
    with pytest.raises(InputError, match=message) as error:
        prepare(study, tmp_path, spoil(study.bed()))
    assert not any(person in str(error.value) for person in study.sample.ids)


def test_covariates_must_cover_the_donors(study, covariates, tmp_path):
    with pytest.raises(InputError, match="lacks 7 of the 300"):
        prepare(study, tmp_path, study.bed(), covariates[7:].T.to_csv())


@pytest.mark.parametrize("count", [0, 4])
def test_hidden_factors_are_counted(count):
    rng = np.random.default_rng(0)
    levels = rng.normal(size=(600, 80)) + 0.4 * rng.normal(size=(600, count)) @ rng.normal(
        size=(count, 80)
    )
    expression.normalise(levels)
    assert expression.hidden_factors(levels).shape == (80, count)


def test_ridge_finds_the_heritability_and_predicts_as_refitting_would():
    rng = np.random.default_rng(0)
    x = stats.zscore(rng.normal(size=(100, 500)), axis=1)
    y = rng.normal(0, 0.004**0.5, 100) @ x + rng.normal(0, 0.6**0.5, 500)
    ridge = predictors.fit_ridge(x, y, np.full((500, 1), 500**-0.5))
    assert ridge.hsq == pytest.approx(0.4, abs=0.1)
    seen, penalty = np.arange(500) % 5 > 0, 100 * (1 - ridge.hsq) / ridge.hsq
    weights = np.linalg.solve(
        x[:, seen] @ x[:, seen].T + penalty * np.eye(100), x[:, seen] @ y[seen]
    )
    np.testing.assert_allclose(
        ridge.held_out(y, np.arange(500) % 5)[~seen], weights @ x[:, ~seen], atol=1e-8
    )
    dense = ridge.weights(x, y)
    np.testing.assert_allclose(dense, np.linalg.solve(x @ x.T + penalty * np.eye(100), x @ y))
    few = predictors.few_variants_for(x / 500**0.5, dense)
    assert np.linalg.norm((few - dense) @ x) < 0.2 * np.linalg.norm(dense @ x)


def test_the_elastic_net_meets_its_conditions_of_optimality(study):
    x, y = (stats.zscore(v, axis=-1) / 300**0.5 for v in (study.genotypes, study.levels[0]))
    weights = predictors.penalised(x, y, 0.05, 0.1)
    gradient = x @ (y - weights @ x) - 0.1 * weights
    assert abs(gradient).max() < 0.052
    np.testing.assert_allclose(
        gradient[weights != 0], 0.05 * np.sign(weights[weights != 0]), atol=1e-3
    )


def test_tissues_with_different_donors_are_trained_together(study):
    bed, folder = study.bed(), study.folder
    bed.to_csv(folder / "all.txt", sep="\t", index=False)
    bed.drop(columns=bed.columns[4:104]).to_csv(folder / "some.txt", sep="\t", index=False)
    # The donors' genotypes count the other allele of every second variant.
    variants, genotypes = study.variants.copy(), study.genotypes.copy()
    alleles = ["effect_allele", "other_allele"]
    variants.loc[1::2, alleles] = variants.loc[1::2, alleles[::-1]].to_numpy()
    genotypes[1::2] = 2 - genotypes[1::2]
    sample = Sample(folder / "turned" / "donors", 300)
    write_genotypes(sample, variants, [genotypes])
    panel = {"expression": "{tissue}.txt", "genotypes": "turned/donors"}
    config = study.config(own=panel)
    run = InMemory(folder, config)
    models = (
        run.design.models.assign(z=run.twas("t")["z"]).set_index(["tissue", "gene"]).sort_index()
    )
    assert models["status"].tolist() == (["ok"] * 6 + ["no_eqtl"] * 2) * 2
    assert models["n"].tolist() == [300] * 8 + [200] * 8
    # The eQTL explains 26% of the variance.
    assert models["r2"].mean() == pytest.approx(0.25, abs=0.05)
    assert models["hsq"].mean() == pytest.approx(0.26, abs=0.07)
    assert (models.xs(GENES[0], level="gene")["z"] > 6).all()

    write_genotypes(sample, study.variants, [2 - study.genotypes])
    with pytest.raises(InputError, match="effect allele looks swapped"):
        InMemory(folder, config)


def test_a_panels_tissues_keep_their_own_donors_and_share_their_variants(study, tmp_path):
    bed, paths = study.bed(), []
    variants = pa.Table.from_pandas(study.variants)
    target = Target(KnownVariants(variants), "GRCh37", ["22"])
    for name, table in {"all": bed, "some": bed.iloc[:, :204]}.items():
        table.to_csv(tmp_path / name, index=False)
        source = PanelFile("own", str(tmp_path / name), name, kind="expression")
        aligned = align_expression(source, study.sample.ids, variants, target)
        paths.append([str(tmp_path / f"{name}.{end}") for end in ("parquet", "npz", "npy")])
        write_aligned(*paths[-1][:2], aligned)
        np.save(paths[-1][2], aligned.values)
    whole, part = (file.donors for file in read_aligned(*zip(*paths, strict=True)))
    assert (len(whole.people), len(part.people), len(part.basis)) == (300, 200, 200)
    assert part.variant is whole.variant
