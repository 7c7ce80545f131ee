"""What every job does for its files: verify what it reads, and seal and protect what it writes."""

import math
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from twasflow.io.privacy import Privacy
from twasflow.io.seals import empty_folder
from twasflow.io.store import ALWAYS_CHECKED_BYTES, atomic, sealing, verify
from twasflow.workflow.paths import folder_in, whole


def _is_cached(path: str | Path) -> bool:
    cache = os.environ.get("TWASFLOW_CACHE")
    return bool(cache and folder_in(cache, path))


def _cached_files(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _cached_files(each)
    elif isinstance(value, str) and os.path.isfile(value) and _is_cached(value):
        yield value


def verify_inputs(arguments: dict[str, Any], in_pack: bool) -> list[str]:
    """Returns the files of the cache that the arguments name."""
    found = []
    for value in arguments.values():
        # A mapping of files is there to look things up in.
        in_part = in_pack or isinstance(value, dict)
        for path in _cached_files(value):
            found.append(path)
            for file in [path] if in_part else _with_companions(Path(path)):
                verify(file, ALWAYS_CHECKED_BYTES if in_part else math.inf)
    return found


def _with_companions(path: Path) -> list[Any]:
    """A manifest or a scan stands for files that no rule names."""
    if path.suffix != ".json":
        return [path]
    converted = path.parent.glob("scans/[!.]*.pgen") if path.stem == "manifest" else []
    return [*filter(Path.is_file, path.parent.glob(f"{path.stem}.*")), *converted]


def keeping_private(sources: list[str]) -> AbstractContextManager[None]:
    """Seal and protect the cache's files. Results hold nothing about a person."""
    # The cache's own folders guard the new files as they do the old.
    privacy = Privacy.of(sources, [path for path in sources if not _is_cached(path)])

    def create(path: Path) -> bool:
        if cached := _is_cached(path):
            privacy.create(path)
        return cached

    return sealing(create)


@contextmanager
def filling(folder: str) -> Iterator[None]:
    empty_folder(Path(folder))
    os.makedirs(folder, exist_ok=True)
    yield
    mark(whole(folder))


def mark(path: str) -> None:
    with atomic(path) as partial:
        partial.touch()
