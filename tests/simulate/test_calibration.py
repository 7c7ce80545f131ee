import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import binom

from benchmarks.calibration.__main__ import main
from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import SCENARIOS
from benchmarks.calibration.scoring import METHODS, pool, score_run, standard_error, tally
from twasflow.errors import InputError
from twasflow.io.config.read import load_settings

SMALL = [
    *("--chromosomes", "22", "--blocks-per-chromosome", "2", "--people", "2000"),
    *("--causal-pairs", "4", "--traits", "2"),
]
RUNS = [(SCENARIOS[name], mode) for name in ("baseline", "null") for mode in METHODS]


def simulate(workdir, *scenarios):
    chosen = [f"--scenario={name}" for name in scenarios]
    assert main([*SMALL, "--workdir", str(workdir), "--simulate-only", *chosen]) == 0
    return Layout(workdir.resolve(), 1, 2)


def write_results(layout, scenario, mode):
    """The joint model calls the causal pairs alone. The others add one false gene to a trait."""
    truth = pd.read_csv(layout.truth(scenario.traits), sep="\t")
    models = pd.read_csv(layout.models(scenario.panel), sep="\t")
    for trait in layout.trait_names(scenario.traits):
        causal = truth[truth["trait"] == trait]
        true = (models["gene"] + models["tissue"]).isin(causal["gene"] + causal["tissue"])
        decoy = models.index == models.index[~models["gene"].isin(causal["gene"])][0]
        block = {"block": "22:1-2", "lead_p": 1e-9, "focus_null_in_set": "true"}
        tables = {"blocks": pd.DataFrame([block])}
        tables["twas"] = models.assign(block="22:1-2", z=7.0 * true)
        for method in METHODS[mode]:
            pip = 0.98 * true + 0.99 * (decoy & (method != "joint"))
            pairs = tables["twas"].assign(pip=pip, q=1 - pip)
            pairs["in_credible_set"] = np.where(pip > 0, "true", "false")
            tables[f"{method}.pairs"] = pairs
            tables[f"{method}.genes"] = pairs.sort_values("q").drop_duplicates("gene")
        folder = layout.results(scenario, mode) / trait
        folder.mkdir(parents=True)
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.tsv", sep="\t", index=False)


def ranking(pips, true):
    results = pd.DataFrame({"pip": pips, "true": true, "q": 1 - np.array(pips), "trait": "t"})
    results["block"] = results.index.astype(str)
    return tally(results, results[results["true"]].assign(has_model=True))


def test_a_true_fdr_takes_the_longest_list_and_never_parts_ties():
    pips = np.linspace(1, 0.5, 23)
    true = [True, False, *[True] * 18, False, False, True]
    assert ranking(pips, true).found_at_true_fdr[0] == 19
    assert ranking([1.0, 1.0, 1.0], [True, True, False]).found_at_true_fdr[0] == 0


def test_errors_are_binomial_and_pooling_a_copy_does_not_shrink_them():
    counted = ranking(np.ones(400), np.arange(400) >= 40)
    assert counted.false_share[0] == 0.1
    error = standard_error(counted.false_share)
    assert error == pytest.approx(np.sqrt(0.1 * 0.9 / 400), rel=0.2)
    assert standard_error(pool([counted, counted]).false_share) == pytest.approx(error)


def test_inputs_are_written_once_and_do_not_depend_on_the_other_scenarios(tmp_path):
    alone = simulate(tmp_path / "alone", "direct_variants")
    written = {path: path.stat().st_mtime_ns for path in alone.workdir.rglob("*.[bt][es][dv]")}
    together = simulate(tmp_path / "together", "gwas_small", "direct_variants", "drifted_reference")
    simulate(alone.workdir, "direct_variants", "null")
    assert len(written) > 8
    for path, time in written.items():
        assert path.stat().st_mtime_ns == time
        if "sumstats" not in path.name:
            twin = together.workdir / path.relative_to(alone.workdir)
            assert path.read_bytes() == twin.read_bytes()
    for config in (together.study / "configs").iterdir():
        assert len(load_settings(yaml.safe_load(config.read_text()), tmp_path).traits) == 2
    with pytest.raises(InputError, match="--people 2000"):
        main([*SMALL, "--workdir", str(alone.workdir), "--people", "3000"])


def test_finished_runs_are_scored_and_judged(tmp_path):
    layout = simulate(tmp_path, "baseline", "null", "large_z")
    score = [*SMALL, "--workdir", str(tmp_path), "--score-only"]
    with pytest.raises(InputError, match="nothing to score"):
        main(score)
    for run in RUNS:
        write_results(layout, *run)
    assert main(score) == 0
    scores = pd.read_csv(
        layout.study / "calibration.tsv", sep="\t", na_values="NA", keep_default_na=False
    )
    assert set(scores["scenario"]) == {"baseline", "null", "pooled"}
    pairs = scores[scores["level"] == "pairs"].set_index(["scenario", "mode", "method"])
    joint = pairs.loc["baseline", "cohort", "joint"]
    assert list(joint[["false_share", "power", "causal_z", "all_causal"]]) == [0, 1, 7, 8]
    assert pairs.loc[("pooled", "both", "focus"), "false_calls"] == 8
    met = pd.read_csv(layout.study / "targets.tsv", sep="\t").groupby("target")["met"].all()
    assert met[met.index.str.startswith("joint")].all()
    assert not met["mFABIO paper: no calls under the null"]
    assert "| baseline | cohort | 7.0 | joint |" in (layout.study / "calibration.md").read_text()


def test_a_method_that_weighed_no_block_has_no_power(tmp_path):
    layout, run = simulate(tmp_path, "baseline"), RUNS[0]
    write_results(layout, *run)
    for path in layout.results(*run).glob("*/focus.*.tsv"):
        path.write_text(path.read_text().splitlines(keepends=True)[0])
    focus = score_run(layout, *run).tallies["focus", "genes"]
    assert (focus.calls[0], focus.power[0], focus.power_at_true_fdr[0]) == (0, 0, 0)


def test_a_small_calibration_through_the_real_workflow(tmp_path):
    study = ["--chromosomes", "22", "--blocks-per-chromosome", "14", "--people", "4000"]
    study += ["--causal-pairs", "8", "--traits", "3", "--scenario", "baseline", "--mode", "cohort"]
    assert main([*study, "--workdir", str(tmp_path)]) == 0
    scores = pd.read_csv(Layout(tmp_path, 1, 3).study / "calibration.tsv", sep="\t")
    genes = scores.query("scenario == 'baseline' and level == 'genes'").set_index("method")
    print(genes)
    assert set(genes.index) == {"focus", "mfabio", "joint"}
    assert genes.loc["joint", "false_calls"] <= binom.ppf(0.99, genes.loc["joint", "calls"], 0.05)
    # Eight signals a trait teach the priors little, so the calls are cautious.
    assert genes.loc["joint", "power"] > 0.4
    assert genes.loc["joint", "power_at_true_fdr"] > 0.6
