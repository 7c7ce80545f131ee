"""Every config in the manual passes `check`, and runs to its reports."""

import json
import re
import textwrap

import pandas as pd
import pytest
import yaml

from manual_files import WRITERS, furnish
from qtl_files import GENES, Study
from twasflow.io.config.read import load_settings
from twasflow.workflow.check import check_inputs
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import result_files
from workflow_runs import ROOT, run_to_end

SECTIONS = ("references", "cohorts", "panels", "traits")
# What completes an example that shows only a part of a config.
REFERENCE = {"genotypes": "reference", "build": "GRCh37", "blocks": "blocks.bed"}
PANEL, TRAIT = {"weights": "weights.tsv"}, {"sumstats": "gwas.tsv"}
SMALL = {"chromosomes": [22], "jobs_per_step": 1}


def examples():
    found = {"example.yaml": (ROOT / "config" / "example.yaml").read_text()}
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks = re.findall(r"^ *```ya?ml\n(.*?)^ *```", page.read_text(), re.S | re.M)
        found |= {f"{page.stem}_{number}": text for number, text in enumerate(blocks, 1)}
    return {name: completed(yaml.safe_load(textwrap.dedent(text))) for name, text in found.items()}


def completed(config):
    config = {"traits": {"trait": TRAIT}} | config | SMALL
    if all("signals" in trait for trait in config["traits"].values()):
        return config
    if not config.keys() & {"references", "cohorts"}:
        config["references"] = {"reference": REFERENCE}
    return {"panels": {"panel": PANEL}} | config


EXAMPLES = examples()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))


def test_the_manual_has_configs():
    assert len(EXAMPLES) >= 10


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_config_passes_check(name, study, tmp_path):
    furnish(EXAMPLES[name], tmp_path, study)
    assert check_inputs(load_settings(EXAMPLES[name], tmp_path)).problems == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_cluster_job_has_its_rule_before_the_results_are_declared(name, study, tmp_path):
    furnish(EXAMPLES[name], tmp_path, study)
    plan = Plan(load_settings(EXAMPLES[name], tmp_path))
    rules = {step.name for step in plan.steps}
    assert {job.step.name for job in plan.needed() if not job.step.local} <= rules


def shape(value, key=None):
    """Entries that differ only in the stems of their files' names are furnished alike."""
    if isinstance(value, dict):
        return {name: shape(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [shape(item, key) for item in value]
    if key in WRITERS and isinstance(value, str) and not value.isupper():
        endings = r"\{\w+\}|/$|\.(?:pos|db|parquet|vcf|bgen|gtf|gff3?|gz)\b"
        return re.findall(endings, value)
    return value


def merged(configs):
    """One config with every different entry of these. A trait keeps its references and panels."""
    whole, names = {section: {} for section in SECTIONS}, {}

    def add(section, name, entry):
        known = names.setdefault(json.dumps([section, shape(entry)]), f"{name}_{len(names)}")
        whole[section].setdefault(known, entry)
        return known

    def renamed(value, new):
        if isinstance(value, list):
            return [new[name] for name in value]
        return {new[k]: v for k, v in value.items()} if isinstance(value, dict) else new[value]

    def linked(entry, new):
        own = {k: renamed(v, new) if k in ("reference", "cohort") else v for k, v in entry.items()}
        return own | {k: [linked(each, new) for each in entry[k]] for k in {"studies"} & set(entry)}

    for config in configs:
        whole = {key: value for key, value in config.items() if key not in SECTIONS} | whole
        sources = {
            name: add(section, name, entry)
            for section in SECTIONS[:2]
            for name, entry in config.get(section, {}).items()
        }
        panels = {
            name: add("panels", name, linked(entry, sources))
            for name, entry in config.get("panels", {}).items()
        }
        for name, entry in config["traits"].items():
            entry = linked(entry, sources)
            if "sumstats" in entry:
                entry.setdefault("reference", next(iter(sources.values())))
            if "signals" not in entry:
                entry["panels"] = renamed(entry.get("panels", list(panels)), panels)
            add("traits", name, {"phenotype": name} | entry if "cohort" in entry else entry)
    # The stand-in traits of examples that only show panels need not be many.
    alike = {}
    for name, entry in list(whole["traits"].items()):
        first = alike.setdefault(json.dumps(shape(entry | {"panels": None})), entry)
        if first is not entry:
            first["panels"] = sorted({*first["panels"], *whole["traits"].pop(name)["panels"]})
    return whole


def test_all_the_configs_run_to_their_reports(study, tmp_path):
    config = merged(EXAMPLES.values())
    furnish(config, tmp_path, study)
    run_to_end(tmp_path, config)
    results = tmp_path / "results"
    for trait, entry in config["traits"].items():
        assert (results / trait / "report.html").exists()
        if panels := entry.get("panels"):
            twas = pd.read_csv(results / trait / "twas.tsv", sep="\t")
            causal = twas[twas["gene"] == GENES[0]]
            assert set(causal["panel"]) == set(panels)
            assert (causal["z"] > 5).all()
    trained = list(results.glob("trained/*.tsv.gz"))
    assert trained
    for path in trained:
        table = pd.read_csv(path, sep="\t")
        assert set(table.loc[table["gene"] == GENES[0], "symbol"]) == {"GENE0"}

    # The guard against overwriting knows every file that a run writes.
    written = {path for path in results.rglob("*") if path.is_file()}
    written = {path for path in written if not {"logs", "benchmarks", "figures"} & set(path.parts)}
    assert written <= set(result_files(Plan(load_settings(config, tmp_path))))
