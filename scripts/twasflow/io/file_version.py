"""A key under which what was read from a file can be held in memory until the file changes."""

import os
from pathlib import Path
from typing import NamedTuple


class FileVersion(NamedTuple):
    path: str
    # The time of its last change, which a copy cannot set back as it can the modification time.
    changed_at: int
    size: int


def file_version(path: str | Path) -> FileVersion:
    status = os.stat(path)
    return FileVersion(os.path.abspath(path), status.st_ctime_ns, status.st_size)
