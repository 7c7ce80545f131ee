"""What `check` and a run make of panels beside each other, and beside a GWAS."""

import numpy as np
import pandas as pd
import pytest

from in_memory import InMemory
from qtl_files import Study
from twasflow.data.catalogue import Catalogue
from twasflow.errors import InputError
from twasflow.harmonise.coverage import refuse_if_untested
from twasflow.io.config.read import load_settings
from twasflow.workflow.check import check_inputs
from twasflow.workflow.graph import Plan


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("study"))
    tests = study.tests()
    tests.to_csv(study.folder / "eqtls.csv", index=False)
    study.bed().to_csv(study.folder / "own.csv", index=False)
    weights = tests[["gene", "variant", "effect_allele", "other_allele"]].assign(weight=1.0)
    weights = weights[np.isin(weights.index % 30, [9, 15, 21])]
    weights.to_csv(study.folder / "ids.csv", index=False)
    weights.assign(gene="G" + weights["gene"].str[-1]).to_csv(
        study.folder / "symbols.csv", index=False
    )
    return study


def check(study, trait=(), **panels):
    config = study.config(**panels)
    config["traits"]["t"] |= dict(trait)
    return check_inputs(load_settings(config, study.folder))


def test_check_reads_each_kind_of_panel_and_shows_its_testable_share(study):
    own = {"expression": "own.csv", "genotypes": "donors"}
    report = check(study, a={"weights": "ids.csv"}, b={"eqtls": "eqtls.csv"}, c=own)
    assert not report.problems
    assert report.text().count("8 of 8 models (100%) are testable") == 3


def test_check_sees_one_gene_under_two_names_and_a_tissue_that_no_panel_has(study):
    panels = {"liver": {"weights": "ids.csv"}, "blood": {"weights": "symbols.csv"}}
    genes, tissue = check(study, {"tissue": "Livr"}, **panels).problems
    assert "`tissue: Livr`" in tissue
    assert "Add `genes:`" in genes


def test_a_tissue_that_the_config_rules_out_stops_the_plan(study):
    config = study.config(own={"weights": "ids.csv", "tissue": "Liver"})
    config["traits"]["t"]["tissue"] = "Livr"
    with pytest.raises(InputError, match="nearest of theirs: Liver"):
        Plan(load_settings(config, study.folder))


def test_a_file_listed_twice_is_one_tissue(study):
    config = study.config(a={"weights": "ids.csv"}, b={"weights": "./ids.csv"})
    assert InMemory(study.folder, config).design.tissues == [["a", "expression"]]


@pytest.mark.parametrize(
    ("panel", "message"),
    [
        ({"weights": "ids.csv", "eqtls": "eqtls.csv"}, "give one of"),
        ({"eqtls": "eqtls.csv", "scale": "per_allele"}, "`scale` does not apply"),
        ({"expression": "own.csv"}, "`genotypes` is missing"),
    ],
)
def test_a_panel_is_of_one_kind(study, panel, message):
    with pytest.raises(InputError, match=message):
        load_settings(study.config(own=panel), study.folder)


@pytest.mark.parametrize("regional", [False, True])
def test_a_gwas_may_lack_whole_regions_but_not_most_models_variants(study, regional):
    gwas = pd.read_csv(study.folder / "gwas.tsv", sep="\t")
    kept = gwas.index < 30 if regional else np.isin(gwas.index % 30, [0, 1, 4, 12, 18, 27, 29])
    gwas[kept].to_csv(study.folder / "cut.tsv", sep="\t", index=False)
    panel = {"weights": "ids.csv"}
    warnings = check(study, {"sumstats": "cut.tsv"}, own=panel).warnings
    assert any("`min_tested`" in text for text in warnings) != regional

    run = InMemory(study.folder, study.config(own=panel))
    twas = run.twas("t", study.folder / "cut.tsv")
    assert (twas["status"] == "ok").sum() == regional
    catalogue = Catalogue(
        run.design.models, run.design.genes, run.design.blocks, run.variants, run.design.tissues
    )
    arguments = "cut.tsv", catalogue, np.where(kept, 1, np.nan), twas
    refuse_if_untested(*arguments, {"own": 0.5 if regional else 0})
    if not regional:
        with pytest.raises(InputError, match=r"none of its models.*8: .*`min_tested:`"):
            refuse_if_untested(*arguments, {"own": 0.5})
