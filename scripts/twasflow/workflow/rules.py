"""The parts of the Snakemake rule that each step becomes, and what a run does before its jobs."""

import inspect
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from twasflow.io.store import sealing, write_json
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import record_options
from twasflow.workflow.keys import KEY_PATTERN, as_json
from twasflow.workflow.step import Job, Step, changed, find, stamps_in, target_of

COMMAND = (
    "{params.python:q} -P -m twasflow.workflow.jobs {params.step} {params.options:q} --log={log:q}"
)
# Otherwise glibc hands each window's arrays back, and a sixth of a job goes on page faults.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "134217728"}


def _signed(function: Any) -> Callable[..., Any]:
    """Store the signature, which Snakemake would work out several times for every job."""
    function.__signature__ = inspect.signature(function)
    return function


class RuleParts:
    """A job's wildcards are its name, as {job}, and its {pack}."""

    def __init__(self, plan: Plan, step: Step) -> None:
        self._plan, self.step = plan, step
        self.outputs = changed(step.paths(plan.places), str, target_of)
        first = next(find(self.outputs, str))
        wildcards = [each for each in ("{job}", "{pack}") if each in first]
        self.log_name = f"{step.name}/{'.'.join(wildcards) or step.name}"
        # A cluster job may not have declared the traits' jobs, but it is told its rule.
        names = plan.jobs.get(step.name) or plan.trait_names
        self.job_pattern = KEY_PATTERN if step.is_keyed else "|".join(map(re.escape, names))
        self.inputs = _signed(lambda wildcards: self._ask(wildcards, Job.waits_for))
        # Snakemake does not track a param that takes `input`. The keys and stamps do that.
        self.words = _signed(lambda wildcards, input: self._ask(wildcards, Job.words))
        self.python = _signed(lambda wildcards, input: sys.executable)

    def _ask(self, wildcards: Any, question: Callable[[Job, int], Any]) -> Any:
        job = self._plan.job(self.step.name, wildcards.get("job", self.step.name))
        return question(job, int(wildcards.get("pack", 0)))

    def request(self, resource: str) -> Callable[..., int]:
        """It doubles with each attempt. Taking `input` has it computed when the job is due."""

        def need(wildcards: Any, input: Any, attempt: int) -> int:
            return int(getattr(self._ask(wildcards, Job.cost), resource) * 2 ** (attempt - 1))

        return _signed(need)


def wanted_files(plan: Plan, with_reports: bool) -> list[str]:
    """Snakemake makes a missing stamp or cached file only if a target asks for it."""
    stamps = [stamp for job in plan.needed(with_reports) for stamp in job.stamps]
    files = [path for job in plan.targets(with_reports) for path in job.targets]
    return list(dict.fromkeys(stamps + files))


def prepare_jobs(plan: Plan) -> None:
    # A file that goes back to an earlier state must get its stamp anew.
    present = {Path(stamp).name for job in plan.needed() for stamp in job.stamps}
    sources = {name.partition(".")[0] for name in present}
    for stamp in stamps_in(plan.places["cache"]):
        if stamp.name not in present and stamp.name.partition(".")[0] in sources:
            stamp.unlink(missing_ok=True)
    with sealing():
        for trait, options in record_options(plan).items():
            write_json(plan.tables[trait].record_options, json.loads(as_json(options)))
