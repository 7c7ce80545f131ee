"""Real height, thinned as if some cohorts lacked some variants, or split into studies.

A study of the share p of the people has z √p + e √(1 - p), with noise e that has the variants' LD.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.genome.timing import run_workflow
from benchmarks.markdown import markdown_table
from benchmarks.programs import REAL_DATA
from benchmarks.simulation.real import read_founders
from benchmarks.simulation.zscores import draw_z
from twasflow.simulate.mosaic import make_population
from twasflow.simulate.seeds import stream
from twasflow.simulate.tables import write_table

REFERENCE = str(REAL_DATA / "reference" / "1000G.EUR.{chrom}")
# The share of the variants that have fewer people, and the share of the people that they have.
THINNINGS = ((0.6, 0.6), (0.4, 0.6), (0.5, 0.7))
# Two signals are the same if their sets share a variant, or their leads are this close.
_NEAR_BASES = 50_000


def write_traits(folder: Path, seed: int) -> dict[str, dict]:
    founders, rng = read_founders(REFERENCE, ["22"]), stream(seed, "uneven")
    gwas = pd.read_csv(REAL_DATA / "gwas" / "ukb_height_chr22.fastGWA.gz", sep="\t")
    noise = draw_z(make_population(founders), np.zeros(len(founders.variants)), rng)
    gwas = gwas.merge(founders.variants.assign(noise=noise), left_on="SNP", right_on="id")
    noise = gwas["noise"] * np.where(gwas["A1"] == gwas["effect_allele"], 1, -1)
    gwas = gwas[["CHR", "SNP", "POS", "A1", "A2", "N", "AF1", "BETA", "SE"]]

    def study(name: str, share, own_noise, kept=slice(None)) -> dict[str, str]:
        z = gwas["BETA"] / gwas["SE"] * np.sqrt(share) + own_noise * np.sqrt(1 - share)
        se = gwas["SE"] / np.sqrt(share)
        table = gwas.assign(N=np.rint(gwas["N"] * share), BETA=z * se, SE=se)[kept]
        write_table(folder / f"{name}.tsv", table)
        return {"sumstats": f"{name}.tsv"}

    traits = {
        "whole": study("whole", 1, 0),
        "split": {"studies": [study("most", 0.7, noise), study("rest", 0.3, -noise)]},
    }
    # What fewer people alone do to signals at the edge of being found.
    traits |= {f"all_at_{share}": study(f"all_at_{share}", share, noise) for share in (0.85, 0.65)}
    for variants, people in THINNINGS:
        name, fewer = f"{variants}_at_{people}", rng.random(len(gwas)) < variants
        shares, unrelated = np.where(fewer, people, 1), rng.standard_normal(len(gwas))
        traits[f"{name}.one_cohort"] = study(f"{name}.one_cohort", shares, noise)
        traits[f"{name}.unrelated"] = study(f"{name}.unrelated", shares, unrelated)
        parts = study(f"{name}.a", people, noise), study(f"{name}.b", 1 - people, -noise, ~fewer)
        traits[f"{name}.studies"] = {"studies": list(parts)}
    return traits


def _unmatched(signals: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    members = set(others["credible_set"].str.split(",").explode())
    shared = signals["credible_set"].str.split(",").map(members.intersection).map(bool)
    gaps = np.abs(signals["pos"].to_numpy()[:, None] - others["pos"].to_numpy()).min(axis=1)
    return signals[~shared & (gaps > _NEAR_BASES)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.uneven_sizes", description=__doc__)
    parser.add_argument("workdir", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder = options.workdir.absolute()
    blocks, weights = str(REAL_DATA / "blocks" / "EUR.GRCh37.bed"), REAL_DATA / "weights"
    config = {
        "chromosomes": [22],
        "genes": str(REAL_DATA / "genes.GRCh37.tsv.gz"),
        "references": {"eur": {"genotypes": REFERENCE, "build": "GRCh37", "blocks": blocks}},
        "panels": {
            "pancreas": {"weights": str(weights / "GTExv8.EUR.Pancreas.pos")},
            "blood": {"weights": str(weights / "YFS.BLOOD.RNAARR.pos")},
        },
        "traits": write_traits(folder, options.seed),
        "methods": ["joint"],
        "jobs_per_step": 1,
    }
    run_workflow(folder, "config", config, 1, "tables")

    def read(trait: str) -> tuple[pd.DataFrame, pd.Series]:
        tables = (folder / "results" / trait / f"{name}.tsv" for name in ("signals", "joint.genes"))
        signals, genes = (pd.read_csv(path, sep="\t") for path in tables)
        return signals, genes.set_index("gene")["pip"]

    (whole, pips), rows = read("whole"), []
    for trait in config["traits"]:
        signals, own = read(trait)
        lost, gained = len(_unmatched(whole, signals)), len(_unmatched(signals, whole))
        rows.append([trait, len(signals), lost, gained, f"{(own - pips).abs().max():.3f}"])
    columns = ["GWAS", "signals", "lost", "gained", "largest change in a PIP"]
    print(markdown_table(pd.DataFrame(rows, columns=columns)))


if __name__ == "__main__":
    main()
