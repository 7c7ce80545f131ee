"""What every job does for its files: verify what it reads, and seal and protect what it writes."""

import hashlib
import inspect
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from twasflow.errors import InputError
from twasflow.io.privacy import Privacy
from twasflow.io.seals import empty_folder, whole
from twasflow.io.store import ALWAYS_CHECKED_BYTES, atomic, read_json, sealing, verify, write_json
from twasflow.workflow.keys import entry_of, file_state, size_and_time


@contextmanager
def in_custody(
    arguments: dict[str, Any],
    *,
    cachedir: str | None = None,
    people_in: Sequence[str] = (),
    filled: Sequence[str] = (),
    checksums_of: Sequence[str] = (),
    checksums_to: str | None = None,
    also_check: str | None = None,
    in_pack: bool = False,
) -> Iterator[None]:
    """Around a step that is given `arguments`. The keywords are those of jobs/__main__.py."""

    def is_cached(path: str | Path) -> bool:
        return bool(cachedir and entry_of(cachedir, path))

    cached = _verified([*arguments.values(), also_check], is_cached, in_pack)
    # The cache's own folders guard the new files as they do the old.
    privacy = Privacy.of([*cached, *people_in], [path for path in people_in if not is_cached(path)])

    def create(path: Path) -> bool:
        """Results hold nothing about a person, and are neither sealed nor private."""
        if in_cache := is_cached(path):
            privacy.create(path)
        return in_cache

    before = file_state(checksums_of)
    checksums = {str(Path(path).absolute()): _with_checksum(path) for path in checksums_of}
    with sealing(create):
        for folder in filled:
            empty_folder(Path(folder))
            os.makedirs(folder, exist_ok=True)
        yield
        if file_state(checksums_of) != before:
            raise InputError(f"{' or '.join(checksums_of)} changed while it was read. Run again.")
        if checksums_to:
            write_json(checksums_to, checksums)
        for folder in filled:
            # Snakemake takes a small file with the same content for an unchanged one.
            with atomic(whole(folder)) as partial:
                partial.write_text(f"{time.time_ns()}\n")


JOB_OPTIONS = list(inspect.signature(in_custody).parameters)[1:]


def _with_checksum(path: str) -> dict[str, Any]:
    with open(path, "rb") as stream:
        return size_and_time(path) | {"sha256": hashlib.file_digest(stream, "sha256").hexdigest()}


def _verified(value: Any, is_cached: Callable[[str], bool], in_part: bool) -> list[str]:
    """The files of the cache that an argument names. `in_part` says that only a part is read."""
    if isinstance(value, dict):
        # A mapping of files is there to look things up in.
        return _verified(list(value.values()), is_cached, True)
    if isinstance(value, list):
        return [path for each in value for path in _verified(each, is_cached, in_part)]
    if not (isinstance(value, str) and os.path.isfile(value) and is_cached(value)):
        return []
    for file in [value] if in_part else _with_companions(Path(value)):
        verify(file, ALWAYS_CHECKED_BYTES if in_part else math.inf)
    return [value]


def _with_companions(path: Path) -> list[Any]:
    """A manifest or a scan stands for files that no rule names."""
    if path.suffix != ".json":
        return [path]
    parts = read_json(path).get("parts", []) if path.stem == "manifest" else []
    converted = [path.parent / part["path"] for part in parts]
    return list(filter(Path.is_file, [*path.parent.glob(f"{path.stem}.*"), *converted]))
