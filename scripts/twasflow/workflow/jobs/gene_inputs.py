"""Read the annotation, gene sets and coding variants, once for all traits."""

from twasflow.io.gene_inputs import read_gene_inputs, store_gene_inputs


def run(*, genes: str | None, gene_sets: list[str], coding: str | None, gene_inputs: str) -> None:
    store_gene_inputs(gene_inputs, read_gene_inputs(genes, gene_sets, coding))
