"""A trait's GWAS, or its phenotype with its cohort's relatives and ancestry."""

import os
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq

from twasflow.cohort.probit import Outcome
from twasflow.cohort.trait import common_enough, judge_rarity
from twasflow.io.genotypes import Genotypes
from twasflow.io.kinship import pairs_within_families
from twasflow.io.store import read_json, read_record, write_array
from twasflow.qc import refuse_small_reference
from twasflow.workflow.check.trial import Extent, Trial
from twasflow.workflow.preflight import glance_at_gwas, glance_at_priors
from twasflow.workflow.step import Job

# Up to these, it takes seconds to test a cohort's variants, and to find its relatives and ancestry.
MOST_PEOPLE, MOST_BYTES = 5000, 10_000_000


def try_gwas(trial: Trial, job: Job) -> None:
    genotypes = job.options["variants"].job
    if trial.extent(genotypes) < Extent.SAMPLE:
        # What is wrong with the file itself is a problem, however little it is compared with.
        trial.report.note(*glance_at_gwas(job))
    if trial.extent(genotypes) > Extent.FRAGMENT:
        with trial.comparing(genotypes):
            trial.run(job, trial.extent(genotypes), **trial.on_read_chromosomes(genotypes))


def try_pooling(trial: Trial, job: Job) -> None:
    if trial.extent(*job.needs) is Extent.WHOLE:
        trial.run(job)
    else:
        trial.report.left_to_run(
            f"comparing the scales and the people of the studies of {job.label}"
        )


def _is_small(trial: Trial, cohort: Job) -> bool:
    size = sum(os.path.getsize(each.path) for scan in cohort.needs for each in scan.reads)
    return trial.extent(cohort) is Extent.WHOLE and size <= MOST_BYTES


def try_structure(trial: Trial, job: Job) -> None:
    cohort, settings, report = job.options["manifest"].job, job.options["settings"], trial.report
    if not trial.extent(cohort):
        return
    has_few = read_json(cohort.manifest.path)["n_people"] <= MOST_PEOPLE
    if (has_few and _is_small(trial, cohort)) or not settings.needs_markers:
        for search in job.lineage[len(cohort.lineage) :]:
            trial.run(search)
        return
    # Only the lists of relatives are read.
    trial.run(job, settings=replace(settings, relatives="keep", pcs=0, lacks_families=False))
    if settings.lacks_families:
        pairs_within_families(job.options["source"], Genotypes(cohort.manifest.path).people)
    if settings.searches or settings.lacks_families:
        report.note("the run will look for relatives in the genotypes, and leave them out")
    if settings.pcs:
        report.note("the run will add any principal components that these covariates lack")
    report.left_to_run(f"finding the relatives and ancestry of {job.label}")


def try_phenotype(trial: Trial, job: Job) -> None:
    """A sample of the genotypes still has all their people."""
    if trial.extent(job.options["structure"].job):
        readable = [
            (file, manifest)
            for file, manifest in zip(job.options["expression"], job.options["donors"], strict=True)
            if trial.extent(manifest.job)
        ]
        files, donors = [file.path for file, _ in readable], [own.path for _, own in readable]
        trial.run(job, expression=files, donors=donors)
    else:
        trial.report.note("not checked until the cohort's people can be read")


def try_scores(trial: Trial, job: Job) -> None:
    cohort, null_model = job.options["variants"].job, job.options["null"].job
    if not trial.extent(null_model):
        return
    if _is_small(trial, cohort):
        trial.run(job.options["scores"].job)
        return trial.run(job)
    trial.report.left_to_run(f"testing the variants for {job.label}")
    people = read_record(null_model.outcome.path, Outcome)
    frequency = pq.read_table(cohort.variants.path, columns=["frequency"])[0].to_numpy()
    if (measured := ~np.isnan(frequency)).any():
        trial.report.findings(judge_rarity(job.label, frequency[measured], people))
    if measured.all():
        # It is known which variants will have a z-score.
        write_array(job.z.path, np.where(common_enough(frequency, people), 0, np.nan))
        trial.extents[job.key] = Extent.SAMPLE


def judge_reference(trial: Trial, job: Job) -> None:
    """As the fit itself does. A mixture's size depends on the shares that are found."""
    genotypes = job.options["manifest"].job
    if trial.extent(genotypes) and not job.options["in_sample"]:
        described = read_json(genotypes.manifest.path)
        if "n_people" in described:
            refuse_small_reference(genotypes.label, described["n_people"], fine_mapping=True)


def try_priors(trial: Trial, job: Job) -> None:
    glance_at_priors(job)
