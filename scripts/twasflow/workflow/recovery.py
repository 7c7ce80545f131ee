"""Clear what a killed run left behind, so that the same command simply goes on."""

import fcntl
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

_STATE = Path(".snakemake")
_PARTIAL = re.compile(r"\.partial-\d+-(.+)")


def clear_stale_locks(*folders: str) -> None:
    """Snakemake's locks outlive a killed run. The system's lock, held here until exit, does not.

    Only locks on files in `folders` go: another workflow may run in the same directory.
    """
    # Where the file system has no locks, Snakemake asks for --unlock.
    with suppress(OSError):
        _STATE.mkdir(exist_ok=True)
        descriptor = os.open(_STATE / "twasflow.running", os.O_RDWR | os.O_CREAT, 0o666)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            prefixes = tuple(os.fsencode(f"{folder}/") for folder in folders)
            for lock in _STATE.glob("locks/*.lock"):
                if any(line.startswith(prefixes) for line in lock.read_bytes().splitlines()):
                    lock.unlink()
        fcntl.flock(descriptor, fcntl.LOCK_SH)


def remove_partial_files(jobs: Iterable[Any], started: float) -> None:
    """Remove scratch files that lay untouched while this run made the file they were to become.

    Any other may belong to a live analysis that shares the cache.
    """
    for folder in {Path(output).parent for job in jobs for output in job.output}:
        for partial in folder.glob(".partial-*"):
            if name := _PARTIAL.fullmatch(partial.name):
                with suppress(OSError):
                    if partial.stat().st_mtime < started <= (folder / name[1]).stat().st_mtime:
                        partial.unlink()
