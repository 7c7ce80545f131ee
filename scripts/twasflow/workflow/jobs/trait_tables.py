"""A trait's tables of expression, and then its gene step, which shares their start-up."""

from typing import Any

from twasflow.workflow.jobs import genes, tables


def run(
    *,
    trait: str,
    copies: dict[str, str],
    has_signals: bool,
    gene_scores: list[str],
    gene_inputs: str | None,
    fdr: float,
    gene_tables: list[str],
    gene_frames: str,
    summary: str,
    **expression: Any,
) -> None:
    tables.run(trait=trait, copies=copies, **expression)
    genes.run(
        frames=expression["frames"],
        models=expression["models"],
        has_signals=has_signals,
        gene_scores=gene_scores,
        gene_inputs=gene_inputs,
        fdr=fdr,
        tables=gene_tables,
        gene_frames=gene_frames,
        summary=summary,
    )
