"""The calibration's tables: TSV files, and one Markdown page."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration.plots import plot_pips, plot_scenarios
from benchmarks.calibration.scenarios import MODES
from benchmarks.calibration.scoring import (
    LEVEL_KEYS,
    METHODS,
    PIP_EDGES,
    RunScore,
    Tally,
    pool,
    ratio,
    standard_error,
)
from benchmarks.calibration.targets import counts_for, judge
from twasflow.io.store import atomic

COUNTS = ("all_causal", "causal", "calls", "false_calls")
MEASURES = ("false_share", "power", "power_of_all", "power_at_true_fdr")
INTRODUCTION = """\
# Calibration

Calls are at q ≤ 0.05. A called gene is true if it is causal in any tissue. Power is the share found
of the causal genes (or pairs) that have a model in the panel; `causal` counts those. Each figure is
given ± its standard error, from a bootstrap over each trait's blocks. `causal z` is the median TWAS
|z| of the causal pairs. Pooled pairs leave out the scenario whose causal tissues are not measured.
FOCUS weighs every block, with a GWAS hit or not.
"""


def write_report(folder: Path, runs: Sequence[RunScore]) -> Path:
    """Write every table and plot, and return the Markdown page."""
    rows = list(_rows(runs))
    scores = pd.DataFrame(labels | _measures(tally) for labels, tally in rows)
    pips = pd.concat(_pip_bins(tally).assign(**labels) for labels, tally in rows)
    pips = pips[["scenario", "mode", "level", "method", *_pip_bins(rows[0][1]).columns]]
    verdicts = pd.DataFrame(map(asdict, judge(runs)))
    for name, table in (("calibration", scores), ("pips", pips), ("targets", verdicts)):
        with atomic(folder / f"{name}.tsv") as partial:
            table.to_csv(partial, sep="\t", index=False, na_rep="NA", float_format="%.4g")
    for level in LEVEL_KEYS:
        plot_scenarios(folder / f"{level}.png", scores[scores["level"] == level], level)
    plot_pips(folder / "pips.png", pips[pips["scenario"] == "pooled"])
    page = folder / "calibration.md"
    with atomic(page) as partial:
        partial.write_text(_page(scores, verdicts), encoding="utf-8")
    return page


def _rows(runs: Sequence[RunScore]) -> Iterator[tuple[dict[str, object], Tally]]:
    for level in LEVEL_KEYS:
        counted = [run for run in runs if counts_for(run, level)]
        groups = [(run.scenario.name, run.mode, [run], run.causal_z) for run in runs]
        for mode in MODES:
            groups.append(("pooled", mode, [run for run in counted if run.mode == mode], np.nan))
        if len({run.mode for run in counted}) > 1:
            groups.append(("pooled", "both", counted, np.nan))
        for scenario, mode, members, causal_z in groups:
            for method in METHODS["cohort"]:
                if members and all((method, level) in run.tallies for run in members):
                    labels = {"scenario": scenario, "mode": mode, "level": level, "method": method}
                    tally = pool(run.tallies[method, level] for run in members)
                    yield labels | {"causal_z": causal_z}, tally


def _measures(tally: Tally) -> dict[str, float]:
    row = {count: getattr(tally, count)[0] for count in COUNTS}
    for measure in MEASURES:
        values = getattr(tally, measure)
        row |= {measure: values[0], f"{measure}_se": standard_error(values)}
    return row


def _pip_bins(tally: Tally) -> pd.DataFrame:
    count, summed_pip, causal = tally.bins
    share = ratio(causal, count)
    return pd.DataFrame(
        {
            "pip_from": PIP_EDGES[:-1],
            "pip_to": PIP_EDGES[1:],
            "count": count.astype(int),
            "mean_pip": ratio(summed_pip, count),
            "causal_share": share,
            "causal_share_se": np.sqrt(ratio(share * (1 - share), count)),
        }
    )


def _page(scores: pd.DataFrame, verdicts: pd.DataFrame) -> str:
    summary = verdicts.groupby("target", sort=False)["met"].agg(met="sum", cases="size")
    missed = verdicts[~verdicts["met"]].drop(columns="met")
    sections = [INTRODUCTION, "## Targets\n", _markdown(summary.reset_index())]
    if len(missed):
        sections += ["Missed:\n", _markdown(missed)]
    for level, rows in scores.groupby("level"):
        table = rows[["scenario", "mode", "method", "causal", "calls"]].copy()
        table.insert(2, "causal z", rows["causal_z"].map("{:.1f}".format, na_action="ignore"))
        for measure, title in (
            ("false_share", "false share"),
            ("power", "power"),
            ("power_at_true_fdr", "power at a true FDR of 5%"),
        ):
            table[title] = [
                None if np.isnan(value) else f"{value:.3f} ± {error:.3f}"
                for value, error in zip(rows[measure], rows[f"{measure}_se"], strict=True)
            ]
        sections += [f"## {level.capitalize()}\n", f"![{level}]({level}.png)\n", _markdown(table)]
    return "\n".join([*sections, "## PIPs\n", "![PIP calibration](pips.png)\n"])


def _markdown(table: pd.DataFrame) -> str:
    body = table.astype(object).where(table.notna(), "").to_numpy()
    rows = [table.columns, ["---"] * table.shape[1], *body]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
