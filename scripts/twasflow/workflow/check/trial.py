"""Run a plan's jobs in this process, and tell the user what they log."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from itertools import groupby
from logging.handlers import BufferingHandler
from typing import Any

from twasflow.errors import InputError
from twasflow.harmonise.gwas_alignment import FrequencyMismatch
from twasflow.io.store import read_qc
from twasflow.settings import Settings
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.jobs.__main__ import run_step
from twasflow.workflow.step import Input, Job

Attempt = Callable[["Trial", Job], None]
# For all the panels together: up to ten seconds of reading.
PANEL_BYTES = 100_000_000


class Extent(IntEnum):
    """How much of its input a job has seen."""

    NOTHING = 0
    FRAGMENT = 1
    SOME_CHROMOSOMES = 2
    # All the genotypes' variants but the frequencies of only some, or some of a panel's models.
    SAMPLE = 3
    WHOLE = 4


class Trial:
    def __init__(
        self, report: CheckReport, settings: Settings, attempts: Mapping[str, Attempt]
    ) -> None:
        """`settings` are a run's. Nothing is written in its folders."""
        self.report, self.settings, self._attempts = report, settings, attempts
        # By the job's key. For genotypes, also the chromosomes that were read.
        self.extents: dict[str, Extent] = {}
        self.chromosomes: dict[str, list[str]] = {}
        self.panel_bytes = PANEL_BYTES
        self.faulty_panels: set[str] = set()
        self._listed: set[Input] = set()

    def attempt(self, job: Job) -> None:
        """A scan or an import is tried with the job that uses it."""
        if job.step.module in ("scan_genotypes", "import_panel"):
            return
        about = (job.step.declare.__doc__ or "").partition(".")[0]
        self.report.section(f"{job.label}: {about}")
        new = [each for own in (*job.needs, job) for each in own.reads if each not in self._listed]
        self._listed.update(new)
        for role, group in groupby(dict.fromkeys(new), lambda each: each.role):
            paths = [each.path for each in group]
            shown = paths if len(paths) <= 5 else [*paths[:3], f"and {len(paths) - 3:,} more"]
            self.report.note(f"{role}: {', '.join(shown)}")
        if attempt := self._attempts.get(job.step.module):
            with self.report.collecting():
                attempt(self, job)

    def extent(self, *jobs: Job) -> Extent:
        """The least of theirs."""
        return min(self.extents.get(job.key, Extent.NOTHING) for job in jobs)

    def run(
        self, job: Job, extent: Extent = Extent.WHOLE, is_quiet: bool = False, **changes: Any
    ) -> None:
        """Its very command, but for `changes` to its options."""
        report = CheckReport() if is_quiet else self.report
        with _noting_logs(report):
            for pack in range(job.n_packs):
                run_step(job.step.module, job.words(pack, **changes))
        self.extents[job.key] = extent
        if qc := job.outputs.get("qc") or job.outputs.get("design_qc"):
            report.findings(read_qc(qc.path))

    @contextmanager
    def comparing(self, genotypes: Job) -> Iterator[None]:
        """Report a misfit with the genotypes as firmly as the part of them that was read allows."""
        extent, is_mixture = self.extent(genotypes), genotypes.step.name == "mix_references"
        try:
            yield
        except InputError as error:
            of_frequencies = isinstance(error, FrequencyMismatch)
            # Any sample of the variants tells a mixture.
            if extent is Extent.WHOLE or (is_mixture and of_frequencies):
                raise
            if extent is Extent.FRAGMENT:
                self.report.note("too little of the genotypes was read to judge the overlap")
            elif of_frequencies:
                self.report.warn(f"In a sample of the genotypes' variants: {error}")
            elif extent is Extent.SOME_CHROMOSOMES:
                chromosomes = ", ".join(self.chromosomes[genotypes.key])
                self.report.warn(f"On chromosome {chromosomes} alone: {error}")
            else:
                raise

    def on_read_chromosomes(self, genotypes: Job) -> dict[str, Any]:
        """The change to the options of a job that is compared with these genotypes."""
        is_partial = Extent.NOTHING < self.extent(genotypes) < Extent.SAMPLE
        return {"chromosomes": self.chromosomes[genotypes.key]} if is_partial else {}


@contextmanager
def _noting_logs(report: CheckReport) -> Iterator[None]:
    root, logged = logging.getLogger(), BufferingHandler(capacity=sys.maxsize)
    level = root.level
    root.addHandler(logged)
    root.setLevel(logging.INFO)
    try:
        yield
    finally:
        root.removeHandler(logged)
        root.setLevel(level)
        report.note(*(record.getMessage() for record in logged.buffer))
