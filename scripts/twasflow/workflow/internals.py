"""All that twasflow needs of Snakemake and that Snakemake offers no public way to get.

pyproject.toml bounds Snakemake's version, and a test covers each of these.
"""

import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_STATE = Path(".snakemake")


def keeps_going() -> bool:
    """Whether --keep-going is set, which a Snakefile is told only after it has been read."""
    from snakemake.cli import parse_args

    return parse_args(sys.argv[1:])[1].keep_going


def will_keep_going(workflow: Any) -> bool:
    """The same, once the run has started."""
    return workflow.execution_settings.keep_going


def drop_default_rate_limit(workflow: Any) -> None:
    """Under any limit, each finished job adds a timer that wakes the scheduler every second for as
    long as jobs wait, so its time grows with the square of their number.

    The default of 100 jobs a second is never reached. A user's own limit stays.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def has_profile(name: str) -> bool:
    from snakemake.cli import get_profile_dir

    return bool(get_profile_dir(name))


def clear_stale_locks(*folders: str) -> None:
    """Snakemake's locks outlive a killed run. The system's lock, held here until exit, does not.

    Only locks on files in `folders` go: --unlock would also free another workflow's.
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
