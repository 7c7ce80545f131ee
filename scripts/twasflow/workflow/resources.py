"""A job's memory and time as Snakemake asks for them, doubling with each attempt."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from twasflow.workflow.commands import signed

Resource = Callable[[Any, Any, int], int]


@dataclass(frozen=True)
class Cost:
    mb: float
    minutes: float


def megabytes(*paths: Any) -> float:
    """A file that is yet to be made counts as empty: Snakemake asks again when a job is due."""
    size = 0
    for path in paths:
        with suppress(OSError):
            size += os.path.getsize(path)
    return size / 1e6


def _growing(need: Callable[[Any, Any], float]) -> Resource:
    return signed(
        lambda wildcards, input, attempt: int(need(wildcards, input) * 2 ** (attempt - 1))
    )


def scaled(base: float, per_input_mb: float) -> Resource:
    return _growing(lambda _, input: base + per_input_mb * megabytes(*input))


def memory(cost: Callable[[Any, Any], Cost]) -> Resource:
    return _growing(lambda wildcards, input: cost(wildcards, input).mb)


def minutes(cost: Callable[[Any, Any], Cost]) -> Resource:
    return _growing(lambda wildcards, input: cost(wildcards, input).minutes)
