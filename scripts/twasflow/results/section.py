"""A part of the report: one block or, for a trait given as signals, one locus."""

from dataclasses import dataclass

from twasflow.results.region import Region
from twasflow.results.results import Results
from twasflow.results.rows import Row
from twasflow.results.signals import ListedSignal


@dataclass(frozen=True)
class Section:
    # chrom:start-stop.
    name: str
    signals: list[ListedSignal]
    # None where there are no genotypes.
    region: Region | None

    @property
    def chrom(self) -> str:
        return self.name.partition(":")[0]

    @property
    def span(self) -> tuple[int, int]:
        start, stop = self.name.partition(":")[2].split("-")
        return int(start), int(stop)


def section_of(results: Results, name: str, region: Region | None = None) -> Section:
    return Section(name, results.signals_in.get(name, []), region)


def genes_in(results: Results, section: Section, least: float) -> list[Row]:
    """The rows of genes.tsv that have at least this much of one of its signals, the best first.

    Without signals, they are those that a method calls or has in a credible set.
    """
    named = {
        row.gene
        for signal in section.signals
        for place, row in enumerate(signal.candidates)
        if place == 0 or row.probability >= least
    }
    if results.expression and not results.by_any_route:
        own = results.expression.genes_of.get(section.name, [])
        named = {gene.gene for gene in own if gene.candidate}
    rows = results.gene_rows
    return sorted((rows[gene] for gene in named if gene in rows), key=lambda gene: gene.Index)
