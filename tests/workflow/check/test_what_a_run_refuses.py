"""`check` reaches the refusals of a run's later steps, or says that it did not try them."""

import numpy as np
import pandas as pd
import pytest

from genotype_files import Calls, write_bed
from qtl_files import Study
from tiny_study import write_tiny_study
from twasflow.cohort.structure import Structure
from twasflow.errors import InputError
from twasflow.harmonise import packs
from twasflow.io.config.read import load_settings
from twasflow.io.store import read_record
from twasflow.workflow.check import ATTEMPTS, CheckReport, Trial, check_inputs, traits
from twasflow.workflow.graph import Plan


@pytest.fixture
def config(tmp_path):
    config = write_tiny_study(tmp_path / "data")
    return config | {"panels": {"liver": {"weights": "data/blood.tsv"}}}


def checked(config, folder):
    return check_inputs(load_settings(config, folder))


@pytest.mark.parametrize("text", ["[]", '{"format": 99}', '{"format": 1, "tissues": []}'])
def test_priors(config, tmp_path, text):
    (tmp_path / "priors.json").write_text(text)
    config["traits"]["ldl"]["priors"] = "priors.json"
    (problem,) = checked(config, tmp_path).problems
    assert "priors" in problem


def test_blocks_that_hold_variants_but_no_model(config, tmp_path):
    (tmp_path / "data" / "blocks.bed").write_text("22\t20000000\t20100000\n")
    assert "inside the blocks" in checked(config, tmp_path).problems[0]


def test_a_window_past_the_limit(config, tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "MAX_MODELS_PER_WINDOW", 2)
    assert "the limit is 2" in checked(config, tmp_path).problems[0]


def test_a_gwas_that_reaches_no_model(config, tmp_path):
    path = tmp_path / "data" / "gwas.tsv"
    pd.read_csv(path, sep="\t")[:6].to_csv(path, sep="\t", index=False)
    assert "No problems" not in checked(config, tmp_path).text()


def test_a_panel_on_a_chromosome_that_has_no_genotypes(config, tmp_path):
    path = tmp_path / "data" / "blood.tsv"
    table = pd.read_csv(path, sep="\t")
    table.assign(chrom=21, variant=table["variant"] + "000").to_csv(path, sep="\t", index=False)
    assert "No problems" not in checked(config | {"chromosomes": [21, 22]}, tmp_path).text()


def test_covariates_that_explain_every_variant(tmp_path):
    rng = np.random.default_rng(1)
    copies, people = rng.binomial(2, 0.4, (4, 200)).astype(float), [f"p{n}" for n in range(200)]
    sites = [("22", 1000 * (n + 1), f"rs{n + 1}", "A", "G") for n in range(len(copies))]
    write_bed(tmp_path / "bank", Calls(people, sites, copies))
    table = pd.DataFrame(copies.T + 0.5).add_prefix("g").assign(IID=people, y=rng.normal(size=200))
    table.to_csv(tmp_path / "y.tsv", sep="\t", index=False)
    (tmp_path / "blocks.bed").write_text("22\t1\t30000\n")
    (tmp_path / "w.tsv").write_text("gene variant effect_allele other_allele weight\ng rs1 G A 1\n")
    cohort = {"genotypes": "bank", "build": "GRCh37", "blocks": "blocks.bed", "phenotypes": "y.tsv"}
    cohort |= {"pcs": 0, "relatives": "keep", "covariates": ["g{0:3}"], "quantitative": ["g{0:3}"]}
    config = {"chromosomes": [22], "panels": {"w": {"weights": "w.tsv"}}}
    config |= {"cohorts": {"bank": cohort}, "traits": {"y": {"cohort": "bank"}}}
    (problem,) = checked(config, tmp_path).problems
    assert "the covariates explain them all" in problem


def test_a_folder_that_cannot_be_made(config, tmp_path):
    (problem,) = checked(config | {"cachedir": "data/gwas.tsv/cache"}, tmp_path).problems
    assert "`cachedir`" in problem


def test_relatives_are_sought_in_a_small_cohort_and_named_as_untried_in_a_large(
    config, tmp_path, monkeypatch
):
    assert "pairs have a kinship over" in checked(config, tmp_path).text()
    monkeypatch.setattr(traits, "MOST_PEOPLE", 100)
    assert "Not tried: finding the relatives" in checked(config, tmp_path).text()


def test_training_is_named_as_untried(tmp_path):
    study = Study(tmp_path)
    study.tests().to_csv(tmp_path / "tests.tsv", sep="\t", index=False)
    text = checked(study.config(own={"eqtls": "tests.tsv"}), tmp_path).text()
    assert "Not tried: finding the eQTLs and training the weights of the panel own" in text


KIN0 = "FID1\tID1\tFID2\tID2\tN_SNP\tKinship\n"


def related_pairs(folder, **tables):
    """Of 40 people in families of two, the first five families are twins, and so are 10 and 12."""
    copies = np.random.default_rng(1).binomial(2, 0.4, (12_000, 40)).astype(float)
    copies[:, 1:10:2], copies[:, 12] = copies[:, 0:10:2], copies[:, 10]
    sites = [("22", 1000 * (n + 1), f"rs{n}", "A", "G") for n in range(len(copies))]
    people = [f"p{n}" for n in range(40)]
    write_bed(folder / "bank", Calls(people, sites, copies))
    (folder / "bank.fam").write_text("".join(f"F{n // 2} p{n} 0 0 0 -9\n" for n in range(40)))
    for name, text in {
        "blocks.bed": "22\t1\t30000000\n",
        "y.tsv": "",
        "w.tsv": "",
        **tables,
    }.items():
        (folder / name.replace("_", ".")).write_text(text)
    cohort = {"genotypes": "bank", "build": "GRCh37", "blocks": "blocks.bed", "pcs": 0}
    config = {"chromosomes": [22], "panels": {"w": {"weights": "w.tsv"}}}
    config["cohorts"] = {"bank": cohort | {"phenotypes": "y.tsv", "kinship": "king.kin0"}}
    settings = load_settings(config | {"traits": {"y": {"cohort": "bank"}}}, folder)
    (structure,) = Plan(settings).jobs["structure"].values()
    trial = Trial(CheckReport(), settings, ATTEMPTS)
    for job in structure.lineage:
        trial.run(job)
    found = read_record(structure.structure.path, Structure)
    return {tuple(sorted(pair)) for pair in zip(found.pairs.first, found.pairs.second, strict=True)}


def test_kings_kin0_alone_gets_the_pairs_within_families_from_the_genotypes(tmp_path):
    found = related_pairs(tmp_path, king_kin0=KIN0 + "F5\tp10\tF6\tp12\t9\t0.5\n")
    assert found == {(0, 1), (2, 3), (4, 5), (6, 7), (8, 9), (10, 12)}


def test_or_from_the_kin_beside_it(tmp_path):
    within = "FID\tID1\tID2\tKinship\nF9\tp18\tp19\t0.25\n"
    assert related_pairs(tmp_path, king_kin0=KIN0, king_kin=within) == {(18, 19)}


def test_a_table_of_relatives_with_no_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"king\.kin0: there is a header but no rows"):
        related_pairs(tmp_path, king_kin0="#IID1\tIID2\tKINSHIP\n")
