"""Run multi-group cTWAS on a calibration's inputs, and score it as the workflow is scored.

cTWAS gets the trained weights, with a group for each tissue, and the same reference and blocks.
Its time is that of ctwas_sumstats() alone, without LD or the preparation of weights.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import SCENARIOS, Scenario
from benchmarks.calibration.scoring import LEVEL_KEYS, count, judged
from benchmarks.markdown import markdown_table
from twasflow.simulate.founders import standardise
from twasflow.simulate.plink import Sample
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
            ld = _write_inputs(layout, scenario, folder)
            command = ["Rscript", Path(__file__).with_name("run.R"), options.library, ld, folder]
            with (folder / "log.txt").open("wb") as log:
                if subprocess.run(command, stdout=log, stderr=subprocess.STDOUT).returncode:
                    raise SystemExit(f"cTWAS failed: see {log.name}")
        rows += [_score(layout, scenario, folder, level) for level in LEVEL_KEYS]
    write_table(layout.workdir / "ctwas" / "scores.tsv", pd.DataFrame(rows))
    print(markdown_table(pd.DataFrame(rows)))


def _write_inputs(layout: Layout, scenario: Scenario, folder: Path) -> Path:
    sample = layout.sample(scenario)
    ld = folder.parent / sample.prefix.name
    if not (ld / "regions.tsv").exists():
        _write_ld(sample, pd.read_csv(layout.blocks, sep="\t"), ld)
    regions = pd.read_csv(ld / "regions.tsv", sep="\t")
    variants = pd.concat(
        pd.read_csv(path, sep="\t", index_col="id") for path in regions["SNP_file"]
    )
    names = {"rsid": "id", "effect_allele": "A1", "other_allele": "A2"}
    gwas = pd.read_csv(layout.trait(scenario), sep="\t").rename(columns=names)
    gwas = gwas[gwas["id"].isin(variants.index)]
    weights = pd.read_csv(layout.panel(scenario.panel, "weights"), sep="\t")
    weights = weights[weights["variant"].isin(gwas["id"])]
    standardised = weights["weight"] * np.sqrt(weights["variant"].map(variants["variance"]))
    write_table(folder / "z.tsv", gwas[[*names.values(), "z"]])
    write_table(folder / "weights.tsv", weights.assign(weight=standardised))
    return ld


def _write_ld(sample: Sample, blocks: pd.DataFrame, folder: Path) -> None:
    columns = ["chrom", "id", "centimorgans", "pos", "alt", "ref"]
    bim = pd.read_csv(f"{sample.prefix}.bim", sep="\t", names=columns)
    regions = []
    for name, start, stop in blocks.itertuples(index=False):
        chrom = int(name.removeprefix("chr"))
        inside = bim[(bim["chrom"] == chrom) & bim["pos"].between(start, stop - 1)]
        genotypes = sample.read(inside.index.to_numpy())
        varies = np.ptp(genotypes, axis=1) > 0
        if not varies.any():
            continue
        ld, listed = (folder / f"{chrom}_{start}.{suffix}" for suffix in ("ld", "tsv"))
        write_table(listed, inside.assign(variance=genotypes.var(axis=1))[varies])
        scaled = standardise(genotypes[varies])
        (scaled @ scaled.T / sample.people).tofile(ld)
        regions.append((f"{chrom}_{start}_{stop}", chrom, start, stop, str(ld), str(listed)))
    columns = ["region_id", "chrom", "start", "stop", "LD_file", "SNP_file"]
    write_table(folder / "regions.tsv", pd.DataFrame(regions, columns=columns))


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
        "cpu_seconds": round(pd.read_csv(folder / "time.tsv").iloc[0, 0]),
    }


if __name__ == "__main__":
    main()
