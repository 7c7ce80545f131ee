"""The checks of `twasflow check`, on just the inputs that a run is about to read."""

import logging
import sys
from dataclasses import replace

from twasflow.errors import ERROR_MARK
from twasflow.settings import Settings
from twasflow.workflow.graph import Plan
from twasflow.workflow.launch import stop
from twasflow.workflow.stamps import Stamps, made_since


def unread_inputs(plan: Plan, stamps: Stamps) -> Settings:
    """The settings without the traits, panels and annotation that the cache holds as they are."""
    traits, annotate = {}, False
    files: set[str] = set()
    for name, analysis in plan.traits.items():
        design, at = analysis.design, plan.paths.where(**analysis.keys)
        unread = {
            panel
            for fitting, home in design.placed
            for panel in fitting.panels
            if not made_since(
                [*stamps.parts(home), stamps.panel(panel)],
                at.where(genotypes=home.key, panel=panel).panel_models,
            )
        }
        studies = [stamps.study(own.key) for own in analysis.study.parts or [analysis.study]]
        new_design = bool(unread) or not made_since([stamps.design(design.key)], at.models)
        if new_design or not made_since([*stamps.parts(design.genotypes), *studies], at.z):
            traits[name] = analysis.trait
        files, annotate = files | unread, annotate or new_design
    panels: dict[str, list] = {name: [] for name in plan.settings.panels}
    for key, file in plan.panels.items():
        if key in files:
            panels[file.panel].append(file)
    genes = plan.settings.genes if annotate else None
    return replace(plan.settings, traits=traits, panels=panels, genes=genes)


def check_before(plan: Plan, stamps: Stamps, keep_going: bool) -> None:
    settings = unread_inputs(plan, stamps)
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
