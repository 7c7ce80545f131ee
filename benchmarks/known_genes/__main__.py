"""Run the workflow on real loci whose gene is known, and score each method's genes.

docs/calibration.md describes the folder of loci. Running again reuses finished results.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmarks.known_genes.loci import (
    read_truth,
    run_loci,
    with_geuvadis,
    with_ids_of,
    workflow_config,
)
from benchmarks.known_genes.scoring import METHODS, likely_false, measure, read_genes
from benchmarks.markdown import markdown_table
from benchmarks.programs import REAL_DATA, run_main
from benchmarks.training.geuvadis import Files
from twasflow.simulate.tables import write_table


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    truth = read_truth(options.loci)
    if options.geuvadis:
        truth = truth[truth["chrom"] == "22"]
    config = workflow_config(options.loci, truth, options.blocks, options.genes)
    if "genes" in config:
        truth = with_ids_of(config["genes"], truth)
    if options.geuvadis:
        config = with_geuvadis(config, Files(options.geuvadis.resolve()))
    results = run_loci(config, options.workdir / "run", options.cores)
    genes = {method: read_genes(results, method, truth) for method in METHODS}
    table = pd.DataFrame({"method": name} | measure(own, truth) for name, own in genes.items())
    write_table(options.workdir / "likely_false.tsv", likely_false(genes["genes"], truth))
    write_table(options.workdir / "scores.tsv", table)
    print(markdown_table(table))
    return 0


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.known_genes", description=__doc__)
    add = parser.add_argument
    add("--loci", type=Path, default=REAL_DATA / "known_genes", help="default: %(default)s")
    add("--blocks", type=Path, help="default: ../blocks/EUR.GRCh37.bed from there, or a download")
    add("--genes", help="an annotation, or none; default: the GTF among the loci")
    add("--geuvadis", type=Path, help="train this folder's panel, and score chromosome 22 with it")
    add("--workdir", type=Path, default="known-genes")
    add("--cores", type=int, default=1)
    options = parser.parse_args(arguments)
    options.loci, options.workdir = options.loci.resolve(), options.workdir.resolve()
    return options


if __name__ == "__main__":
    run_main(main)
