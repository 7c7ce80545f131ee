"""Each panel, or a sample of a large one, tried on the genotypes and beside the others."""

import os

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twasflow.constants import CONSTANTS
from twasflow.data.panel import AlignedPanel
from twasflow.data.tissues import check_tissue
from twasflow.errors import InputError
from twasflow.harmonise.coverage import LEAST_MODELS, in_regions
from twasflow.harmonise.genes import join_models
from twasflow.io.genes import read_genes
from twasflow.io.genotypes import Genotypes
from twasflow.io.qtl.donors import training_people
from twasflow.io.qtl.expression import donors_with_expression
from twasflow.io.store import read_array
from twasflow.io.weights.cache import read_aligned
from twasflow.qtl.studies import prepare_expression
from twasflow.settings import PanelFile
from twasflow.workflow.check.trial import PANEL_BYTES, Extent, Trial
from twasflow.workflow.jobs.known import read_known
from twasflow.workflow.preflight import glance_at_eqtls
from twasflow.workflow.step import Job, plain
from twasflow.workflow.steps.analysis import Analysis

SAMPLE_MODELS = 50
# Opening a FUSION model costs as much as reading this many bytes.
_BYTES_A_FILE = 100_000


def try_panel(trial: Trial, job: Job) -> None:
    source, genotypes = job.options["source"], job.options["variants"].job
    reader = job.options["panel"].job if source.kind == "weights" else job
    is_small = _can_read_whole(trial, source, reader.reads[0].files)
    if not is_small or trial.extent(genotypes) < Extent.SAMPLE:
        trial.report.sampled(f"the panel {source.panel}")
    if source.kind == "weights":
        _try_weights(trial, job, genotypes, is_small)
    elif is_small and trial.extent(*job.needs) >= Extent.SAMPLE:
        trial.run(job)
        most = pc.max(pq.read_table(job.models.path, columns=["n"])["n"]).as_py()
        trial.report.note(f"up to {most:,.0f} donors" if most else "no number of donors: give `n:`")
        step = f"finding the eQTLs and training the weights of the panel {source.panel}"
        trial.report.left_to_run(step)
    elif source.kind == "eqtls":
        # The start of a file may lie on any chromosome, so it is not compared with the genotypes.
        trial.report.note(glance_at_eqtls(job, whole=is_small))
    elif trial.extent(donors := job.options["donors"].job):
        tested = job.options["cohort"] and trial.extent(genotypes)
        cohort = Genotypes(genotypes.manifest.path).people if tested else None
        people = training_people(source.weights, Genotypes(donors.manifest.path).people, cohort)
        donors_with_expression(source.weights, people)
        if is_small:
            trial.report.findings(prepare_expression(source, people)[0].qc)


def _can_read_whole(trial: Trial, source: PanelFile, paths: list[str]) -> bool:
    """Of a panel with too many tissues to read them all, one shows the faults that they share."""
    cost = sum(max(os.path.getsize(path), _BYTES_A_FILE) for path in paths)
    tissues = trial.settings.panels[source.panel]
    if cost > trial.panel_bytes or (source != tissues[0] and cost * len(tissues) > PANEL_BYTES):
        return False
    trial.panel_bytes -= cost
    return True


def _try_weights(trial: Trial, job: Job, genotypes: Job, is_small: bool) -> None:
    """A fault in a sample counts only if the whole file has it too."""
    imported, panel = job.options["panel"].job, job.options["source"].panel
    changes, can_align = trial.on_read_chromosomes(genotypes), bool(trial.extent(genotypes))
    if not is_small:
        try:
            trial.run(imported, limit_models=SAMPLE_MODELS, **changes)
            return trial.run(job, Extent.SAMPLE, **changes) if can_align else None
        except InputError:
            # One whole file is enough to confirm a fault that a panel's many tissues share.
            if panel in trial.faulty_panels or trial.extent(genotypes) is Extent.FRAGMENT:
                return trial.report.note("its sample has a fault too, and the rest was not read")
    trial.faulty_panels.add(panel)
    trial.run(imported)
    if can_align:
        with trial.comparing(genotypes):
            trial.run(job, Extent.SAMPLE if changes else Extent.WHOLE, **changes)
    if trial.extent(job):
        trial.faulty_panels.remove(panel)


def _aligned(job: Job) -> AlignedPanel:
    (panel,) = read_aligned([job.models.path], [job.weights.path], [job.model_values.path])
    return panel


def try_windows(trial: Trial, job: Job) -> None:
    """The real step needs whole panels of weights. Of any others, only the models are joined."""
    aligned = [output.job for output in job.options["panel_models"]]
    needs = [need for need in job.needs if "fits" not in need.outputs]
    has_weights = all(each.options["source"].kind == "weights" for each in aligned)
    is_whole = trial.extent(*aligned) is Extent.WHOLE
    if has_weights and is_whole and trial.extent(*needs) >= Extent.SAMPLE:
        return trial.run(job, fits=[])
    if job.options["moved"]:
        trial.report.left_to_run(f"moving panels from their own references to {job.label}")
    # With more panels, one that was only sampled may hold what joins the others.
    elif is_whole or (trial.extent(*aligned) and len(job.options["fits"]) < 3):
        files, genes = list(map(_aligned, aligned)), plain(job.options["genes"])
        tables, guides = [file.models.to_pandas() for file in files], [f.guides for f in files]
        trial.report.findings(join_models(tables, guides, read_genes(genes) if genes else None).qc)


def judge_models(trial: Trial, analysis: Analysis) -> None:
    """What a run refuses only as it writes a trait's tables: an unknown tissue, or few tests."""
    trait, design, report = analysis.trait, analysis.design, trial.report
    report.section(f"{trait.name}: Its tissue, and the models that it leaves testable")
    jobs = [job for panel in design.panels for job in panel.aligned]
    if trait.tissue and all(tissues := [_tissues(trial, job) for job in jobs]):
        with report.collecting():
            check_tissue(trait.tissue, set().union(*tissues))
    if not trial.extent(analysis.study.job):
        return

    # Only the run can tell what it imputes, so z-scores that miss most weights are a warning.
    z, sites = read_array(analysis.study.job.z.path), read_known(design.genotypes.job.variants.path)
    here = [job for job in jobs if job.options["variants"].job is design.genotypes.job]
    panels = [(job.options["source"], _aligned(job)) for job in here if trial.extent(job)]
    covered = [(file, _covered(own, z, sites.site)) for file, own in panels if len(own.weight)]
    advice, path = "The run stops unless it can impute enough of the rest", trait.source.path
    shortfalls = [
        f"{path} has most of the weight of only {enough.mean():.0%} of the models of the panel "
        f"{file.panel}. {advice} (`min_tested`)."
        for file, enough in covered
        if len(enough) >= LEAST_MODELS and enough.mean() < file.min_tested
    ]
    has_none = bool(covered) and not any(enough.any() for _, enough in covered)
    is_whole = len(covered) == len(jobs) and trial.extent(*jobs) is Extent.WHOLE
    if has_none and is_whole and not shortfalls:
        report.warn(f"{path} has most of the weight of no model. {advice}.")
    for text in shortfalls:
        report.warn(text)
    if has_none or shortfalls:
        report.sampled(f"what {trait.name} leaves testable")


def _tissues(trial: Trial, job: Job) -> set[str]:
    """Empty if the file may hold more than were seen."""
    source = job.options["source"]
    if source.tissue or source.kind == "expression":
        return {source.tissue or source.listed_before or source.panel}
    seen = set(_aligned(job).models["tissue"].to_pylist()) if trial.extent(job) else set()
    return seen if trial.extent(job) is Extent.WHOLE or seen == {source.panel} else set()


def _covered(panel: AlignedPanel, z: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """For each model in the regions that have z-scores, whether enough of its weight has one."""
    first, stop = panel.indptr[:-1], panel.indptr[1:]
    first, stop = first[stop > first], stop[stop > first]
    squares = panel.weight**2
    shares = np.add.reduceat(squares * ~np.isnan(z[panel.variant]), first)
    enough = shares >= CONSTANTS.min_coverage * np.add.reduceat(squares, first)
    ends = sites[panel.variant[first]], sites[panel.variant[stop - 1]]
    return enough[in_regions(sites[~np.isnan(z)], *ends)]
