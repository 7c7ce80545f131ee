"""Record the versions, settings and input files behind a trait's results."""

import hashlib
import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from twasflow import __version__
from twasflow.io.store import write_json

_LIBRARIES = (
    "snakemake", "numpy", "scipy", "numba", "pandas", "pyarrow", "pgenlib", "pysam", "bgen",
    "pyreadr",
)  # fmt: skip
# Genotypes and panels are too large to read once more for every trait.
_HASHED_ROLES = ("trait", "blocks")


def run(*, settings: dict[str, Any], sources: list[dict[str, Any]], record: str) -> None:
    versions = {"twasflow": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    inputs = [source | _identity(source["path"], source["role"]) for source in sources]
    write_json(record, {"versions": versions, "settings": settings, "inputs": inputs})


def _identity(path: str, role: str) -> dict[str, Any]:
    status = os.stat(path)
    modified = datetime.fromtimestamp(status.st_mtime, UTC).isoformat(timespec="seconds")
    identity = {"bytes": status.st_size, "modified": modified}
    if role in _HASHED_ROLES:
        with open(path, "rb") as stream:
            identity["sha256"] = hashlib.file_digest(stream, "sha256").hexdigest()
    return identity
