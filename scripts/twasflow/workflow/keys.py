"""Names of cached results. A name holds a digest of every setting that the result depends on."""

import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from twasflow import CACHE_VERSION, __version__
from twasflow.constants import CONSTANTS

KEY_PATTERN = r"[A-Za-z0-9_]*-[0-9a-f]{12}"
# An entry of the cache is a step's folder, and a key in it. The results may lie in the same place,
# and their weights/ may have folders that are named alike.
_ENTRY = re.compile(rf"(?!weights/)\w+/{KEY_PATTERN}[^/]*(?=/|$)")


def as_json(value: Any) -> str:
    return json.dumps(value, default=dataclasses.asdict, sort_keys=True)


def digest(*values: Any) -> str:
    return hashlib.sha256(as_json(values).encode()).hexdigest()[:12]


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "_", name)[:60]


def key(name: str, *settings: Any) -> str:
    return f"{_slug(name)}-{digest(__version__, CACHE_VERSION, CONSTANTS, name, *settings)}"


def entry_of(cache: str, path: str | os.PathLike) -> str | None:
    """The entry of the cache that holds the path, which `twasflow clean` keeps or removes whole."""
    match = _ENTRY.match(os.path.relpath(path, cache))
    return match and os.path.join(cache, match[0])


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


def size_and_time(*paths: str) -> dict[str, Any]:
    """Of several files, their whole size and the latest time."""
    found = list(map(os.stat, paths))
    modified = datetime.fromtimestamp(max(status.st_mtime for status in found), UTC)
    size = sum(status.st_size for status in found)
    return {"bytes": size, "modified": modified.isoformat(timespec="seconds")}
