"""The checksums of a job's input files, taken as the job reads them."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from twasflow.errors import InputError
from twasflow.io.store import write_json
from twasflow.workflow.keys import file_state


def size_and_time(*paths: str) -> dict[str, Any]:
    """Of several files, their whole size and the latest time."""
    found = list(map(os.stat, paths))
    modified = datetime.fromtimestamp(max(status.st_mtime for status in found), UTC)
    size = sum(status.st_size for status in found)
    return {"bytes": size, "modified": modified.isoformat(timespec="seconds")}


@contextmanager
def noting_checksums(paths: list[str], output: str) -> Iterator[None]:
    before, noted = file_state(paths), {}
    for path in paths:
        with open(path, "rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        noted[path] = size_and_time(path) | {"sha256": checksum}
    yield
    if file_state(paths) != before:
        raise InputError(f"{' or '.join(paths)} changed while it was read. Run again.")
    write_json(output, noted)
