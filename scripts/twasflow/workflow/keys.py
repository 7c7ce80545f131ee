"""Names of cached results. A name holds a digest of every setting that the result depends on."""

import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Iterable
from typing import Any

from twasflow import CACHE_VERSION, __version__
from twasflow.constants import CONSTANTS

KEY_PATTERN = r"[A-Za-z0-9_\-]+"


def as_json(value: Any) -> str:
    return json.dumps(value, default=dataclasses.asdict, sort_keys=True)


def digest(*values: Any) -> str:
    return hashlib.sha256(as_json(values).encode()).hexdigest()[:12]


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "_", name)[:60]


def key(name: str, *settings: Any) -> str:
    return f"{_slug(name)}-{digest(__version__, CACHE_VERSION, CONSTANTS, name, *settings)}"


def file_name(name: str) -> str:
    """A user's name as a safe file name, which no other name shares."""
    return name if name == _slug(name) else f"{_slug(name)}-{digest(name)}"


@dataclasses.dataclass(frozen=True)
class FileState:
    n_files: int
    size: int
    # Changes with any file's size or time, also when an older file takes a newer one's place.
    identity: str


def file_state(paths: Iterable[str]) -> FileState:
    found = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)]
    return FileState(len(found), sum(size for size, _ in found), digest(found))
