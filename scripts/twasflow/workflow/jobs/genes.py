"""Give a gene to each signal that the joint model found, and make the trait's calls."""

from pathlib import Path

import pandas as pd

from twasflow.data.gene_evidence import GeneInputs
from twasflow.harmonise.gene_evidence import gene_evidence, with_modelled_genes
from twasflow.io.gene_inputs import load_gene_inputs
from twasflow.io.gene_scores import read_gene_scores
from twasflow.io.store import read_json
from twasflow.methods.genes.weights import shipped_weights
from twasflow.tables.calls import (
    EXPRESSION_TABLES,
    joint_signals,
    verdict_tables,
    with_expression,
)
from twasflow.tables.candidates import find_candidates, listed
from twasflow.tables.exports import eqtl_effects_table
from twasflow.tables.strongest import with_strongest
from twasflow.workflow.gene_results import publish, qc_table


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

    def frame(name: str) -> pd.DataFrame:
        return pd.read_parquet(Path(frames, f"{name}.parquet"))

    made = {name: frame(name) for name in ("genes", "qc")}
    made["genes"] = made["genes"].loc[frame("evidence.genes").index]
    if has_signals:
        expression, weights = {name: frame(name) for name in EXPRESSION_TABLES}, shipped_weights()
        places = pd.read_parquet(models, columns=["gene", "symbol", "panel", "chrom", "anchor"])
        genes = with_modelled_genes(frame("evidence.bodies"), places, weights.lengths[1])
        inputs = load_gene_inputs(gene_inputs) if gene_inputs else GeneInputs()
        scores = read_gene_scores(gene_scores)
        evidence, qc = gene_evidence(with_expression(genes, expression), inputs, scores)
        signals = joint_signals(expression)
        weighed = with_strongest(signals, expression["evidence.strongest"])
        found = find_candidates(weighed, evidence, weights)
        made |= verdict_tables(found, signals, expression, fdr)
        candidates = listed(found.candidates)
        made["eqtl_effects"] = eqtl_effects_table(frame("evidence.eqtls"), candidates)
        made["qc"] = pd.concat([made["qc"], qc_table(qc)], ignore_index=True)
    publish(made, read_json(Path(frames, "counts.json")), tables, gene_frames, summary, frames)
