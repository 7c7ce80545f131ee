"""Run TWAS, FOCUS and the joint model on real loci whose gene is known, and score them.

docs/calibration.md describes the folder of loci. Running again reuses finished results.
"""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.known_genes.scoring import judge, likely_false, measure, read_genes
from benchmarks.markdown import markdown_table
from benchmarks.programs import CURRENT, REAL_DATA, RELEASE, Program
from benchmarks.training.geuvadis import Files
from twasflow.errors import InputError
from twasflow.simulate.tables import write_table

METHODS = ("joint", "focus")
PANELS = {"pancreas": "GTExv8.EUR.Pancreas.pos", "blood": "YFS.BLOOD.RNAARR.pos"}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    truth_path = options.loci / "traits" / "truth.tsv"
    if not truth_path.exists():
        raise InputError(f"{truth_path} is missing: give the folder of loci as --loci.")
    truth = pd.read_csv(truth_path, sep="\t")
    if options.geuvadis:
        truth = truth[truth["chrom"] == 22]
    programs = [Program.current(), *([Program.release(options.release)] if options.release else [])]
    scores = {}
    for program in programs:
        folder = options.workdir / program.name
        program.forget_other_code(folder)
        results = folder / "results"
        tables = [results / t / f"{m}.genes.tsv" for t in set(truth["trait"]) for m in METHODS]
        if not all(table.exists() for table in tables):
            config = _config(options.loci, options.blocks, truth)
            if options.geuvadis:
                config = _with_geuvadis(config, Files(options.geuvadis.resolve()))
            if not program.run(config, folder, ["--cores", str(options.cores)]):
                return 1
        for method in (*METHODS, "twas"):
            scores[program.name, method] = measure(read_genes(results, method, truth))
        false = likely_false(read_genes(results, "joint", truth), truth)
        write_table(options.workdir / f"likely_false.{program.name}.tsv", false)
    table = pd.DataFrame(
        {"program": program, "method": method} | row for (program, method), row in scores.items()
    )
    verdicts = pd.DataFrame(judge(scores[CURRENT, "joint"], scores.get((RELEASE, "joint"))))
    write_table(options.workdir / "scores.tsv", table)
    write_table(options.workdir / "targets.tsv", verdicts)
    print(markdown_table(table), markdown_table(verdicts), sep="\n\n")
    return 0


def _config(loci: Path, blocks: str, truth: pd.DataFrame) -> dict[str, Any]:
    genotypes = str(loci / "reference" / "1000G.EUR.{chrom}")
    return {
        "chromosomes": sorted(truth["chrom"].unique().tolist()),
        "genes": str(loci / "genes.GRCh38.tsv.gz"),
        "methods": list(METHODS),
        "jobs_per_step": 2,
        "references": {"eur": {"genotypes": genotypes, "build": "GRCh37", "blocks": blocks}},
        "panels": {name: {"weights": str(loci / "weights" / pos)} for name, pos in PANELS.items()},
        "traits": {
            trait: {
                "sumstats": str(loci / "traits" / f"{trait}.tsv.gz"),
                # The blood panel holds the very z-scores that the expression traits are made of.
                "panels": ["pancreas"] if trait.startswith("eqtl") else list(PANELS),
            }
            for trait in truth["trait"].unique()
        },
    }


def _with_geuvadis(config: dict[str, Any], files: Files) -> dict[str, Any]:
    paths = {key: str(getattr(files, key)) for key in ("expression", "genotypes", "covariates")}
    traits = {name: {"sumstats": trait["sumstats"]} for name, trait in config["traits"].items()}
    return config | {"panels": {"geuvadis": paths}, "traits": traits}


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.known_genes", description=__doc__)
    add = parser.add_argument
    add(
        "--loci",
        type=Path,
        default=REAL_DATA / "known_genes",
        help="default: %(default)s",
    )
    add("--blocks", type=Path, help="default: ../blocks/EUR.GRCh37.bed from there, or a download")
    add("--release", type=Path, help="an installed checkout, to run beside this one")
    add("--geuvadis", type=Path, help="train this folder's panel, and score chromosome 22 with it")
    add("--workdir", type=Path, default="known-genes")
    add("--cores", type=int, default=1)
    options = parser.parse_args(arguments)
    options.loci, options.workdir = options.loci.resolve(), options.workdir.resolve()
    blocks = options.blocks or options.loci.parent / "blocks" / "EUR.GRCh37.bed"
    options.blocks = str(blocks.resolve()) if options.blocks or blocks.exists() else "EUR"
    return options


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"Error: {error}")
