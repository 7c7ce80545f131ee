"""Time the workflow on a generated study. Prints Markdown.

python -m benchmarks.genome --scale 0.1 --fusion path/to/fusion_twas
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.genome.ctwas import time_ctwas
from benchmarks.genome.fusion import time_fusion
from benchmarks.genome.genome import FULL_BLOCKS, Genome, make_genome
from benchmarks.genome.matrices import write_matrices
from benchmarks.genome.spredixcan import time_spredixcan
from benchmarks.genome.studies import (
    REFERENCE_PEOPLE,
    write_cohort_study,
    write_eqtl_panel,
    write_expression_panel,
    write_sumstats_study,
    write_traits,
)
from benchmarks.genome.timing import Run, run_workflow, timed
from benchmarks.result_tables import read_result
from twasflow.data.window import Window
from twasflow.io.store import read_records
from twasflow.simulate.seeds import stream

DRY_RUN_TRAITS = 200
COMMAND = "import sys, twasflow.cli; sys.exit(twasflow.cli.main())"
PYTHON_CALLS = """
import json, sys, time
seconds = {}
def note(name):
    seconds[name] = time.process_time() - sum(seconds.values())
import twasflow
study = twasflow.load("further.yaml")
note("Python: importing, and `load`")
for turn in ("first", "further"):
    locus = study.locus("further", sys.argv[1])
    twasflow.twas(locus), twasflow.fine_map(locus)
    note(f"Python: a {turn} locus, with `twas` and `fine_map`")
print(json.dumps(seconds))
"""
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
    n_blocks = round(FULL_BLOCKS * options.scale)
    genome = make_genome(n_blocks, options.tissues, rng, options.density, options.chromosomes)
    config = write_sumstats_study(genome, folder, rng, options.reference_people)
    if options.matrices:
        config["references"]["reference"] = write_matrices(genome, folder, options.reference_people)
    if options.eqtls:
        config["panels"] = {"eqtl": write_eqtl_panel(genome, folder, rng)}
    say(f"## Summary statistics\n\n{describe(genome)}")
    further = first_and_further(folder, config, cores)
    size = sum(path.stat().st_size for path in (folder / "cache").rglob("*")) / 1e6
    say(f"The cache, with both traits: {size:,.0f} MB.")
    gwas = config["traits"]["further"]
    twas_only = config | {"traits": {"twas_only": gwas}, "outdir": "twas_only", "methods": []}
    # The trait's own tables: its folder is new, but the tables of weights are no further work.
    twas = run_workflow(folder, "twas_only", twas_only, cores, "twas_only/twas_only/twas.tsv")
    say(f"### A further trait's TWAS alone\n\n{twas.table()}")
    seconds = {"TWAS": twas.cost.cpu, "TWAS, FOCUS and the joint model": further.cost.cpu}
    if options.together:
        names = [f"t{number}" for number in range(options.together)]
        many = config | {"traits": config["traits"] | write_traits(genome, names, folder, rng)}
        together = run_workflow(folder, "together", many, cores, "tables")
        say(f"### {options.together} further traits together\n\n{together.table()}")
        seconds[f"the same, one of {options.together}"] = together.cost.cpu / options.together
    if options.interfaces:
        time_interfaces(folder, config, cores)
    if options.fusion:
        compare_with_fusion(folder, genome, options.fusion.resolve(), seconds)
    if options.metaxcan:
        compare_with_spredixcan(folder, genome, options, twas)
    if options.ctwas:
        ours = further.cost.cpu
        peer, finished = time_ctwas(
            options.ctwas, genome, folder, "further", options.patience * ours
        )
        outcome = "finished" if finished else "was stopped"
        say(f"### Beside cTWAS\n\nIt {outcome} at {peer:.0f} CPU s, {peer / ours:.1f} times ours.")


def time_interfaces(folder: Path, config: dict[str, Any], cores: int) -> None:
    def workflow(name: str, changes: dict[str, Any], *arguments: str) -> float:
        return run_workflow(folder, name, config | changes, cores, *arguments).cost.cpu

    def python(*arguments: str) -> float:
        return timed([sys.executable, *arguments], folder, folder / "interface.log").cpu

    def command(*arguments: str) -> float:
        return python("-c", COMMAND, *arguments, "--configfile", "further.yaml")

    # Other traits may have been in the summary since.
    workflow("further", {}, "tables")
    genes = read_result(folder / "results" / "further" / "joint.genes.tsv")
    gene = genes.at[genes["pip"].idxmax(), "gene"]
    many = {f"trait{number}": config["traits"]["further"] for number in range(DRY_RUN_TRAITS)}
    seconds = {
        f"a dry run for {DRY_RUN_TRAITS} traits": workflow("dry", {"traits": many}, "--dry-run"),
        "a run with nothing to do": workflow("further", {}, "tables"),
        "one report": workflow("further", {}, "results/further/report.html"),
        "`check`": command("check"),
        "`explain`": command("explain", "further", gene),
        "`plot`": command("plot", "further", gene),
        "`clean -n`": command("clean", "-n"),
    }
    python("-c", PYTHON_CALLS, gene)
    seconds |= json.loads((folder / "interface.log").read_text().splitlines()[-1])
    seconds["a new `fdr`, for two traits"] = workflow("fdr", {"fdr": 0.1}, "tables")
    panel = {"again": {"weights": "weights/tissue1.tsv", "tissue": "again"}}
    changes = {"panels": config["panels"] | panel, "traits": {"first": config["traits"]["first"]}}
    seconds["a new panel, for one trait"] = workflow("panel", changes, "tables")
    rows = [f"| {name} | {cpu:.2f} |" for name, cpu in seconds.items()]
    say("\n".join(["### Each interface\n", "| | CPU s |", "|---|---|", *rows]))


def compare_with_fusion(folder: Path, genome: Genome, path: Path, ours: dict[str, float]) -> None:
    fusion = time_fusion(path, genome, folder, "further")
    both = fusion.results.merge(read_result(folder / "results" / "further" / "twas.tsv"))
    say(
        f"### Beside FUSION\n\nFUSION, on {len(both)} of these models: "
        f"{1000 * fusion.per_model:.1f} ms a model, or {1000 * fusion.per_model_without_start:.1f} "
        f"without its start-up of {fusion.start:.1f} s a run. "
        f"Its z-scores and ours have correlation {both['fusion_z'].corr(both['z']):.4f}."
    )
    lines = [
        "| a further trait | CPU ms a model | FUSION's time over ours | without its start-up |",
        "|---|---|---|---|",
    ]
    for label, seconds in ours.items():
        each = seconds / len(genome.models)
        ratios = f"{fusion.per_model / each:.1f} | {fusion.per_model_without_start / each:.1f}"
        lines.append(f"| {label} | {1000 * each:.2f} | {ratios} |")
    say("\n".join(lines))


def compare_with_spredixcan(
    folder: Path, genome: Genome, options: argparse.Namespace, twas: Run
) -> None:
    peer = time_spredixcan(
        options.metaxcan.resolve(), options.metaxcan_python, genome, folder, "further"
    )
    both = peer.results.merge(read_result(folder / "results" / "further" / "twas.tsv"))
    seconds = peer.per_tissue * genome.models["tissue"].nunique()
    say(
        f"### Beside S-PrediXcan\n\nOn the sparse models it takes {peer.per_tissue:.1f} CPU s "
        f"a tissue, or {seconds:.0f} s for all: {seconds / twas.cost.cpu:.1f} times our TWAS of "
        f"all models. On {len(both)} models, its z-scores and ours have correlation "
        f"{both['peer_z'].corr(both['z']):.4f}."
    )


def training_part(folder: Path, options: argparse.Namespace) -> None:
    rng = stream(options.seed, "training")
    genome = make_genome(round(FULL_BLOCKS * options.scale), options.tissues, rng, options.density)
    config = write_sumstats_study(genome, folder, rng)
    config["panels"] = {"own": write_expression_panel(genome, options.genes, folder, rng)}
    say(f"## Training {options.genes:,} genes\n\n{describe(genome)}")
    table = run_workflow(folder, "training", config, options.cores, "results/trained/own.tsv.gz")
    say(table.table())


def cohort_part(folder: Path, options: argparse.Namespace) -> None:
    rng, people = stream(options.seed, "cohort"), options.cohort_people
    genome = make_genome(options.cohort_blocks, options.tissues, rng)
    config = write_cohort_study(genome, people, folder, rng)
    say(f"## A cohort of {people:,}\n\n{describe(genome)}")
    per_block = first_and_further(folder, config, options.cores).cost.cpu / len(genome.blocks)
    packs = folder.glob("cache/windows/*/packs/*[0-9].rec")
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
            f"one float32 X'X of {label}, {variants:,} variants ({seconds:.2f} s)."
        )


PARTS = {"sumstats": sumstats_part, "cohort": cohort_part, "training": training_part}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="share of the whole genome")
    parser.add_argument("--chromosomes", type=int, default=1, help="at least so many")
    parser.add_argument("--fusion", type=Path, help="a checkout of gusevlab/fusion_twas")
    parser.add_argument("--metaxcan", type=Path, help="a checkout of hakyimlab/MetaXcan")
    parser.add_argument("--metaxcan-python", default=sys.executable, help="it needs NumPy 1")
    parser.add_argument("--ctwas", help="the R library that holds ctwas 0.5")
    parser.add_argument(
        "--patience", type=float, default=15, help="cTWAS's time over ours, at most"
    )
    parser.add_argument("--eqtls", action="store_true", help="z-scores in place of weights")
    parser.add_argument("--matrices", action="store_true", help="LD as PolyFun publishes it")
    parser.add_argument("--density", type=int, default=1, help="variants, as a multiple of HapMap3")
    parser.add_argument("--together", type=int, default=0, help="also run so many traits at once")
    parser.add_argument("--interfaces", action="store_true", help="also time each command")
    parser.add_argument("--folder", type=Path, help="a new folder that keeps the study and runs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["sumstats", "cohort"])
    parser.add_argument("--genes", type=int, default=100, help="that the part `training` trains")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--tissues", type=int, default=38)
    parser.add_argument("--reference-people", type=int, default=REFERENCE_PEOPLE)
    parser.add_argument("--cohort-people", type=int, default=50_000)
    parser.add_argument("--cohort-blocks", type=int, default=77, help="at most 100")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.folder and options.folder.exists():
        parser.error(f"{options.folder} exists, and results cached there would spoil the timings")
    if options.reference_people != REFERENCE_PEOPLE and (options.metaxcan or options.ctwas):
        parser.error(f"--metaxcan and --ctwas need a reference of {REFERENCE_PEOPLE} people")
    if options.fusion and not (options.fusion / "FUSION.assoc_test.R").is_file():
        parser.error(f"{options.fusion} holds no FUSION.assoc_test.R")
    if not 0.001 <= options.scale <= 1 or not 1 <= options.cohort_blocks <= 100:
        parser.error("--scale is from 0.001 to 1, and --cohort-blocks from 1 to 100")
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.parts:
            PARTS[part]((options.folder or Path(scratch)).resolve() / part, options)


if __name__ == "__main__":
    main()
