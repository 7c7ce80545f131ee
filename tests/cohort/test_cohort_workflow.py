"""A cohort of dosages through the workflow, then again after people withdraw."""

import gzip
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from benchmarks import cohort_blocks as blocks
from genotype_files import Calls, write_pgen
from twasflow.simulate.mosaic import draw
from workflow_runs import once, read_result, run_to_end

PEOPLE, VARIANTS, PAIRS = 3_000, 120, 12
IDS = np.array([f"donor{number:05}" for number in range(PEOPLE)])
CONFIG = {
    "chromosomes": [22],
    "cohorts": {
        "bank": {
            "genotypes": "bank",
            "build": "GRCh37",
            "blocks": "blocks.bed",
            "exclude": "withdrawn.txt",
            "phenotypes": "phenotypes.tsv",
            "covariates": ["age"],
        }
    },
    "panels": {"eqtl": {"weights": "weights.tsv"}},
    "traits": {"height": {"cohort": "bank"}, "disease": {"cohort": "bank", "where": {"sex": 1}}},
    "methods": ["mfabio"],
    "jobs_per_step": 1,
}


def withdraw(folder, count):
    # One of those listed is not in the cohort, which must not put an id in a message either.
    (folder / "withdrawn.txt").write_text("\n".join([*IDS[:count], "donor99999"]) + "\n")


def write_study(folder):
    rng = np.random.default_rng(1)
    calls = draw(blocks.population(VARIANTS, rng), PEOPLE, rng)
    dosages = 0.9 * calls + rng.random(calls.shape) / 5
    sites = [("22", 20_000_000 + 5_000 * i, f"rs{i + 1}", "A", "G") for i in range(VARIANTS)]
    write_pgen(folder / "bank", Calls(list(IDS), sites, dosages))
    (folder / "blocks.bed").write_text("22\t20000000\t20300000\n22\t20300000\t20600000\n")
    weights = blocks.random_weights(VARIANTS, PAIRS, rng)
    rows = [
        (f"GENE{pair // 3}", f"tissue{pair % 3}", sites[row][2], "G", "A", weights[row, pair])
        for row, pair in zip(*np.nonzero(weights), strict=True)
    ]
    columns = ["gene", "tissue", "variant", "effect_allele", "other_allele", "weight"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "weights.tsv", sep="\t", index=False)
    expression = blocks.standardise(weights.T @ dosages)
    age, sex = rng.normal(55, 8, PEOPLE) + 3 * dosages[7], rng.integers(1, 3, PEOPLE)
    liability = 0.5 * expression[4] * (sex == 1) + 0.03 * (age - age.mean())
    table = pd.DataFrame({"IID": IDS, "age": age, "sex": sex})
    table["height"] = 0.15 * expression[9] + 0.02 * age + rng.normal(size=PEOPLE)
    table["disease"] = (liability + rng.normal(size=PEOPLE) > 1).astype(int)
    table.to_csv(folder / "phenotypes.tsv", sep="\t", index=False)
    np.save(folder / "expression.npy", expression)


def build(folder):
    write_study(folder)
    withdraw(folder, 10)
    run_to_end(folder, CONFIG, "tables")
    shutil.copytree(folder / "results", folder / "before" / "results")
    withdraw(folder, 25)
    published = {"sumstats": "before/results/height/gwas.tsv.gz", "reference": "bank"}
    traits = {"height": CONFIG["traits"]["height"], "published": published}
    run_to_end(folder, CONFIG | {"traits": traits}, "tables")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return once(tmp_path_factory, "cohort_run", build)


def gwas(folder, trait):
    return pd.read_csv(folder / "results" / trait / "gwas.tsv.gz", sep="\t")


def twas_z(folder, trait):
    return read_result(folder, trait, "twas").sort_values(["gene", "tissue"])["z"].to_numpy()


@pytest.mark.parametrize("trait", ["height", "disease"])
def test_twas_z_is_the_score_test_of_predicted_expression(folder, trait):
    table = pd.read_csv(folder / "phenotypes.tsv", sep="\t")[10:]
    family = sm.families.Gaussian()
    if trait == "disease":
        table, family = table[table["sex"] == 1], sm.families.Binomial(sm.families.links.Probit())
    null = sm.GLM(table[trait].to_numpy(), sm.add_constant(table["age"].to_numpy()), family).fit()
    expression = np.load(folder / "expression.npy")[:, table.index]
    squares = [null.score_test(exog_extra=row[:, None], observed=False)[0] for row in expression]
    exact = np.sign(expression @ null.model.score_factor(null.params)) * np.sqrt(np.ravel(squares))
    np.testing.assert_allclose(twas_z(folder / "before", trait), exact, atol=0.02)
    assert set(gwas(folder / "before", trait)["n"]) == {len(table)}


def test_only_the_binary_trait_gets_mfabio_and_it_finds_the_gene(folder):
    genes = read_result(folder / "before", "disease", "mfabio.genes")
    assert genes.loc[genes["q"] <= 0.05, "gene"].tolist() == ["GENE1"]
    assert not list((folder / "results" / "height").glob("mfabio*"))


def test_a_longer_list_of_withdrawals_rebuilds_the_results(folder):
    assert set(gwas(folder, "height")["n"]) == {PEOPLE - 25}
    assert 0 < np.abs(twas_z(folder, "height") - twas_z(folder / "before", "height")).max() < 0.5


def test_the_cohorts_gwas_gives_the_same_twas_as_summary_statistics(folder):
    own = twas_z(folder / "before", "height")
    assert np.abs(own).max() > 5
    np.testing.assert_allclose(twas_z(folder, "published"), own, rtol=0.03, atol=0.05)


def test_no_persons_id_is_in_the_output_folder(folder):
    outputs = [path for path in folder.glob("**/results/**/*") if path.is_file()]
    assert any(path.suffix == ".log" for path in outputs)
    for path in outputs + list(folder.glob(".snakemake/log/*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not re.search(rb"donor\d", content), path
