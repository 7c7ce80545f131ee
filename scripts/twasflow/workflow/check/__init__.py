"""Try a configuration's inputs in seconds, and list every problem at once."""

from collections.abc import Iterable, Sequence

from twasflow.qc import refuse_small_reference
from twasflow.settings import GenotypeSource, PanelFile, Settings, SumstatsSource
from twasflow.workflow.check.blocks import check_blocks
from twasflow.workflow.check.genotypes import Extent, Survey, survey_genotypes
from twasflow.workflow.check.matrices import survey_matrices
from twasflow.workflow.check.panels import (
    Tried,
    check_coverage,
    check_genes,
    check_panels,
    check_together,
)
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.traits import check_trait
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import refuse_overwriting
from twasflow.workflow.stamps import Stamps

__all__ = ["CheckReport", "check_genotypes_and_panels", "check_inputs"]


def check_inputs(settings: Settings, quick: bool = False) -> CheckReport:
    """Check what a run would read: a reference or a panel that no trait uses is left alone."""
    report = CheckReport(quick)
    if not quick:
        with report.collecting():
            plan = Plan(settings)
            refuse_overwriting(plan, Stamps(plan))
    for name, source in settings.genotypes.items():
        traits = [trait for trait in settings.traits.values() if trait.genotypes == name]
        if traits:
            panels = dict.fromkeys(panel for trait in traits for panel in trait.panels)
            files = [file for panel in panels for file in settings.panels[panel]]
            survey, tried = check_genotypes_and_panels(source, files, settings.chromosomes, report)
            if settings.methods and any(isinstance(t.source, SumstatsSource) for t in traits):
                with report.collecting():
                    refuse_small_reference(name, survey.frequencies.n_people, fine_mapping=True)
            # Before a run, the files that the cache already holds are not among them.
            if not quick:
                check_together(traits, tried, settings, report)
            for trait in traits:
                z = check_trait(trait, survey, settings.chromosomes, report)
                if z is not None and not quick:
                    check_coverage(trait, z, tried, survey, report)
    if settings.genes:
        check_genes(settings.genes, report)
    return report


def check_genotypes_and_panels(
    source: GenotypeSource,
    panels: Iterable[PanelFile],
    chromosomes: Sequence[str],
    report: CheckReport,
) -> tuple[Survey, list[Tried]]:
    report.section(f"{'Cohort' if source.phenotypes else 'Reference'} {source.name}")
    survey = (survey_matrices if source.matrices else survey_genotypes)(source, chromosomes, report)
    if survey.extent is not Extent.ALL:
        report.sampled(f"the genotypes of {source.name}")
    with report.collecting():
        check_blocks(source, survey, chromosomes, report)
    return survey, check_panels(panels, survey, chromosomes, report)
