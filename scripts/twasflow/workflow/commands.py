"""How a rule calls its step."""

import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from twasflow.io.seals import COMPLETE
from twasflow.workflow.keys import as_json

# Otherwise glibc hands each window's arrays back, and a sixth of a job goes on page faults.
_KEEP_MEMORY = "MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=134217728"


def export(cache: str) -> None:
    """As part of a rule, these would make every job run again after Python has moved."""
    os.environ.update(TWASFLOW_PYTHON=sys.executable, TWASFLOW_CACHE=cache)


def step(name: str) -> str:
    """The shell command of a rule that has the params `files` and `settings`."""
    # Through a pipe, as a list of every block's files is longer than an argument may be.
    return (
        "printf '%s\\n' {params.files:q} {params.settings:q} | "
        f'{_KEEP_MEMORY} "${{{{TWASFLOW_PYTHON:-python}}}}" -P -m twasflow.workflow.jobs {name} '
        "{log:q}"
    )


def signed(function: Any) -> Callable[..., Any]:
    """Store the signature, which Snakemake would work out several times for every job."""
    function.__signature__ = inspect.signature(function)
    return function


@signed
def files(wildcards: Any, input: Any, output: Any) -> str:
    """A rule's named inputs and outputs are its step's arguments. Unnamed ones only order jobs."""
    named = {name: _unflagged(value) for name, value in [*input.items(), *output.items()]}
    filled = [_unflagged(path) for path in output if path.endswith(f"/{COMPLETE}")]
    in_pack = bool({"pack", "gene_pack", "share"} & set(wildcards.keys()))
    return as_json(named | {"filled": filled, "in_pack": in_pack})


def _unflagged(paths: Any) -> Any:
    if isinstance(paths, str):
        return paths.removesuffix(f"/{COMPLETE}")
    return list(map(_unflagged, paths))


def settings(**values: Any) -> str:
    """The step's other arguments. Snakemake reruns a job when they change."""
    return as_json(values)
