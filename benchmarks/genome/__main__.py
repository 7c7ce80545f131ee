"""Time the workflow on a generated study. Prints Markdown.

python -m benchmarks.genome --scale 0.1 --fusion path/to/fusion_twas
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.genome.fusion import time_fusion
from benchmarks.genome.genome import FULL_BLOCKS, Genome, make_genome
from benchmarks.genome.studies import write_cohort_study, write_sumstats_study
from benchmarks.genome.timing import Run, run_workflow, timed
from twasflow.data.window import Window
from twasflow.io.results import read_result
from twasflow.io.store import read_records
from twasflow.simulate.seeds import stream

DRY_RUN_TRAITS = 20
LARGE_BLOCK_VARIANTS = 1430
# In a process of its own, on one core. The best of three is the hardest baseline.
CROSS_PRODUCT = """
import sys, time, numpy
x = numpy.random.default_rng(0).random(tuple(map(int, sys.argv[1:])), dtype=numpy.float32)
def once():
    started = time.process_time()
    x.T @ x
    return time.process_time() - started
print(min(once() for _ in range(3)))
"""


def say(text: str) -> None:
    print(text, end="\n\n", flush=True)


def describe(genome: Genome) -> str:
    return (
        f"{len(genome.chromosomes)} chromosomes, {len(genome.variants):,} variants, "
        f"{len(genome.blocks):,} blocks, {genome.models['tissue'].nunique()} tissues, "
        f"{len(genome.models):,} models, {genome.weights.nnz:,} weights."
    )


def first_and_further(folder: Path, config: dict[str, Any], cores: int) -> Run:
    only_first = config | {"traits": {"first": config["traits"]["first"]}}
    first = run_workflow(folder, "first", only_first, cores, "tables")
    say(f"### The first trait's tables\n\n{first.table()}")
    further = run_workflow(folder, "further", config, cores, "tables")
    say(f"### A further trait's tables\n\n{further.table()}")
    say(pd.read_csv(folder / "results" / "summary.tsv", sep="\t").T.to_string(header=False))
    return further


def sumstats_part(folder: Path, options: argparse.Namespace) -> None:
    rng, cores = stream(options.seed, "sumstats"), options.cores
    genome = make_genome(round(FULL_BLOCKS * options.scale), options.tissues, rng)
    config = write_sumstats_study(genome, folder, rng)
    say(f"## Summary statistics\n\n{describe(genome)}")
    gwas = config["traits"]["further"]
    many = config | {"traits": {f"trait{number}": gwas for number in range(DRY_RUN_TRAITS)}}
    dry = run_workflow(folder, "dry", many, cores, "--dry-run").cost
    say(f"Dry run for {DRY_RUN_TRAITS} traits: {dry.cpu:.1f} CPU s, {dry.wall:.1f} s on the clock.")
    further = first_and_further(folder, config, cores)

    page = Path("results", "further", "report.html")
    report = run_workflow(folder, "report", config, cores, str(page))
    size = (folder / page).stat().st_size / 1e6
    peak_mb = report.steps["peak_mb"].max()
    say(f"Its report: {report.cost.cpu:.1f} CPU s, {peak_mb:.0f} MB of memory, {size:.2f} MB.")
    twas_only = config | {"traits": {"twas_only": gwas}, "methods": []}
    twas = run_workflow(folder, "twas_only", twas_only, cores, "tables")
    say(f"### A further trait's TWAS alone\n\n{twas.table()}")
    if options.fusion:
        compare_with_fusion(folder, genome, options.fusion.resolve(), twas, further)


def compare_with_fusion(folder: Path, genome: Genome, path: Path, twas: Run, further: Run) -> None:
    fusion = time_fusion(path, genome, folder, "further")
    both = fusion.results.merge(read_result(folder / "results" / "further" / "twas.tsv"))
    say(
        f"### Beside FUSION\n\nFUSION, on {len(both)} of these models: "
        f"{1000 * fusion.per_model:.1f} ms a model, or {1000 * fusion.per_model_without_start:.1f} "
        f"without its start-up of {fusion.start:.1f} s a run. "
        f"Its z-scores and ours have correlation {both['fusion_z'].corr(both['z']):.4f}."
    )
    lines = [
        "| a further trait | CPU ms a model | FUSION's time over ours | without FUSION's start-up "
        "| aim |",
        "|---|---|---|---|---|",
    ]
    for label, run, aim in (("TWAS", twas, 50), ("TWAS, FOCUS and the joint model", further, 5)):
        ours = run.cost.cpu / len(genome.models)
        ratios = f"{fusion.per_model / ours:.1f} | {fusion.per_model_without_start / ours:.1f}"
        lines.append(f"| {label} | {1000 * ours:.2f} | {ratios} | {aim} or more |")
    say("\n".join(lines))


def cohort_part(folder: Path, options: argparse.Namespace) -> None:
    rng, people = stream(options.seed, "cohort"), options.cohort_people
    genome = make_genome(options.cohort_blocks, options.tissues, rng)
    config = write_cohort_study(genome, people, folder, rng)
    say(f"## A cohort of {people:,}\n\n{describe(genome)}")
    per_block = first_and_further(folder, config, options.cores).cost.cpu / len(genome.blocks)
    packs = folder.glob("cache/designs/*/ld/*.windows.npy")
    windows = [len(window.variants) for pack in packs for window in read_records(pack, Window)]
    for label, variants in (
        ("a biobank's block", LARGE_BLOCK_VARIANTS),
        ("the mean window", sum(windows) // len(windows)),
        ("the mean block", len(genome.variants) // len(genome.blocks)),
    ):
        log = folder / "cross_product.log"
        timed([sys.executable, "-c", CROSS_PRODUCT, str(people), str(variants)], folder, log)
        seconds = float(log.read_text())
        say(
            f"A further trait takes {per_block:.2f} CPU s a block: {per_block / seconds:.1f} times "
            f"one float32 X'X of {label}, {variants:,} variants ({seconds:.2f} s). The aim is 3."
        )


PARTS = {"sumstats": sumstats_part, "cohort": cohort_part}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="share of the whole genome")
    parser.add_argument("--fusion", type=Path, help="a checkout of gusevlab/fusion_twas")
    parser.add_argument("--folder", type=Path, help="a new folder that keeps the study and runs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--tissues", type=int, default=38)
    parser.add_argument("--cohort-people", type=int, default=50_000)
    parser.add_argument("--cohort-blocks", type=int, default=77, help="at most 100")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.folder and options.folder.exists():
        parser.error(f"{options.folder} exists, and results cached there would spoil the timings")
    if options.fusion and not (options.fusion / "FUSION.assoc_test.R").is_file():
        parser.error(f"{options.fusion} holds no FUSION.assoc_test.R")
    if not 0.001 <= options.scale <= 1 or not 1 <= options.cohort_blocks <= 100:
        parser.error("--scale is from 0.001 to 1, and --cohort-blocks from 1 to 100")
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.parts:
            PARTS[part]((options.folder or Path(scratch)).resolve() / part, options)


if __name__ == "__main__":
    main()
