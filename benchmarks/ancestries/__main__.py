"""Simulate meta-analyses of three ancestries, run the workflow and its peers, and score them."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.ancestries.inputs import FORMS, SCENARIOS, make_config, write_inputs
from benchmarks.ancestries.peers import run_ma_focus, run_multisusie
from benchmarks.ancestries.world import read_world
from benchmarks.calibration.scoring import FDR, found_at_true_fdr
from benchmarks.genome.timing import run_workflow
from benchmarks.markdown import markdown_table
from twasflow.simulate.seeds import stream

_KEYS = ["block", "signal"]


def main() -> None:
    options = _parse()
    folder = options.workdir.absolute()
    inputs = folder / "inputs"
    if not inputs.exists():
        rng = stream(options.seed, "world")
        world = read_world(options.regions, options.people, options.copies, options.spacing, rng)
        write_inputs(inputs, world, options.seed)
    runs = [
        (name, form)
        for name in options.scenario
        for form in SCENARIOS[name]
        if form in options.form
    ]
    run_workflow(folder, "all", make_config(inputs, runs), options.cores, "tables")
    sets, genes = [], []
    for scenario, form in runs:
        results, labels = (
            folder / "results" / f"{scenario}.{form}",
            {"scenario": scenario, "form": form},
        )
        sets.append(
            labels
            | _score_sets(_read(results / "variants.tsv"), inputs / scenario)
            | _score_signals(results)
        )
        if scenario == "genes":
            genes.append(labels | _score_genes(_read(results / "joint.genes.tsv"), inputs))
    for scenario in ("variants", "complete") if options.multisusie else ():
        found = run_multisusie(options.multisusie, inputs, scenario)
        for level in (0.95, 0.99, 0.999):
            labels = {"scenario": scenario, "form": f"MultiSuSiE at {level}"}
            sets.append(labels | _score_sets(_credible(found, level), inputs / scenario))
    if options.ma_focus:
        pips, seconds = run_ma_focus(options.ma_focus, inputs, folder / "ma_focus")
        genes.append({"form": f"MA-FOCUS, in {seconds:.0f} CPU s"} | _score_genes(pips, inputs))
    for rows in filter(None, (sets, genes)):
        print(markdown_table(pd.DataFrame(rows, dtype=object).fillna("")), end="\n\n")
    for form in options.time:
        config = make_config(inputs, [("genes", form)]) | {"outdir": "timed"}
        (trait,) = config["traits"].values()
        # Under a new name it is a further trait: the references and the panel are in the cache.
        config["traits"] = {f"timed{len(list(folder.glob('timed/*')))}": trait}
        print(form, run_workflow(folder, "timed", config, 1, "tables").table(), "", sep="\n")


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t")


def _causal(scenario: Path, kind: str) -> pd.Series:
    truth = _read(scenario / "truth.tsv")
    return truth["name"][truth["kind"] == kind]


def _credible(variants: pd.DataFrame, level: float) -> pd.DataFrame:
    ranked = variants.sort_values("pip", ascending=False)
    return ranked[ranked.groupby(_KEYS)["pip"].cumsum() - ranked["pip"] < level]


def _score_sets(variants: pd.DataFrame, scenario: Path) -> dict[str, object]:
    """Of every set, however weak its signal."""
    causal = variants["variant"].isin(_causal(scenario, "variant"))
    by_set = causal.groupby([variants[key] for key in _KEYS])
    return {
        "sets": by_set.ngroups,
        "hold a cause": f"{by_set.any().mean():.0%}",
        "mean size": f"{by_set.size().mean():.1f}",
        "median size": f"{by_set.size().median():.0f}",
    }


def _score_signals(results: Path) -> dict[str, object]:
    signals = _read(results / "signals.tsv")
    scores: dict[str, object] = {"further signals": int(signals["block"].duplicated().sum())}
    if (results / "studies.tsv").exists():
        p = _read(results / "studies.tsv").drop_duplicates(_KEYS)["heterogeneity_p"]
        scores["heterogeneous"] = int((p < 0.001).sum())
    return scores


def _score_genes(genes: pd.DataFrame, inputs: Path) -> dict[str, object]:
    genes = genes.dropna(subset="pip").sort_values("pip", ascending=False)
    true = genes["gene"].isin(_causal(inputs / "genes", "gene"))
    called = (1 - genes["pip"]).cumsum() <= FDR * np.arange(1, len(genes) + 1)
    return {
        "calls": int(called.sum()),
        "false": int((called & ~true).sum()),
        "bound": int(binom.ppf(0.95, called.sum(), FDR)),
        "found at a true 5%": found_at_true_fdr(genes["pip"], true),
    }


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.ancestries", description=__doc__)
    parser.add_argument("workdir", type=Path, help="its inputs are kept, if it has them")
    parser.add_argument("--regions", type=Path, help="a folder of 1000 Genomes' VCFs, of 1 Mb each")
    parser.add_argument("--people", type=Path, help="1000 Genomes' table of sample and super_pop")
    parser.add_argument("--copies", type=int, default=10, help="blocks for each region")
    parser.add_argument("--spacing", type=int, default=4, help="one variant in this many is kept")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument("--form", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--time", nargs="+", choices=FORMS, default=[], help="forms to time alone")
    parser.add_argument("--ma-focus", type=Path, help="its command, focus")
    parser.add_argument("--multisusie", type=Path, help="the folder that holds its package")
    return parser.parse_args()


if __name__ == "__main__":
    main()
