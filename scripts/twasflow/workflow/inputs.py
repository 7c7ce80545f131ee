"""The user's files: the guard against writing over any, and their list for run.json."""

import os
from pathlib import Path
from typing import Any

from twasflow.errors import InputError
from twasflow.io.patterns import is_pattern, pattern_files
from twasflow.io.seals import is_sealed
from twasflow.workflow.graph import Plan
from twasflow.workflow.keys import entry_of, size_and_time
from twasflow.workflow.record import recorded_files
from twasflow.workflow.step import Input, Output


def named_inputs(plan: Plan) -> list[Input]:
    """What the jobs read, with the config's own files and any that it names to no purpose."""
    read = (each for job in plan.needed() for each in job.reads)
    return list(dict.fromkeys([*(Input("config", path) for path in plan.settings.inputs), *read]))


def input_files(plan: Plan) -> list[str]:
    return list(dict.fromkeys(path for each in named_inputs(plan) for path in each.files))


def result_files(plan: Plan) -> list[Path]:
    """What a run writes in the output folder, but for figures, logs and benchmarks."""
    jobs = plan.targets(with_reports=True)
    return [Path(output.path).absolute() for job in jobs for output in job.published]


def refuse_overwriting(plan: Plan, cachedir: str | None = None) -> None:
    """Snakemake deletes a job's outputs before it starts, and again if it fails.

    `cachedir` is the run's, if the plan has another.
    """
    present = [path for path in result_files(plan) if os.path.lexists(path)]
    identities = {_identity(os.lstat(path)) for path in present}
    for path in input_files(plan) if present else ():
        if identities & {_identity(os.lstat(path)), _identity(os.stat(path))}:
            raise InputError(
                f"{path} is an input, but the results would overwrite it. Copy it to another "
                "place and name the copy, or choose another `outdir`."
            )
    cache = os.path.realpath(cachedir or plan.settings.cachedir)
    for path in plan.settings.inputs:
        if entry_of(cache, real := Path(path).resolve()) and is_sealed(real):
            raise InputError(f"{path} is an input, but a part of the cache. Name a copy of it.")
    for result in present:
        if not _is_own(result, plan):
            raise InputError(
                f"the results would overwrite {result}, which twasflow did not write. Move it, or "
                "choose another `outdir`."
            )


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _is_own(path: Path, plan: Plan) -> bool:
    """A trait's record lists its files. Those that span traits are of any folder that has run."""
    outdir, trait = Path(plan.settings.outdir), path.parent.name
    if path.parent.parent == outdir and trait in plan.tables:
        record = path.with_name("run.json")
        if not record.exists():
            return (outdir / "logs" / plan.tables[trait].step.name / f"{trait}.log").exists()
        return path.name in recorded_files(record)
    return (outdir / "logs" / ".started").exists() or any(
        map(recorded_files, outdir.glob("*/run.json"))
    )


def record_options(plan: Plan) -> dict[str, dict[str, Any]]:
    """By trait: what its job needs to write run.json, and to remove the last run's files."""
    # An earlier run's GWAS, say, may be an input in a trait's folder.
    paths = [*plan.settings.inputs, *map(os.path.realpath, plan.settings.inputs)]
    kept = [(path.parent.resolve(), path.name) for path in map(Path, paths)]
    found = {}
    for trait, job in plan.tables.items():
        real = Path(plan.settings.outdir, trait).resolve()
        sources = list(
            map(_source, dict.fromkeys(each for own in job.lineage for each in own.reads))
        )
        # Blocks that were downloaded or cut lie in the cache.
        made = (own.options.get("blocks") for own in job.lineage)
        sources += [
            {"role": "blocks", "path": str(Path(each.path).absolute())}
            for each in made
            if isinstance(each, Output)
        ]
        found[trait] = {
            "settings": plan.trait_settings(trait),
            "sources": sorted(sources, key=lambda source: source["role"] != "trait"),
            "spared": sorted({name for folder, name in kept if folder == real}),
            "results": [*(Path(each.path).name for each in job.published), "report.html"],
        }
    return found


def _source(read: Input) -> dict[str, Any]:
    found: dict[str, Any] = {"role": read.role, "path": read.path}
    if read.find_files:
        # One digest stands for the thousands of files that a FUSION panel names.
        found |= {"n_files": read.state.n_files, "identity": read.state.identity}
        if is_pattern(read.path):
            found |= size_and_time(*pattern_files(read.path))
    return found
