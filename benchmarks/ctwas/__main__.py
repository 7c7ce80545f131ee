"""Run multi-group cTWAS on a calibration's inputs, and score it as the workflow is scored.

cTWAS gets the trained weights, with a group for each tissue, and the same reference and blocks.
Its time is that of ctwas_sumstats() alone, without LD or the preparation of weights.
"""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import SCENARIOS, Scenario
from benchmarks.calibration.scoring import LEVEL_KEYS, count, judged
from benchmarks.ctwas.peer import fitting_seconds, run_ctwas, write_ld, write_trait
from benchmarks.markdown import markdown_table
from twasflow.simulate.tables import write_table

# The threshold that cTWAS's own documentation uses.
USUAL_PIP = 0.8


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ctwas", description=__doc__)
    add = parser.add_argument
    add("--library", required=True, help="the R library that holds ctwas 0.5")
    add("--workdir", type=lambda path: Path(path).resolve(), default="calibration")
    with_reference = [name for name, one in SCENARIOS.items() if not one.ld.is_cohort]
    add("--scenario", nargs="+", choices=with_reference, default=["mixed"])
    options = parser.parse_args()
    layout, rows = Layout(options.workdir), []
    for name in options.scenario:
        scenario, folder = SCENARIOS[name], layout.workdir / "ctwas" / name
        if not (folder / "time.tsv").exists():
            run_ctwas(options.library, _write_inputs(layout, scenario, folder), folder)
        rows += [_score(layout, scenario, folder, level) for level in LEVEL_KEYS]
    write_table(layout.workdir / "ctwas" / "scores.tsv", pd.DataFrame(rows))
    print(markdown_table(pd.DataFrame(rows)))


def _write_inputs(layout: Layout, scenario: Scenario, folder: Path) -> Path:
    sample = layout.sample(scenario)
    ld = folder.parent / sample.prefix.name
    if not (ld / "regions.tsv").exists():
        write_ld([sample], pd.read_csv(layout.blocks, sep="\t"), ld)
    gwas = pd.read_csv(layout.trait(scenario), sep="\t")
    write_trait(gwas, pd.read_csv(layout.panel(scenario.panel, "weights"), sep="\t"), ld, folder)
    return ld


def _score(layout: Layout, scenario: Scenario, folder: Path, level: str) -> dict[str, object]:
    results = pd.read_csv(folder / f"{level}.tsv", sep="\t").sort_values("pip", ascending=False)
    q = (1 - results["pip"]).expanding().mean().groupby(results["pip"]).transform("max")
    results = judged(layout, scenario, results.assign(q=q), level)
    usual = results["true"][results["pip"] > USUAL_PIP]
    return {
        "scenario": scenario.name,
        "level": level,
        **count(layout, scenario, results, level),
        f"over_{USUAL_PIP}": len(usual),
        f"false_over_{USUAL_PIP}": int((~usual).sum()),
        "cpu_seconds": round(fitting_seconds(folder)),
    }


if __name__ == "__main__":
    main()
