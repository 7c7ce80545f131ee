"""One run on a small study that holds every awkward block, gene and name."""

import functools
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from in_memory import InMemory
from small_study import Study, linked_genotypes
from twasflow.errors import ERROR_MARK
from twasflow.io.blocks import published_blocks
from workflow_runs import once, read_result, run_to_end, run_workflow

PEOPLE = 100
# Runs of 20 variants, 2 kb apart, by their chromosome and first position.
RUNS = {
    "mhc": ("6", 30_000_000),
    "called": ("22", 20_000_000),
    "edge": ("22", 21_980_000),
    "bare": ("22", 27_000_000),
    "clash": ("22", 29_000_000),
    "outside": ("22", 40_000_000),
    "x": ("X", 5_000_000),
}
ROW = {name: 20 * number for number, name in enumerate(RUNS)}
BLOCKS = [
    ("6", 29_000_000, 31_000_000),
    *(("22", start, start + 2_000_000) for start in range(20_000_000, 30_000_000, 2_000_000)),
    ("X", 1_000_000, 9_000_000),
]
NAMES = ["NA", "=1+1", "<b>", "a;b"]
MODELS = {
    "MHC": {ROW["mhc"] + 3: 1.0, ROW["mhc"] + 5: 0.5},
    "CAUSAL": {ROW["called"] + 2: 1.0, ROW["called"] + 4: 0.7, ROW["called"] + 7: -0.4},
    # Rows 12 and 13 of this run are twins, and 19 is unlinked. The GWAS lacks 13 and 19.
    "CONSTANT": {ROW["called"] + 12: 1.0, ROW["called"] + 13: -1.0},
    "PROXIED": {ROW["called"] + 13: -0.3},
    "LOST": {ROW["called"] + 19: 1.0},
    "ZERO": {ROW["called"] + 15: 0.0},
    "ACROSS": {ROW["edge"] + 8: 0.4, ROW["edge"] + 12: 1.0},
    # Rows 0 and 1 of this run are near twins, linked with no other.
    "CLASH": {ROW["clash"]: 1.0},
    "OUTSIDE": {ROW["outside"] + 3: 1.0},
    "ONX": {ROW["x"] + 5: 1.0, ROW["x"] + 6: 0.5},
    **{name: {ROW["edge"] + number: 1.0} for number, name in enumerate(NAMES)},
}


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(11)
    copies = np.vstack([linked_genotypes(20, PEOPLE, rng, memory=0.8) for _ in RUNS])
    called, clash = ROW["called"], ROW["clash"]
    copies[called + 13] = copies[called + 12]
    copies[[called + 19, clash]] = rng.binomial(2, 0.5, (2, PEOPLE))
    copies[clash + 1] = copies[clash]
    copies[clash + 1, np.argmax(copies[clash] == 1)] = 2
    chrom = np.repeat([chrom for chrom, _ in RUNS.values()], 20)
    pos = np.concatenate([start + 2000 * np.arange(20) for _, start in RUNS.values()])
    study = Study(chrom, pos, copies)
    # Each run has a trait of its own, or 100 people's chance LD would spread the signals.
    traits = {run: rng.standard_normal(PEOPLE) for run in RUNS}
    null = np.concatenate([study.z_scores(traits[run])[row : row + 20] for run, row in ROW.items()])
    for run, gene in (("mhc", "MHC"), ("called", "CAUSAL"), ("x", "ONX")):
        traits[run] += 10 * study.prediction(MODELS[gene])
    z = np.concatenate([study.z_scores(traits[run])[row : row + 20] for run, row in ROW.items()])
    z[[called + 13, called + 19]] = np.nan
    z[[clash, clash + 1]] = 8, -8
    return SimpleNamespace(study=study, traits=traits, z=z, null=null)


@pytest.fixture(scope="module")
def run(tmp_path_factory, world):
    def build(folder):
        study = world.study
        config = study.write(folder, BLOCKS, MODELS, world.z)
        (folder / "weights.tsv").rename(folder / "w_Liver.tsv")
        other = study.weight_table({"ACROSS": {ROW["edge"] + 9: 1.0, ROW["edge"] + 11: 0.9}})
        other.to_csv(folder / "w_=a;b.tsv", sep="\t", index=False)
        config["panels"] = {"own": {"weights": str(folder / "w_{tissue}.tsv")}}
        config["panels"]["b"] = {"weights": str(folder / "w_=a;b.tsv"), "tissue": "<i>x"}
        config["traits"]["NA"] = {"sumstats": str(study.write_gwas(folder / "0.tsv", world.null))}
        run_to_end(folder, config | {"jobs_per_step": 1})

    return once(tmp_path_factory, "edge_cases", build)


@pytest.fixture(scope="module")
def twas(run):
    return read_result(run, "trait", "twas").query("tissue == 'Liver'").set_index("gene")


@pytest.fixture(scope="module")
def blocks(run):
    return read_result(run, "trait", "blocks").set_index("block")


def test_every_model_has_a_z_or_a_reason(twas):
    assert len(twas) == len(MODELS)
    assert twas.loc[twas["z"].isna(), "status"].to_dict() == {
        "CONSTANT": "constant_prediction",
        "LOST": "low_coverage",
        "ZERO": "zero_weights",
        "CLASH": "low_coverage",
        "OUTSIDE": "outside_blocks",
    }
    assert set(twas.loc[twas["z"].notna(), "status"]) == {"ok"}


@pytest.mark.parametrize(
    ("gene", "run_name"), [("MHC", "mhc"), ("CAUSAL", "called"), ("ACROSS", "edge"), ("ONX", "x")]
)
def test_z_is_exact_in_the_mhc_on_x_and_across_an_edge(twas, world, gene, run_name):
    expected = world.study.prediction(MODELS[gene]) @ world.traits[run_name]
    assert twas.at[gene, "z"] == pytest.approx(expected, abs=1e-5)


def test_a_missing_variant_takes_its_twins_z(twas, world):
    assert twas.at["PROXIED", "n_imputed"] == 1
    assert twas.at["PROXIED", "z"] == pytest.approx(-world.z[ROW["called"] + 12], abs=0.3)


def test_a_gene_across_an_edge_has_one_block_for_all_its_tissues(run):
    across = read_result(run, "trait", "twas").query("gene == 'ACROSS'")
    assert list(across["block"]) == ["22:22000000-24000000"] * 3


def test_blocks_say_why_they_have_no_result(blocks):
    assert list(blocks["status"]) == [
        *("mhc_not_fine_mapped", "ok", "ok", "no_variants", "no_models", "no_models", "ok")
    ]


def test_untested_genes_are_counted_and_noted_beside_calls(run, blocks):
    calls = read_result(run, "trait", "calls").set_index("gene")
    assert set(calls.index) == {"CAUSAL", "ONX"}
    assert blocks.at["22:20000000-22000000", "n_untested"] == 3
    assert calls.at["CAUSAL", "untested_neighbours"] == "CONSTANT,LOST,ZERO"


def test_twins_with_opposite_z_are_both_dropped_and_named(blocks):
    clash = blocks.loc["22:28000000-30000000"]
    assert f"ld_outliers=rs{ROW['clash'] + 1},rs{ROW['clash'] + 2}" in clash["flags"].split(";")
    assert clash["lead_p"] > 1e-4
    assert blocks["flags"].str.contains("ld_outliers").sum() == 1


def test_the_mhc_is_fine_mapped_only_on_request(run, world, tmp_path):
    for method in ("focus", "joint"):
        assert "MHC" not in set(read_result(run, "trait", f"{method}.genes")["gene"])
    config = world.study.write(tmp_path, BLOCKS, MODELS, world.z) | {"fine_map_mhc": True}
    analysis = InMemory(tmp_path, config)
    analysis.analyse("trait", methods=["focus", "joint"])
    for method in ("focus", "joint"):
        assert analysis.result("trait", f"{method}.genes").set_index("gene").at["MHC", "pip"] > 0.5


def test_odd_names_stay_text(run):
    table = pd.read_csv(run / "results/trait/twas.tsv", sep="\t", dtype=str, keep_default_na=False)
    assert {"NA", "'=1+1", "<b>", "a;b"} <= set(table["gene"])
    assert set(table["tissue"]) == {"Liver", "'=a;b", "<i>x"}
    page = (run / "results" / "trait" / "report.html").read_text()
    assert "<i>x" not in page
    assert "&lt;i&gt;x" in page
    summary = (run / "results" / "summary.tsv").read_text().splitlines()
    assert [line.split("\t")[0] for line in summary] == ["trait", "trait", "NA"]


def test_a_trait_with_no_signal_gets_complete_tables(run):
    for table in ("calls", "focus.pairs", "focus.genes"):
        empty = read_result(run, "NA", table)
        assert empty.empty
        assert list(empty) == list(read_result(run, "trait", table))
    assert len(read_result(run, "NA", "twas")) == len(MODELS) + 2
    assert read_result(run, "NA", "joint.genes")["pip"].max() < 0.1
    assert (run / "results" / "NA" / "report.html").exists()


def test_twas_alone_on_blocks_fetched_by_name(world, real_data, tmp_path, monkeypatch):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        host = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("TWASFLOW_BLOCKS_URL", host)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        served = tmp_path / "served" / published_blocks("EUR", "GRCh37").url.removeprefix(host)
        served.parent.mkdir(parents=True)
        served.symlink_to(real_data / "blocks" / "EUR.GRCh37.bed")
        config = world.study.write(tmp_path, BLOCKS, MODELS, world.z)
        config["references"]["ref"]["blocks"] = "EUR"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            run_to_end(tmp_path, config | {"chromosomes": [22], "methods": [], "jobs_per_step": 1})
        finally:
            server.shutdown()
    twas = read_result(tmp_path, "trait", "twas").set_index("gene")
    assert twas.at["CAUSAL", "block"] == "22:19912358-22357325"
    assert not {"MHC", "ONX"} & set(twas.index)
    assert len(read_result(tmp_path, "trait", "blocks")) == 24
    tables = {path.name for path in (tmp_path / "results" / "trait").glob("*.tsv")}
    assert tables == {"genes.tsv", "twas.tsv", "blocks.tsv", "qc.tsv", "imputed.tsv"}


def _missing_file(config, gwas):
    config["panels"]["own"]["weights"] = "absent.tsv"
    return gwas


def _unknown_key(config, gwas):
    config["focus"] = {"max_casual": 3}
    return gwas


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (_missing_file, ["absent.tsv"]),
        (_unknown_key, ["max_casual"]),
        (lambda _, gwas: gwas.drop(columns="effect_allele"), ["gwas.tsv", "effect_allele"]),
        (
            lambda _, gwas: gwas.assign(variant=gwas["variant"] + "000", pos=gwas["pos"] + 1),
            ["gwas.tsv", "overlap", "rs1000"],
        ),
    ],
    ids=["missing file", "unknown key", "missing column", "no overlap"],
)
def test_bad_input_gives_one_clear_error_and_no_table(world, tmp_path, spoil, words):
    config = world.study.write(tmp_path, BLOCKS, MODELS, world.z)
    gwas = spoil(config, pd.read_csv(tmp_path / "gwas.tsv", sep="\t"))
    gwas.to_csv(tmp_path / "gwas.tsv", sep="\t", index=False)
    finished = run_workflow(tmp_path, config)
    assert finished.returncode != 0
    assert "Traceback" not in finished.stdout
    _, message = finished.stdout.split(ERROR_MARK)
    assert all(word in message for word in words), message
    assert not list(tmp_path.glob("results/trait/*"))
