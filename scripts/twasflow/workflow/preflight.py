"""The checks of `twasflow check`, on just the inputs that a run is about to read."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from twasflow.errors import ERROR_MARK
from twasflow.settings import Settings
from twasflow.workflow.graph import Plan
from twasflow.workflow.launch import stop


def unread_inputs(plan: Plan, jobs: Iterable[Any]) -> Settings:
    """The settings without the traits, panels and annotation that none of `jobs` reads."""
    due = defaultdict(set)
    for job in jobs:
        for wildcard, value in job.wildcards_dict.items():
            due[job.rule.name, wildcard].add(value)
    studies = due["sumstats", "study"] | due["null_model", "study"]
    designs, files = due["windows", "design"], due["align_panel", "panel"]
    traits = {
        name: analysis.trait
        for name, analysis in plan.traits.items()
        if analysis.study.key in studies
        or (analysis.design.key in designs and analysis.key in due["twas", "analysis"])
    }
    panels: dict[str, list] = {name: [] for name in plan.settings.panels}
    for key, file in plan.panels.items():
        if key in files:
            panels[file.panel].append(file)
    genes = plan.settings.genes if designs else None
    return replace(plan.settings, traits=traits, panels=panels, genes=genes)


def check_before(plan: Plan, jobs: Iterable[Any], keep_going: bool) -> None:
    settings = unread_inputs(plan, jobs)
    if not settings.traits:
        return
    from twasflow.workflow.check import check_inputs

    # Readers log to the root logger, which would start to echo all of Snakemake's messages.
    logging.getLogger().addHandler(logging.NullHandler())
    print("Checking the inputs.", file=sys.stderr)
    report = check_inputs(settings, quick=True)
    for warning in report.warnings:
        print(f"twasflow warning: {warning}", file=sys.stderr)
    if report.problems:
        message = report.list_problems() if report.problems[1:] else report.problems[0]
        if not keep_going:
            stop(message)
        print(f"{ERROR_MARK}{message}\nGoing on with the rest (--keep-going).", file=sys.stderr)
