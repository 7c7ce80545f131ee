"""Try a configuration's inputs in seconds, and list every problem at once."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from twasflow.cohort.structure import Structure
from twasflow.qc import refuse_small_reference
from twasflow.settings import (
    GenotypeSource,
    PanelFile,
    PhenotypeSource,
    Settings,
    StructureSettings,
    SumstatsSource,
    Trait,
)
from twasflow.workflow.check.blocks import check_blocks
from twasflow.workflow.check.cohorts import find_structure
from twasflow.workflow.check.design import check_coverage, check_windows
from twasflow.workflow.check.genes import check_gene_step
from twasflow.workflow.check.genotypes import Survey, survey_genotypes
from twasflow.workflow.check.matrices import survey_matrices
from twasflow.workflow.check.meta_analyses import check_meta_analysis, is_meta_analysis
from twasflow.workflow.check.panels import (
    Tried,
    check_genes,
    check_panels,
    check_together,
)
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.traits import check_priors, check_trait
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import refuse_overwriting
from twasflow.workflow.stamps import Stamps

__all__ = ["CheckReport", "check_genotypes_and_panels", "check_inputs"]


def check_inputs(settings: Settings, quick: bool = False) -> CheckReport:
    """Check what a run would read: a reference or a panel that no trait uses is left alone."""
    report, plan = CheckReport(quick), None
    # A run has made its plan, and tried its folders, before it asks.
    if not quick:
        with report.collecting():
            plan = Plan(settings)
            refuse_overwriting(plan, Stamps(plan))
        for key in ("outdir", "cachedir"):
            _check_folder(key, Path(getattr(settings, key)), report)
    surveys = {}
    for name, source in settings.genotypes.items():
        if any(name in _references_of(trait, settings) for trait in settings.traits.values()):
            surveys[name] = _check_traits_on(source, settings, plan, report)
    for trait in filter(is_meta_analysis, settings.traits.values()):
        check_meta_analysis(trait, surveys, settings.chromosomes, report)
    if settings.genes:
        check_genes(settings.genes, report)
    check_gene_step(settings, report)
    return report


def _check_folder(key: str, folder: Path, report: CheckReport) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        report.problem(f"`{key}`: {nearest} is not a folder that can be written to.")


def _references_of(trait: Trait, settings: Settings) -> list[str]:
    return [*trait.references, *(settings.home(panel, trait) for panel in trait.panels)]


def _check_traits_on(
    source: GenotypeSource, settings: Settings, plan: Plan | None, report: CheckReport
) -> Survey:
    """With the panels that are aligned on it. A meta-analysis waits for its other references."""
    chromosomes, name, everyone = settings.chromosomes, source.name, settings.traits.values()
    traits = [trait for trait in everyone if trait.genotypes == name]
    panels = (p for trait in everyone for p in trait.panels if settings.home(p, trait) == name)
    files = [file for panel in dict.fromkeys(panels) for file in settings.panels[panel]]
    gwas = plan.reference(name).gwas if plan else None
    survey, tried = check_genotypes_and_panels(source, files, chromosomes, report, gwas)
    if settings.methods and any(
        not isinstance(t.source, PhenotypeSource) and not t.other_references for t in traits
    ):
        with report.collecting():
            refuse_small_reference(source.name, survey.frequencies.n_people, fine_mapping=True)

    def tried_for(trait: Trait) -> list[Tried]:
        return [one for one in tried if one.file.panel in trait.panels]

    # Before a run, the files that the cache already holds are not among them.
    if plan:
        here = [t for t in traits if all(settings.home(p, t) == name for p in t.panels)]
        if len(here) < len(traits):
            report.left_to_run(f"moving panels from their own references to {name}")
        check_together(here, tried, settings, report)
        for trait in {tuple(trait.panels): trait for trait in here}.values():
            blocks = plan.traits[trait.name].design.blocks
            check_windows(tried_for(trait), blocks, survey, settings, report)
    found: dict[str, Structure] = {}

    def structure(own: StructureSettings) -> Structure:
        """A cohort's traits share it."""
        if not found:
            found[source.name] = find_structure(
                source, own, survey.people or [], chromosomes, report
            )
        return found[source.name]

    for trait in traits:
        donors = [(one.file.weights, one.donors) for one in tried_for(trait) if one.donors]
        z = None
        if not is_meta_analysis(trait):
            z = check_trait(trait, survey, chromosomes, report, structure, donors)
        check_priors(trait, settings.methods, report)
        if z is not None and not report.quick:
            check_coverage(trait, z, tried_for(trait), survey, report)
    return survey


def check_genotypes_and_panels(
    source: GenotypeSource,
    panels: Iterable[PanelFile],
    chromosomes: Sequence[str],
    report: CheckReport,
    gwas: SumstatsSource | None = None,
) -> tuple[Survey, list[Tried]]:
    """`gwas` gives frequencies to LD matrices that have none."""
    report.section(f"{'Cohort' if source.phenotypes else 'Reference'} {source.name}")
    if source.matrices:
        survey = survey_matrices(source, chromosomes, report, gwas)
    else:
        survey = survey_genotypes(source, chromosomes, report)
    with report.collecting():
        check_blocks(source, survey, chromosomes, report)
    return survey, check_panels(panels, survey, chromosomes, report)
