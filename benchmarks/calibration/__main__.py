"""Simulate studies, run the workflow on them, and score every run that has finished.

Running again resumes. Arguments after -- go to Snakemake.
"""

import argparse
import logging
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import pandas as pd

from benchmarks.calibration.configs import make_config
from benchmarks.calibration.inputs import Design, InputWriter
from benchmarks.calibration.layout import Layout
from benchmarks.calibration.report import write_report
from benchmarks.calibration.scenarios import FORMS, SCENARIOS, Scenario
from benchmarks.calibration.scoring import METHODS, score
from benchmarks.programs import forget_other_code, make_tables
from twasflow.data.chromosomes import AUTOSOMES
from twasflow.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    layout = Layout(options.workdir)
    scenarios = [SCENARIOS[name] for name in options.scenario]
    runs = [(one, form) for one in scenarios for form in one.forms if form in options.form]
    if options.only != "scores":
        design = Design(**{field.name: getattr(options, field.name) for field in fields(Design)})
        InputWriter(layout, design).write(runs)
    if options.only == "inputs":
        return 0
    extra = ["--cores", str(options.cores), *options.snakemake]
    succeeded = options.only == "scores" or _run(layout, runs, options.method, extra)
    scores, candidates = score(layout)
    if scores.empty:
        raise InputError(f"No run has finished in {layout.workdir}, so there is nothing to score.")
    blocks = len(pd.read_csv(layout.blocks, sep="\t"))
    print(f"Scores: {write_report(layout.workdir, scores, candidates, blocks)}")
    return 0 if succeeded else 1


def _run(
    layout: Layout,
    runs: Sequence[tuple[Scenario, str]],
    methods: Sequence[str],
    extra: Sequence[str],
) -> bool:
    forget_other_code(layout.runs)
    groups: dict[tuple[Path, str], list[Scenario]] = {}
    for scenario, form in runs:
        results = layout.results(form, scenario)
        applicable = [m for m in methods if m != "mfabio" or scenario.trait.case_share]
        if not all((results / f"{method}.pairs.tsv").exists() for method in applicable):
            groups.setdefault((layout.run(form, scenario), form), []).append(scenario)
    succeeded = [
        make_tables(make_config(layout, form, group, methods), folder, extra)
        for (folder, form), group in groups.items()
    ]
    return all(succeeded)


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.calibration", description=__doc__)
    add = parser.add_argument
    add("--scenario", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), help="default: all")
    usual = [form for form in FORMS if form != "expression"]
    add("--form", nargs="+", choices=FORMS, default=usual, help="default: all but expression")
    add("--method", nargs="+", choices=METHODS, default=["joint"], help="default: joint")
    add("--workdir", type=lambda path: Path(path).resolve(), default="calibration")
    add("--cores", type=_positive, default=1)
    add("--only", choices=["inputs", "scores"], help="leave out the other stages")
    add("snakemake", nargs="*", help="after --, further arguments for Snakemake")
    add = parser.add_argument_group("fixed for a working directory").add_argument
    add("--seed", type=_positive, default=1)
    add("--genotypes", type=_absolute, help="founders: a PLINK 1 prefix; default: simulated ones")
    add("--blocks", type=_absolute, help="the BED file of those genotypes' blocks")
    add("--chromosomes", nargs="+", default=["20", "21", "22"], choices=AUTOSOMES, metavar="N")
    add("--blocks-per-chromosome", type=_positive, default=29, help="of simulated founders")
    add("--copies", type=_positive, default=6, help="of those chromosomes in the study's genome")
    options = parser.parse_args(arguments)
    if (options.genotypes is None) != (options.blocks is None):
        parser.error("give --genotypes and --blocks together")
    options.chromosomes = [chrom for chrom in AUTOSOMES if chrom in options.chromosomes]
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
