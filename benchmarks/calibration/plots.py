"""The calibration's figures. Bars are one standard error either side."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.calibration.scenarios import MODES
from benchmarks.calibration.scoring import FDR, LEVEL_KEYS
from twasflow.io.store import atomic

# Okabe and Ito's colours, which colour-blind readers can tell apart.
STYLES = {
    "focus": {"color": "#E69F00", "marker": "s", "label": "FOCUS"},
    "mfabio": {"color": "#56B4E9", "marker": "^", "label": "mFABIO"},
    "joint": {"color": "#000000", "marker": "o", "label": "joint model"},
}
OFFSETS = {"focus": -0.22, "mfabio": 0.0, "joint": 0.22}
TITLES = {
    "false_share": "False share at q ≤ 0.05",
    "power": "Power at q ≤ 0.05",
    "power_at_true_fdr": "Power at a true FDR of 5%",
}


def plot_scenarios(path: Path, scores: pd.DataFrame, level: str) -> None:
    scenarios = list(scores["scenario"].unique())
    modes = [mode for mode in MODES if mode in set(scores["mode"])]
    figure = Figure((10, 0.8 + len(modes) * (0.8 + 0.26 * len(scenarios))), layout="constrained")
    grid = figure.subplots(len(modes), len(TITLES), sharex="col", sharey=True, squeeze=False)
    for mode, panels in zip(modes, grid, strict=True):
        for (measure, title), axes in zip(TITLES.items(), panels, strict=True):
            for method, rows in scores[scores["mode"] == mode].groupby("method", sort=False):
                heights = rows["scenario"].map(scenarios.index) + OFFSETS[method]
                errors = rows[f"{measure}_se"]
                axes.errorbar(rows[measure], heights, xerr=errors, ls="", ms=4, **STYLES[method])
            for height in range(0, len(scenarios), 2):
                axes.axhspan(height - 0.5, height + 0.5, color="0.95", zorder=0)
            axes.set_title(f"{title}: {level}, {mode}", fontsize=9)
        panels[0].axvline(FDR, color="0.4", ls="--", lw=1)
        panels[0].set_yticks(range(len(scenarios)), scenarios)
        panels[0].set_ylim(len(scenarios) - 0.5, -0.5)
    _save(figure, path)


def plot_pips(path: Path, bins: pd.DataFrame) -> None:
    modes = [mode for mode in MODES if mode in set(bins["mode"])]
    figure = Figure((8, 0.5 + 3.6 * len(modes)), layout="constrained")
    grid = figure.subplots(len(modes), len(LEVEL_KEYS), sharex=True, sharey=True, squeeze=False)
    for mode, panels in zip(modes, grid, strict=True):
        for level, axes in zip(LEVEL_KEYS, panels, strict=True):
            axes.plot([0, 1], [0, 1], color="0.4", ls="--", lw=1)
            chosen = bins[(bins["mode"] == mode) & (bins["level"] == level)].dropna()
            for method, rows in chosen.groupby("method", sort=False):
                share, errors = rows["causal_share"], rows["causal_share_se"]
                axes.errorbar(rows["mean_pip"], share, yerr=errors, ms=4, lw=1, **STYLES[method])
            axes.set(title=f"{level}, {mode}", xlabel="Mean PIP", ylabel="Share that is causal")
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    with atomic(path) as partial:
        figure.savefig(partial, dpi=130)
