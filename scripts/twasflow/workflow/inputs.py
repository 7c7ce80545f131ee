"""All the files that a config reads, and the guard that keeps a run from writing over any file."""

import json
import os
from pathlib import Path

from twasflow.errors import InputError
from twasflow.io.seals import is_sealed
from twasflow.workflow.graph import Plan
from twasflow.workflow.paths import folder_in
from twasflow.workflow.stamps import Stamps

_OVER_TRAITS = ("summary.tsv", "genes.tsv", "index.html")
_OF_EVERY_TRAIT = ("summary.json", "run.json", "report.html")


def input_files(plan: Plan, stamps: Stamps) -> list[str]:
    """A key that names one file is in `settings.inputs`. These others stand for several."""
    genotypes = [path for each in plan.genotypes.values() for path in each.files]
    panels = [path for panel in plan.panels for path in stamps.panel_files(panel)]
    return list(dict.fromkeys([*plan.settings.inputs, *genotypes, *panels]))


def trait_results(plan: Plan, trait: str) -> list[str]:
    """The names of all the files that any rule writes in a trait's folder."""
    return [*plan.tables_of(trait), *_OF_EVERY_TRAIT]


def result_files(plan: Plan) -> list[Path]:
    """What a run writes in the output folder, but for figures, logs and benchmarks."""
    names = [*_OVER_TRAITS, *(f"{table}.tsv.gz" for table in plan.weight_tables)]
    names += [
        f"{trait}/{name}" for trait in plan.trait_names for name in trait_results(plan, trait)
    ]
    return [Path(plan.settings.outdir, name) for name in names]


def inputs_within(plan: Plan, folder: Path) -> list[str]:
    """The names of the inputs in a folder of results: an earlier run's GWAS, say."""
    inputs = [*plan.settings.inputs, *map(os.path.realpath, plan.settings.inputs)]
    real = folder.resolve()
    return sorted({path.name for path in map(Path, inputs) if path.parent.resolve() == real})


def refuse_overwriting(plan: Plan, stamps: Stamps) -> None:
    """Snakemake deletes a job's outputs before it starts, and again if it fails."""
    present = [path for path in result_files(plan) if os.path.lexists(path)]
    identities = {_identity(os.lstat(path)) for path in present}
    for path in input_files(plan, stamps) if present else ():
        if identities & {_identity(os.lstat(path)), _identity(os.stat(path))}:
            raise InputError(
                f"{path} is an input, but the results would overwrite it. Copy it to another "
                "place and name the copy, or choose another `outdir`."
            )
    for path in plan.settings.inputs:
        real = Path(path).resolve()
        folder = folder_in(os.path.realpath(plan.settings.cachedir), real)
        if folder not in (None, "blocks") and is_sealed(real):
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
    outdir = Path(plan.settings.outdir)
    if path.parent.parent == outdir and path.parent.name in plan.trait_names:
        record = path.with_name("run.json")
        if not record.exists():
            return (outdir / "logs" / "trait_tables" / f"{path.parent.name}.log").exists()
        return path.name in recorded_files(record)
    return (outdir / "logs" / ".started").exists() or any(
        map(recorded_files, outdir.glob("*/run.json"))
    )


def recorded_files(record: Path) -> list[str]:
    """The files of a trait's folder that the run behind this run.json wrote."""
    try:
        return [*json.loads(record.read_bytes())["files"], *_OF_EVERY_TRAIT]
    except (OSError, ValueError, KeyError, TypeError):
        return []
