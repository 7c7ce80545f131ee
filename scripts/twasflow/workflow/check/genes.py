"""The gene step's inputs, through the same functions as a run."""

from twasflow.data.gene_evidence import GeneInputs
from twasflow.harmonise.gene_evidence import gene_evidence
from twasflow.io.gene_inputs import read_gene_inputs
from twasflow.io.gene_scores import read_gene_scores
from twasflow.settings import Settings
from twasflow.stages.signals import read_published
from twasflow.workflow.check.report import CheckReport


def check_gene_step(settings: Settings, report: CheckReport) -> None:
    """Before a run this is left to the jobs: a fault in it loses none of the other steps' work."""
    scored = [trait for trait in settings.traits.values() if trait.gene_scores]
    if report.quick or not (settings.genes or settings.gene_sets or settings.coding or scored):
        return
    inputs = None
    report.section("Gene sets, coding variants and scores")
    with report.collecting():
        inputs = read_gene_inputs(settings.genes, settings.gene_sets, settings.coding)
        report.note(*_described(inputs))
    if inputs is None:
        return
    for scores in dict.fromkeys([(), *(tuple(trait.gene_scores) for trait in scored)]):
        with report.collecting():
            read = read_gene_scores(scores)
            if inputs.genes is not None and len(inputs.genes):
                report.findings(gene_evidence(inputs.genes, inputs, read)[1])
            elif read or settings.gene_sets or settings.coding:
                report.sampled("the names of genes in gene sets, coding variants and scores")
    for trait in settings.signal_traits.values():
        report.section(f"Trait {trait.name}: {trait.signals}")
        with report.collecting():
            signals, _, qc = read_published(
                trait, inputs, settings.chromosomes, settings.fine_map_mhc
            )
            report.note(f"{len(signals.leads):,} signals, with {len(signals.variants):,} variants")
            report.findings(qc)


def _described(inputs: GeneInputs) -> list[str]:
    coding = "no coding variants or sequence"
    if inputs.coding is not None:
        coding = f"{len(inputs.coding):,} protein-altering variants"
    elif inputs.coding_sequence is not None:
        coding = f"coding sequence of {inputs.coding_sequence['gene'].nunique():,} genes"
    return [f"{len(inputs.sets.names):,} gene sets" if inputs.sets else "no gene sets", coding]
