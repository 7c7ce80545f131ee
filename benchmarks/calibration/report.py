"""Writes the scores as tables, a figure and a page."""

from dataclasses import fields
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.calibration.scoring import COUNTS, LEVEL_KEYS, PIP_EDGES
from benchmarks.calibration.targets import Verdict, judge, scorable
from benchmarks.markdown import markdown_table
from twasflow.io.store import atomic
from twasflow.simulate.tables import write_table

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#000000", "#0072B2", "#009E73", "#E69F00", "#D55E00", "#CC79A7", "#56B4E9"]


def write_report(folder: Path, scores: pd.DataFrame, candidates: pd.DataFrame, blocks: int) -> Path:
    verdicts = pd.DataFrame(judge(scores, blocks), columns=[f.name for f in fields(Verdict)])
    write_table(folder / "scores.tsv", scores)
    write_table(folder / "targets.tsv", verdicts)
    write_table(folder / "candidates.tsv", candidates)
    _plot_pips(folder / "pips.png", scorable(candidates.reset_index(drop=True)))
    parts = [
        "# Calibration",
        f"{blocks} blocks a trait. A cell gives the false calls of all calls at q ≤ 0.05, and then "
        "the share of all causal genes or pairs that is found at a true false share of 5%.",
    ]
    for level, rows in scorable(scores).groupby("level"):
        parts += [f"## {level.capitalize()}", markdown_table(_by_scenario(rows))]
    summary = verdicts[~verdicts["met"] | verdicts["target"].str.match("pooled|calls with a")]
    parts += [
        "## Targets",
        f"{verdicts['met'].sum()} of {len(verdicts)} are met. Here are the pooled ones and every "
        "miss; targets.tsv has all.",
        markdown_table(summary),
        "![PIPs against the share that is causal](pips.png)",
    ]
    with atomic(folder / "calibration.md") as partial:
        partial.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return folder / "calibration.md"


def _run_names(rows: pd.DataFrame) -> pd.Series:
    return rows["method"] + ", " + rows["form"]


def _by_scenario(scores: pd.DataFrame) -> pd.DataFrame:
    scores = scores.assign(run=_run_names(scores))
    pooled = scores.groupby(["family", "run"], sort=False, as_index=False)[COUNTS].sum()
    rows = pd.concat([scores, pooled.assign(scenario="all " + pooled["family"])], ignore_index=True)
    power = (rows["found_at_true_fdr"] / rows["causal"]).map("; {:.2f}".format)
    cells = rows["false_calls"].astype(str) + " of " + rows["calls"].astype(str)
    rows["cell"] = cells + power.where(rows["causal"] > 0, "")
    table = rows.pivot(index="scenario", columns="run", values="cell").fillna("")
    return table.loc[rows["scenario"].unique(), rows["run"].unique()].reset_index()


def _plot_pips(path: Path, candidates: pd.DataFrame) -> None:
    joint = candidates[candidates["method"] == "joint"]
    joint = joint.assign(run=_run_names(joint), bin=pd.cut(joint["pip"], PIP_EDGES))
    figure = Figure((8, 4), layout="constrained")
    for level, axes in zip(LEVEL_KEYS, figure.subplots(1, 2, sharey=True), strict=True):
        axes.plot([0, 1], [0, 1], color="0.6", ls="--", lw=1)
        axes.set_prop_cycle(color=COLOURS)
        for run, rows in joint[joint["level"] == level].groupby("run"):
            bins = rows.groupby("bin", observed=True)[["pip", "true"]].mean()
            axes.plot(bins["pip"], bins["true"], marker="o", ms=4, lw=1, label=run)
        axes.set(title=level.capitalize(), xlabel="Mean PIP", ylabel="Share that is causal")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    with atomic(path) as partial:
        figure.savefig(partial, dpi=110)
