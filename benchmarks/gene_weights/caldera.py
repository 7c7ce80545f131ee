"""Runs CALDERA (kheilbron/caldera) on the labelled leads. It needs R, data.table and dplyr."""

import subprocess
from pathlib import Path

import pandas as pd

from benchmarks.gene_weights.complex_traits import read_table
from twasflow.simulate.tables import write_table


def caldera_scores(checkout: Path, folder: Path, pairs: pd.DataFrame, workdir: Path) -> pd.Series:
    """For each pair of the burden labels. It finds coding leads itself, by our list."""
    result = workdir / "caldera.tsv"
    if not result.exists():
        pops = read_table(folder, "pops.tsv.gz")
        for trait, leads in pairs.drop_duplicates("lead").groupby("trait"):
            sets = {
                "locus": "lead" + leads["lead"].astype(str),
                "chr": leads["chrom"],
                "bp": leads["pos"],
                "pip": 1,
            }
            write_table(workdir / f"{trait}.sets", pd.DataFrame(sets))
            write_table(
                workdir / f"{trait}.preds",
                pd.DataFrame({"ENSGID": pops["gene"], "PoPS_Score": pops[trait]}).dropna(),
            )
        script = Path(__file__).with_name("caldera.R")
        subprocess.run(
            ["Rscript", script, checkout, workdir, result], check=True, stderr=subprocess.DEVNULL
        )
    found = pd.read_csv(result, sep="\t")
    found = found.assign(
        lead=found["locus"].str.removeprefix("lead").astype(int), gene=found["ensgid"]
    )
    scores = pairs[["lead", "gene"]].merge(found.drop_duplicates(["lead", "gene"]), how="left")[
        "caldera"
    ]
    return scores.fillna(0).set_axis(pairs.index)
