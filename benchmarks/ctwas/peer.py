"""Write what cTWAS reads, and run it."""

import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.simulate.founders import standardise
from twasflow.simulate.plink import Sample
from twasflow.simulate.tables import write_table


def write_ld(samples: Iterable[Sample], blocks: pd.DataFrame, folder: Path) -> None:
    """A matrix for each block. The samples hold different chromosomes."""
    regions = [region for sample in samples for region in _write_regions(sample, blocks, folder)]
    columns = ["region_id", "chrom", "start", "stop", "LD_file", "SNP_file"]
    write_table(folder / "regions.tsv", pd.DataFrame(regions, columns=columns))


def _write_regions(sample: Sample, blocks: pd.DataFrame, folder: Path) -> Iterator[tuple]:
    columns = ["chrom", "id", "centimorgans", "pos", "alt", "ref"]
    bim = pd.read_csv(f"{sample.prefix}.bim", sep="\t", names=columns)
    for name, start, stop in blocks.itertuples(index=False):
        chrom = int(name.removeprefix("chr"))
        inside = bim[(bim["chrom"] == chrom) & bim["pos"].between(start, stop - 1)]
        if inside.empty:
            continue
        genotypes = sample.read(inside.index.to_numpy())
        varies = np.ptp(genotypes, axis=1) > 0
        if not varies.any():
            continue
        ld, listed = (folder / f"{chrom}_{start}.{suffix}" for suffix in ("ld", "tsv"))
        write_table(listed, inside.assign(variance=genotypes.var(axis=1))[varies])
        scaled = standardise(genotypes[varies]).astype(float)
        (scaled @ scaled.T / sample.people).tofile(ld)
        yield f"{chrom}_{start}_{stop}", chrom, start, stop, str(ld), str(listed)


def write_trait(gwas: pd.DataFrame, weights: pd.DataFrame, ld: Path, folder: Path) -> None:
    """The weights are per allele, and count the same allele as the GWAS and the reference."""
    regions = pd.read_csv(ld / "regions.tsv", sep="\t")
    variants = pd.concat(
        pd.read_csv(path, sep="\t", index_col="id") for path in regions["SNP_file"]
    )
    names = {"rsid": "id", "effect_allele": "A1", "other_allele": "A2"}
    gwas = gwas[gwas["rsid"].isin(variants.index)].rename(columns=names)
    weights = weights.loc[weights["variant"].isin(gwas["id"])]
    own = variants.loc[weights["variant"]].set_axis(weights.index)
    standardised = weights["weight"] * np.sqrt(own["variance"])
    write_table(folder / "z.tsv", gwas[[*names.values(), "z"]])
    write_table(
        folder / "weights.tsv",
        weights.assign(weight=standardised, chrom=own["chrom"], pos=own["pos"]),
    )


def run_ctwas(library: str, ld: Path, folder: Path, most_seconds: float = np.inf) -> None:
    """A fit that takes more CPU time is stopped, and leaves only its time."""
    script = Path(__file__).with_name("run.R")
    command = ["Rscript", *map(str, [script, library, ld, folder, most_seconds])]
    with (folder / "log.txt").open("wb") as log:
        if subprocess.run(command, stdout=log, stderr=subprocess.STDOUT).returncode:
            raise SystemExit(f"cTWAS failed: see {log.name}")


def fitting_seconds(folder: Path) -> float:
    """The CPU time of ctwas_sumstats() alone, without LD or the preparation of weights."""
    return float(pd.read_csv(folder / "time.tsv")["cpu_seconds"].iloc[0])
