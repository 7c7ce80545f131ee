"""methods.md follows the config, and names nothing that did not run."""

import copy
import json
import re

import numpy as np
import pytest

import twasflow
from twasflow.results.methods_text import methods_text

OPTIONAL = {
    "focus": "FOCUS|Mancuso",
    "mfabio": "mFABIO",
    "joint": "joint model|coloc|Wallace|logit",
    "gene_sets": "gene sets",
    "pops": "PoPS|Weeks",
    "magma_z": "MAGMA|Leeuw",
    "coding": "protein-altering",
    "twas": "transcriptome-wide association study|Gusev|LD",
    "cohort": "score tests",
}


def named(text):
    return {name for name, words in OPTIONAL.items() if re.search(words, text)}


@pytest.fixture(scope="module")
def run(demo_run):
    return twasflow.load(demo_run / "config.yaml", demo_run)


@pytest.fixture
def made(run, demo_run):
    """The record and the tables of the demo's trait of summary statistics, to change."""
    trait = next(name for name, own in run.plan.traits.items() if not own.study.is_cohort)
    record = json.loads((demo_run / "results" / trait / "run.json").read_text())
    return record, dict(run.trait(trait).frames())


def test_each_traits_file_names_what_its_run_did_and_counts_as_its_tables_do(run, demo_run):
    for trait in run.traits:
        folder = demo_run / "results" / trait
        text, tables = (folder / "methods.md").read_text(), run.trait(trait).frames()
        ran = {name for name in ("focus", "mfabio", "joint") if f"{name}.genes" in tables}
        ran |= {name for name in ("gene_sets", "twas") if name in tables}
        ran |= {
            name for name in ("pops", "magma_z", "coding") if tables["candidates"][name].count()
        }
        ran |= {"cohort"} if (folder / "gwas.tsv.gz").exists() else set()
        assert named(text) - {"joint"} == ran - {"joint"}
        assert f"which gave {len(tables['calls'])} gene" in text
        assert re.search(rf" {len(tables['signals'])} (independent )?signals", text)
        assert str(demo_run) not in text
        body, references = text.split("## References")
        cited = set(re.findall(r"\(([\w ]+ et al\. \d{4}|Wallace 2021)\)", body))
        assert {name for name in cited if name.lower() not in references.lower()} == set()


def test_it_changes_with_the_settings(made):
    record, tables = made
    before, changed = methods_text(record, tables, "learned"), copy.deepcopy(record)
    settings = changed["settings"]
    settings["fdr"], settings["focus"]["max_causal"], settings["genotypes"]["blocks"] = (
        0.1,
        3,
        "AFR",
    )
    settings["trait"]["source"]["liftover"] = "/a/hg38ToHg19.chain"
    study = {"source": settings["trait"]["source"]}
    settings["trait"] |= {"source": {"studies": [study, study]}, "other_references": ["eas"]}
    after = methods_text(changed, tables, "given")
    for words in (
        "of 10%",
        "at most 3 causal",
        "AFR ancestry (Berisa",
        "`hg38ToHg19.chain`",
        "earlier run",
        "2 studies were combined",
        "`eas` (GRCh3",
    ):
        assert words in after
        assert words not in before


@pytest.mark.parametrize("methods", [[], ["focus"], ["joint"]])
def test_a_method_that_did_not_run_is_not_named(made, methods):
    record, tables = made
    record["settings"]["methods"] = methods
    tables["candidates"] = tables["candidates"].assign(
        **dict.fromkeys(["gene_sets", "coding", "pops", "magma_z"], np.nan)
    )
    if "joint" not in methods:
        del tables["candidates"]
    text = methods_text(record, tables, "learned" if "joint" in methods else None)
    assert named(text) == {"twas", *methods}


def test_scores_are_named_where_they_were_used_and_a_name_stays_text(made):
    record, tables = made
    record["settings"]["trait"]["name"] = "a`\n# <b>"
    tables["candidates"] = tables["candidates"].assign(pops=1.0, magma_z=np.nan)
    text = methods_text(record, tables, "learned")
    assert named(text) & {"pops", "magma_z"} == {"pops"}
    assert "We analysed `a # <b>` with" in text
