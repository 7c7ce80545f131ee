"""run.json: what one trait's results were made from, and which files they are."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from twasflow import __version__
from twasflow.constants import CONSTANTS
from twasflow.io.store import read_json
from twasflow.methods.genes.weights import shipped_weights
from twasflow.methods.protocol import find_method
from twasflow.results.figure_files import remove_figures
from twasflow.workflow.keys import size_and_time

_LIBRARIES = (
    "snakemake", "numpy", "scipy", "numba", "pandas", "pyarrow", "pgenlib", "pysam", "bgen",
    "pyreadr",
)  # fmt: skip


def run_record(
    settings: dict[str, Any], sources: list[dict[str, Any]], checksums: list[str], files: list[str]
) -> dict[str, Any]:
    """`checksums` are the files in which jobs noted the state of what they read."""
    versions = {"twasflow": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    as_read = {path: state for file in checksums for path, state in read_json(file).items()}
    inputs = [
        source
        if "bytes" in source
        else source | (as_read.get(source["path"]) or size_and_time(source["path"]))
        for source in sources
    ]
    own = {name: find_method(name).constants for name in settings["methods"]}
    own["genes"] = shipped_weights() if "calls.tsv" in files else None
    constants = {name: asdict(each) for name, each in ({"shared": CONSTANTS} | own).items() if each}
    return {
        "versions": versions,
        "settings": settings,
        "constants": constants,
        "inputs": inputs,
        "files": files,
    }


def recorded_files(record: Path) -> list[str]:
    """The files of a trait's folder that the run behind this run.json wrote."""
    try:
        return [
            *json.loads(record.read_bytes())["files"],
            "summary.json",
            "run.json",
            "report.html",
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def remove_earlier_files(record: Path, spared: list[str]) -> None:
    """Remove what the run behind this run.json wrote, which would pass for the present run's."""
    for name in set(recorded_files(record)) - {record.name, *spared}:
        path = record.with_name(Path(name).name)
        if path.is_file():
            path.unlink()
    remove_figures(record.with_name("figures"))
