"""`twasflow check`: run the workflow's first steps in seconds, and list every problem at once.

Small inputs go through the steps as they are. The modules here choose a sample of a large one.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from twasflow.settings import Settings
from twasflow.workflow.check import genotypes, panels, traits
from twasflow.workflow.check.genes import check_gene_step
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.trial import Attempt, Trial
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import refuse_overwriting

# How each module of jobs/ is tried. Of any other step, only the inputs are listed.
ATTEMPTS: dict[str, Attempt] = {
    "variants": genotypes.try_genotypes,
    "list_matrices": genotypes.try_matrices,
    "mix_references": genotypes.try_mixture,
    "judge_blocks": genotypes.try_blocks,
    "download_blocks": genotypes.try_download,
    "cut_blocks": genotypes.leave_cutting,
    "structure": traits.try_structure,
    "align_panel": panels.try_panel,
    "windows": panels.try_windows,
    "sumstats": traits.try_gwas,
    "meta_analysis": traits.try_pooling,
    "null_model": traits.try_phenotype,
    "gwas": traits.try_scores,
    "fit": traits.judge_reference,
    "learn": traits.try_priors,
}


def check_inputs(settings: Settings) -> CheckReport:
    """Check what a run would read: a reference or a panel that no trait uses is left alone."""
    report = CheckReport()
    for key in ("outdir", "cachedir"):
        _check_folder(key, Path(getattr(settings, key)), report)
    with tempfile.TemporaryDirectory() as folder, report.collecting():
        plan = Plan(replace(settings, cachedir=folder))
        # Phenotypes that cannot be read stop the plan short of the results.
        with report.collecting():
            refuse_overwriting(plan, settings.cachedir)
        trial = Trial(report, settings, ATTEMPTS)
        for job in plan.declared:
            trial.attempt(job)
        for analysis in plan.traits.values():
            panels.judge_models(trial, analysis)
    check_gene_step(settings, report)
    return report


def _check_folder(key: str, folder: Path, report: CheckReport) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        report.problem(f"`{key}`: {nearest} is not a folder that can be written to.")
