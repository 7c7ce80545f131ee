"""Traits given as `signals:`, through `check` and a whole run."""

import json

import numpy as np
import pandas as pd
import pytest

import twasflow
from gene_loci import leads_of, made_up_genes, write_genes, write_gmt
from twasflow.errors import InputError
from twasflow.io.config.read import load_settings
from twasflow.workflow.check import check_inputs
from workflow_runs import once, read_result, run_to_end

GENOME = made_up_genes(np.random.default_rng(0), (5, 6, 7), 330)
CAUSAL = GENOME[::30]
CONFIG = {
    "genes": "genes.tsv",
    "gene_sets": "sets.gmt",
    "traits": {
        "crp": {"signals": "crp.tsv", "build": "GRCh37"},
        "null": {"signals": "none.tsv"},
    },
}


def write_inputs(folder):
    rng = np.random.default_rng(1)
    write_genes(folder / "genes.tsv", GENOME)
    sets = {f"set{n}": rng.choice(GENOME["symbol"], 20) for n in range(40)}
    write_gmt(folder / "sets.gmt", sets | {"pathway": CAUSAL["symbol"]})
    leads = leads_of(CAUSAL, rng)
    leads.to_csv(folder / "crp.tsv", sep="\t", index=False)
    leads[:0].to_csv(folder / "none.tsv", sep="\t", index=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def build(folder):
        write_inputs(folder)
        run_to_end(folder, CONFIG)

    return once(tmp_path_factory, "signals_run", build)


def test_the_tables_agree_with_each_other_and_with_python(run):
    candidates, genes, calls = (
        read_result(run, "crp", t) for t in ("candidates", "genes", "calls")
    )
    with pytest.warns(UserWarning, match="MHC"):
        in_python = twasflow.find_genes(run / "crp.tsv", run / "genes.tsv", [run / "sets.gmt"])
    assert candidates["gene"].tolist() == in_python["gene"].tolist()
    assert candidates["probability"].to_numpy() == pytest.approx(
        in_python["probability"].to_numpy()
    )
    assert set(genes["gene"]) == set(candidates["gene"])
    assert (genes["status"] == "no_model").all()
    assert genes["pip"].is_monotonic_decreasing
    assert calls["gene"].tolist() == genes.query("q <= 0.05 and pip >= 0.5")["gene"].tolist()
    assert calls["gene"].isin(CAUSAL["gene"]).all()
    assert calls["evidence"].str.contains("gene_sets").any()
    assert calls["top_tissue"].isna().all()
    assert read_result(run, "crp", "gene_sets")["set"][0] == "pathway"


def test_signals_in_the_mhc_are_listed_with_no_gene(run):
    signals = read_result(run, "crp", "signals")
    in_mhc = (signals["chrom"] == "6") & signals["pos"].between(25_726_000, 33_481_000)
    assert in_mhc.any()
    assert signals["gene"].isna().equals(in_mhc)


def test_a_trait_with_no_signal_has_no_call_and_a_report(run):
    assert read_result(run, "null", "calls").empty
    summary = pd.read_csv(run / "results" / "summary.tsv", sep="\t", keep_default_na=False)
    assert summary["signals"].tolist() == [len(CAUSAL), 0]
    assert (run / "results" / "null" / "report.html").exists()


def test_the_record_names_the_inputs_and_the_weights(run):
    record = json.loads((run / "results" / "crp" / "run.json").read_text())
    assert [source["role"] for source in record["inputs"]] == ["trait", "genes", "gene_sets"]
    assert record["constants"]["genes"]["log_body_distance"] < 0


def test_check_reads_what_the_run_reads(tmp_path):
    write_inputs(tmp_path)
    assert not check_inputs(load_settings(CONFIG, tmp_path)).problems
    (tmp_path / "crp.tsv").write_text("chrom\tpos\n9\t5000000\n")
    (problem,) = check_inputs(load_settings(CONFIG, tmp_path)).problems
    assert "chromosome 9, where `genes:` has no gene" in problem
    write_gmt(tmp_path / "sets.gmt", {"mouse": ["Abc1x", "Def2x"]})
    assert "only 0 of its 2 genes" in check_inputs(load_settings(CONFIG, tmp_path)).problems[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"genes": None}, "`signals` needs `genes`"),
        ({"traits": {"crp": {"signals": "crp.tsv", "tissue": "Liver"}}}, "`tissue` does not apply"),
        ({"traits": {"crp": {"sumstats": "crp.tsv"}}}, "`panels` is missing"),
    ],
)
def test_a_wrong_config_names_its_fault(tmp_path, change, message):
    write_inputs(tmp_path)
    with pytest.raises(InputError, match=message):
        load_settings(CONFIG | change, tmp_path)
