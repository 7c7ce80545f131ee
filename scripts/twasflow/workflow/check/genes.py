"""The gene step's inputs, through the same functions as a run."""

from collections.abc import Iterator

from twasflow.data.gene_evidence import GeneInputs
from twasflow.harmonise.gene_evidence import gene_evidence
from twasflow.io.gene_inputs import read_gene_inputs
from twasflow.io.gene_scores import read_gene_scores
from twasflow.io.genes import read_genes
from twasflow.settings import Settings
from twasflow.stages.signals import read_published
from twasflow.workflow.check.report import CheckReport


def check_gene_step(settings: Settings, report: CheckReport) -> None:
    scored = [trait for trait in settings.traits.values() if trait.gene_scores]
    if not (settings.genes or settings.gene_sets or settings.coding or scored):
        return
    inputs = None
    report.section("Genes, gene sets, coding variants and scores")
    with report.collecting():
        inputs = read_gene_inputs(settings.genes, settings.gene_sets, settings.coding)
        report.note(*_of_annotation(settings.genes), *_described(inputs))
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
        report.section(f"{trait.name}: Read its published signals")
        with report.collecting():
            signals, _, qc = read_published(
                trait, inputs, settings.chromosomes, settings.fine_map_mhc
            )
            report.note(f"{len(signals.leads):,} signals, with {len(signals.variants):,} variants")
            report.findings(qc)


def _of_annotation(path: str | None) -> Iterator[str]:
    if path:
        genes = read_genes(path)
        counts = genes[["start", "tss", "gene_type"]].count()
        yield (
            f"{len(genes):,} genes: {counts['start']:,} with a position, {counts['tss']:,} with a "
            f"strand, {counts['gene_type']:,} with a type"
        )


def _described(inputs: GeneInputs) -> list[str]:
    coding = "no coding variants or sequence"
    if inputs.coding is not None:
        coding = f"{len(inputs.coding):,} protein-altering variants"
    elif inputs.coding_sequence is not None:
        coding = f"coding sequence of {inputs.coding_sequence['gene'].nunique():,} genes"
    return [f"{len(inputs.sets.names):,} gene sets" if inputs.sets else "no gene sets", coding]
