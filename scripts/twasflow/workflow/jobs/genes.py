"""Give a gene to each signal that the joint model found, and make the trait's calls."""

from pathlib import Path

import pandas as pd

from twasflow.data.gene_evidence import GeneInputs
from twasflow.harmonise.gene_evidence import gene_evidence, with_modelled_genes
from twasflow.io.frames import StoredFrames
from twasflow.io.gene_inputs import load_gene_inputs
from twasflow.io.gene_scores import read_gene_scores
from twasflow.io.store import read_json
from twasflow.methods.genes.weights import shipped_weights
from twasflow.stages.expression import expression_evidence
from twasflow.stages.genes import gene_results, with_expression
from twasflow.tables.qc import qc_table
from twasflow.workflow.gene_results import publish


def run(
    *,
    frames: str,
    models: str,
    has_signals: bool,
    gene_scores: list[str],
    fdr: float,
    tables: list[str],
    gene_frames: str,
    summary: str,
    gene_inputs: str | None = None,
) -> None:
    """Without the joint model there are no signals, and the genes are as the other methods rank."""
    stored = StoredFrames(frames)
    if has_signals:
        expression = expression_evidence(stored)
        places = pd.read_parquet(models, columns=["gene", "symbol", "panel", "chrom", "anchor"])
        genes = with_modelled_genes(expression.placed_genes, places, shipped_weights().lengths[1])
        inputs = load_gene_inputs(gene_inputs) if gene_inputs else GeneInputs()
        scores = read_gene_scores(gene_scores)
        evidence, qc = gene_evidence(with_expression(genes, expression), inputs, scores)
        made = gene_results(expression.signals, evidence, fdr, expression).tables
        made["qc"] = pd.concat([stored["qc"], qc_table(qc)], ignore_index=True)
    else:
        made = {"genes": stored["genes"].loc[stored["evidence.genes"].index], "qc": stored["qc"]}
    publish(made, read_json(Path(frames, "counts.json")), tables, gene_frames, summary, stored)
