import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks.calibration.__main__ import main
from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import SCENARIOS
from benchmarks.calibration.scoring import found_at_true_fdr
from benchmarks.programs import forget_other_code
from twasflow.errors import InputError

SMALL = ["--chromosomes", "22", "--blocks-per-chromosome", "3", "--copies", "2"]


def simulate(workdir, *scenarios):
    chosen = ["--scenario", *scenarios, "--form", "weights", "--only", "inputs"]
    assert main([*SMALL, "--workdir", str(workdir), *chosen]) == 0
    return Layout(workdir.resolve())


def write_results(layout, scenario, decoys):
    """The causal pairs are called, below `decoys` false genes."""
    truth = pd.read_csv(layout.truth(scenario), sep="\t").query("kind == 'pair'")
    models = pd.read_csv(layout.models(scenario.panel), sep="\t").drop_duplicates("gene")
    false = models[~models["gene"].isin(truth["gene"])][-decoys or len(models) :]
    table = pd.concat([truth.assign(pip=0.98), false.assign(pip=0.99)]).assign(q=0.02)
    folder = layout.results("weights", scenario)
    folder.mkdir(parents=True)
    for level in ("genes", "pairs"):
        table.to_csv(folder / f"joint.{level}.tsv", sep="\t", index=False)


def test_a_true_fdr_takes_the_longest_list_and_never_parts_ties():
    true = [True, False, *[True] * 18, False, False, True]
    assert found_at_true_fdr(np.linspace(1, 0.5, 23), true) == 19
    assert found_at_true_fdr([1.0, 1.0, 1.0], [True, True, False]) == 0
    assert found_at_true_fdr([], []) == 0


def test_inputs_are_written_once_and_do_not_depend_on_the_other_scenarios(tmp_path):
    alone = simulate(tmp_path / "alone", "mixed")
    written = {path: path.stat().st_mtime_ns for path in alone.workdir.rglob("*.[bt][es][dv]")}
    together = simulate(tmp_path / "together", "untyped", "reference_100", "mixed")
    simulate(alone.workdir, "mixed", "no_gene")
    assert len(written) > 7
    for path, time in written.items():
        assert path.stat().st_mtime_ns == time
        twin = together.workdir / path.relative_to(alone.workdir)
        assert path.read_bytes() == twin.read_bytes()
    with pytest.raises(InputError, match="--seed 1"):
        main([*SMALL, "--workdir", str(alone.workdir), "--seed", "2"])


def test_untyped_causal_variants_are_in_no_file(tmp_path):
    layout, scenario = simulate(tmp_path, "untyped"), SCENARIOS["untyped"]
    typed = pd.read_csv(f"{layout.sample(scenario).prefix}.bim", sep="\t", header=None)[1]
    causal = pd.read_csv(layout.truth(scenario), sep="\t")["variant"].dropna()
    assert causal.isin(typed).mean() < 0.6
    assert pd.read_csv(layout.trait(scenario), sep="\t")["rsid"].isin(typed).all()
    weights = pd.read_csv(layout.panel(scenario.panel, "bare"), sep="\t")
    assert weights["variant"].isin(typed).all()


def test_finished_runs_are_scored_and_judged(tmp_path):
    layout = simulate(tmp_path, "modelled_genes", "no_gene", "baseline")
    score = ["--workdir", str(tmp_path), "--only", "scores"]
    with pytest.raises(InputError, match="nothing to score"):
        main(score)
    write_results(layout, SCENARIOS["modelled_genes"], decoys=0)
    write_results(layout, SCENARIOS["no_gene"], decoys=1)
    write_results(layout, SCENARIOS["baseline"], decoys=3)
    assert main(score) == 0
    verdicts = pd.read_csv(tmp_path / "targets.tsv", sep="\t")
    genes = verdicts[verdicts["case"].str.contains("genes, weights")]
    assert list(zip(genes["measured"], genes["met"], strict=True)) == [
        ("0.500 (4 of 8)", False),
        ("0 of 2", True),
        ("1 of 1", False),
        ("3 of 5", False),
    ]
    assert "| baseline | 3 of 5; 0.00 |" in (tmp_path / "calibration.md").read_text()


def test_results_of_other_code_are_not_kept(tmp_path):
    source, result = tmp_path / "scripts" / "model.py", tmp_path / "runs" / "calls.tsv"
    source.parent.mkdir()
    for code, kept in (("old", False), ("old", True), ("new", False)):
        source.write_text(code)
        forget_other_code(result.parent, tmp_path)
        assert result.exists() == kept
        result.touch()


def test_a_small_calibration_through_the_real_workflow(tmp_path):
    study = ["--chromosomes", "22", "--blocks-per-chromosome", "14", "--copies", "5"]
    study += ["--scenario", "baseline", "--form", "weights", "--method", "joint", "focus"]
    assert main([*study, "--workdir", str(tmp_path)]) == 0
    scores = pd.read_csv(tmp_path / "scores.tsv", sep="\t")
    genes = scores.query("level == 'genes'").set_index("method")
    print(genes)
    assert set(genes.index) == {"focus", "joint"}
    joint = genes.loc["joint"]
    assert joint["false_calls"] <= binom.ppf(0.99, joint["calls"], 0.05)
    assert joint["calls"] - joint["false_calls"] > 0.4 * joint["causal_with_model"]
    assert joint["found_at_true_fdr"] > 0.6 * joint["causal_with_model"]
