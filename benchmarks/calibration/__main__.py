"""Simulate studies, run the workflow on them, and score every run that has finished.

Running again resumes. Arguments after -- go to Snakemake.
"""

import argparse
import logging
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from benchmarks.calibration.inputs import Design, InputWriter
from benchmarks.calibration.layout import Layout
from benchmarks.calibration.report import write_report
from benchmarks.calibration.scenarios import MODES, SCENARIOS, Scenario
from benchmarks.calibration.scoring import is_finished, score_run
from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.errors import InputError
from twasflow.locations import WORKFLOW_ROOT

log = logging.getLogger(__name__)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    layout = Layout(options.workdir, options.seed, options.traits)
    every_run = [(scenario, mode) for scenario in SCENARIOS.values() for mode in scenario.modes]
    chosen = [
        (scenario, mode)
        for scenario, mode in every_run
        if scenario.name in (options.scenario or SCENARIOS) and mode in (options.mode or MODES)
    ]
    if not chosen:
        raise InputError("That scenario has no such mode: leave out --mode.")
    failed = []
    if not options.score_only:
        design = Design(**{field.name: getattr(options, field.name) for field in fields(Design)})
        InputWriter(layout, design).write(chosen)
        if options.simulate_only:
            print(f"Configs: {layout.config(*chosen[0]).parent}")
            return 0
        extra = ["--cores", str(options.cores), *options.snakemake]
        failed = [run for run in chosen if not _run_workflow(layout, *run, extra)]
    finished = [run for run in every_run if run not in failed and is_finished(layout, *run)]
    if not finished:
        raise InputError(f"No run has finished in {layout.study}, so there is nothing to score.")
    page = write_report(layout.study, [score_run(layout, *run) for run in finished])
    print(f"Scored {len(finished)} of {len(every_run)} runs: {page}")
    return 1 if failed else 0


def _run_workflow(layout: Layout, scenario: Scenario, mode: str, extra: list[str]) -> bool:
    config = layout.config(scenario, mode)
    command = [sys.executable, "-m", "snakemake", "tables", "--rerun-incomplete"]
    command += ["--snakefile", str(WORKFLOW_ROOT / "Snakefile"), "--configfile", str(config)]
    command += ["--directory", str(layout.workdir), *extra]
    log.info("Running %s, %s", scenario.name, mode)
    log_path = config.with_suffix(".log")
    with log_path.open("wb") as output:
        status = subprocess.run(command, stdout=output, stderr=subprocess.STDOUT).returncode
    if status:
        log.error("%s, %s failed and is not scored: see %s", scenario.name, mode, log_path)
    return status == 0


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.calibration", description=__doc__)
    add = parser.add_argument
    add("--scenario", action="append", choices=SCENARIOS, help="repeatable; default: all")
    add("--mode", action="append", choices=MODES, help="default: both")
    add("--seed", type=_positive, default=1, help="of the genes, panels and traits")
    add("--traits", type=_positive, default=7, help="in each scenario")
    add("--workdir", type=lambda path: Path(path).resolve(), default="calibration")
    add("--cores", type=_positive, default=1)
    stage = parser.add_mutually_exclusive_group()
    stage.add_argument("--simulate-only", action="store_true")
    stage.add_argument("--score-only", action="store_true")
    add("snakemake", nargs="*", help="after --, further arguments for Snakemake")
    add = parser.add_argument_group("fixed for a working directory").add_argument
    add("--genotypes", type=_absolute, help="founders, with {chrom}; default: simulated haplotypes")
    add("--blocks", type=_absolute, help="the BED file of those genotypes' blocks")
    add("--build", default="GRCh37", choices=["GRCh37", "GRCh38"])
    add("--chromosomes", nargs="+", default=["20", "21", "22"], choices=CHROMOSOMES, metavar="N")
    add("--blocks-per-chromosome", type=_positive, default=29, help="of simulated haplotypes")
    add("--population-seed", type=_positive, default=1, help="of the cohorts and references")
    add("--people", type=_positive, default=50_000, help="in the baseline; z stays as it is")
    add("--causal-pairs", type=_positive, default=30, help="of each trait")
    options = parser.parse_args(arguments)
    if (options.genotypes is None) != (options.blocks is None):
        parser.error("give --genotypes and --blocks together")
    options.chromosomes = [chrom for chrom in CHROMOSOMES if chrom in options.chromosomes]
    return options


def _absolute(path: str) -> str:
    return str(Path(path).absolute())


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above zero")
    return int(text)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"Error: {error}")
