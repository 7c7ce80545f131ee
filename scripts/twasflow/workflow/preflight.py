"""Before its first job, a run glances at the files that only later jobs would read.

Genotypes and weights need no such glance: the first jobs read them.
"""

import logging
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from typing import Any

from twasflow.errors import ERROR_MARK, InputError
from twasflow.methods.protocol import find_method
from twasflow.workflow.graph import Plan
from twasflow.workflow.launch import stop
from twasflow.workflow.step import Job

SAMPLE_ROWS = 10_000


def glance_at_gwas(job: Job) -> list[str]:
    """A fault in its first rows counts only if the whole file has it too."""
    from twasflow.io.sumstats.read import iter_sumstats
    from twasflow.workflow.jobs.sumstats import described

    source, chromosomes = job.options["source"], job.options["chromosomes"]
    try:
        return described(list(iter_sumstats(source, chromosomes, SAMPLE_ROWS))[-1])
    except InputError:
        return described(deque(iter_sumstats(source, chromosomes), maxlen=1)[0])


def glance_at_eqtls(job: Job, whole: bool = False) -> str:
    from twasflow.io.qtl.eqtls import read_tests

    with tempfile.TemporaryFile() as spill:
        return f"layout: {read_tests(job.options['source'], spill, sample=not whole).layout}"


def glance_at_priors(job: Job) -> None:
    from twasflow.workflow.jobs.learn import read_priors

    if given := job.options["given"]:
        learner: Any = find_method(job.options["method"])()
        learner.learn([], [["any", "expression"]], read_priors(given.path))


def _glance(job: Job) -> Callable[[Job], object] | None:
    if job.step.name == "align_panel" and job.options["source"].kind == "eqtls":
        return glance_at_eqtls
    return {"sumstats": glance_at_gwas, "learn": glance_at_priors}.get(job.step.module)


def check_before(plan: Plan, keep_going: bool) -> None:
    # Readers log to the root logger, which would start to echo all of Snakemake's messages.
    logging.getLogger().addHandler(logging.NullHandler())
    problems: dict[str, None] = {}
    for job in plan.needed(with_reports=False):
        if (glance := _glance(job)) and not job.is_newer_than_inputs(job.targets[0]):
            try:
                glance(job)
            except (InputError, OSError) as error:
                problems[str(error)] = None
    if problems:
        message = "\n  - ".join([f"{len(problems)} problems."] * (len(problems) > 1) + [*problems])
        if not keep_going:
            stop(message)
        print(f"{ERROR_MARK}{message}\nGoing on with the rest (--keep-going).", file=sys.stderr)
