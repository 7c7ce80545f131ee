"""All that twasflow needs of Snakemake and that Snakemake offers no public way to get.

pyproject.toml bounds Snakemake's version, and a test covers each of these.
"""

import atexit
import fcntl
import os
import socket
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


def claim_locks(workflow: Any) -> None:
    """Note which of Snakemake's locks are this run's, in a file that it holds until it dies."""
    # Where the file system has no locks, Snakemake asks for --unlock after a killed run.
    with suppress(OSError):
        _claims().mkdir(parents=True, exist_ok=True)
        claim = _claims() / str(os.getpid())
        descriptor = os.open(claim, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o666)
        atexit.register(claim.unlink, missing_ok=True)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        locks = map(Path, workflow.persistence._lockfile.values())
        os.write(descriptor, "\n".join(map(_identity, locks)).encode())


def clear_dead_locks() -> None:
    """Snakemake's locks outlive a killed run. The system's lock on its claim does not.

    Only this machine's runs are judged: on GPFS and some Lustre, flock does not reach other nodes.
    """
    for claim in _claims().glob("*"):
        with suppress(OSError), open(claim, "r+", encoding="utf-8") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if claimed := stream.read().splitlines():
                for lock in _STATE.glob("locks/*.lock"):
                    if _identity(lock) in claimed:
                        lock.unlink()
                claim.unlink()


def _claims() -> Path:
    return _STATE / "twasflow.runs" / socket.gethostname()


def _identity(lock: Path) -> str:
    """A later run's lock may take the same name."""
    return f"{lock.name} {lock.stat().st_mtime_ns}"


def describe_rule(workflow: Any, name: str, text: str) -> None:
    """For --list-rules. A rule's own docstring must be written out, and cannot be a variable."""
    workflow.get_rule(name).docstring = text
