"""Time whole runs on real FUSION panels and real height, beside FUSION. Prints Markdown.

python -m benchmarks.real_height [--data DIR] [--fusion fusion_twas] [--baseline TWASFLOW]
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.genome.fusion import run_fusion
from benchmarks.genome.timing import TWASFLOW, Run, run_workflow
from benchmarks.known_genes.loci import PANELS
from benchmarks.markdown import markdown_table
from benchmarks.programs import REAL_DATA
from twasflow.simulate.tables import write_table

TRAITS = ("first", "further")


@dataclass(frozen=True)
class Study:
    # Within the folder of data: the GWAS, and the folder that holds reference/ and weights/.
    gwas: str
    inputs: str
    chromosomes: range
    # The GWAS's own names for FUSION's SNP, A1 and A2.
    columns: tuple[str, str, str]


STUDIES = {
    "chr22": Study("gwas/ukb_height_chr22.fastGWA.gz", ".", range(22, 23), ("SNP", "A1", "A2")),
    "array": Study(
        "gwas/height_array_chr13-22.glm.linear.gz", "known_genes", range(13, 23), ("ID", "A1", "AX")
    ),
}


def config_of(study: Study, data: Path) -> dict[str, Any]:
    inputs = data / study.inputs
    reference = {
        "genotypes": str(inputs / "reference" / "1000G.EUR.{chrom}"),
        "build": "GRCh37",
        "blocks": str(data / "blocks" / "EUR.GRCh37.bed"),
    }
    return {
        "chromosomes": list(study.chromosomes),
        "genes": str(data / "genes.GRCh38.tsv.gz"),
        "references": {"eur": reference},
        "panels": {name: {"weights": str(inputs / "weights" / p)} for name, p in PANELS.items()},
        "traits": {},
    }


def time_traits(study: Study, data: Path, folder: Path, twasflow: Path, cores: int) -> list[Run]:
    """The further trait is a copy of the first one's file, and shares none of its results."""
    config, runs = config_of(study, data), []
    folder.mkdir(parents=True)
    for trait in TRAITS:
        sumstats = shutil.copy(data / study.gwas, folder / f"{trait}.gz")
        config["traits"][trait] = {"sumstats": str(sumstats)}
        runs.append(run_workflow(folder, trait, config, cores, twasflow=twasflow))
    return runs


def time_fusion(study: Study, data: Path, folder: Path, fusion: Path) -> float:
    gwas = pd.read_csv(data / study.gwas, sep="\t")
    table = gwas[list(study.columns)].set_axis(["SNP", "A1", "A2"], axis="columns")
    write_table(folder / "gwas.txt", table.assign(Z=gwas["BETA"] / gwas["SE"]).dropna())
    inputs = data / study.inputs
    seconds = sum(
        run_fusion(
            fusion,
            folder / "gwas.txt",
            inputs / "weights" / pos,
            f"{inputs}/reference/1000G.EUR.",
            str(chrom),
            folder / f"{name}.{chrom}.out",
        )
        for name, pos in PANELS.items()
        for chrom in study.chromosomes
    )
    z = pd.concat(pd.read_csv(path, sep=r"\s+")["TWAS.Z"] for path in folder.glob("*.out"))
    print(f"FUSION tested {z.count():,} of {len(z):,} models.\n")
    return seconds


def compare(study: Study, folder: Path, options: argparse.Namespace) -> None:
    def runs_of(name: str, twasflow: Path) -> list[Run]:
        return time_traits(study, options.data, folder / name, twasflow, options.cores)

    ours = runs_of("ours", TWASFLOW)
    for trait, run in zip(TRAITS, ours, strict=True):
        print(f"### The {trait} trait\n\n{run.table()}\n", flush=True)
    table = pd.DataFrame({"trait": TRAITS, "CPU s": [run.cost.cpu for run in ours]})
    if options.baseline:
        table["the baseline"] = [run.cost.cpu for run in runs_of("baseline", options.baseline)]
        table["ours over it"] = table["CPU s"] / table["the baseline"]
    if options.fusion:
        table["FUSION's TWAS"] = time_fusion(study, options.data, folder / "fusion", options.fusion)
        table["over ours"] = table["FUSION's TWAS"] / table["CPU s"]
    print(markdown_table(table.round(2)), end="\n\n", flush=True)


def main() -> None:
    def absolute(path: str) -> Path:
        return Path(path).absolute()

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=absolute, default=str(REAL_DATA), help="the real data")
    parser.add_argument("--fusion", type=absolute, help="a checkout of gusevlab/fusion_twas")
    parser.add_argument("--baseline", type=absolute, help="another installation's `twasflow`")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--folder", type=absolute, help="a new folder that keeps the runs")
    parser.add_argument("--cores", type=int, default=1)
    options = parser.parse_args()
    if options.folder and options.folder.exists():
        parser.error(f"{options.folder} exists, and results cached there would spoil the timings")
    with tempfile.TemporaryDirectory() as scratch:
        # An installation compiles its kernels once, in its first run, which is not timed.
        for number, twasflow in enumerate(filter(None, [TWASFLOW, options.baseline])):
            time_traits(STUDIES["chr22"], options.data, Path(scratch, str(number)), twasflow, 1)
        for name in options.studies:
            print(f"## {name}\n", flush=True)
            compare(STUDIES[name], (options.folder or Path(scratch)) / name, options)


if __name__ == "__main__":
    main()
