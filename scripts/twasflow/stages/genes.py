"""The gene stage: give a gene to each signal, and make the trait's calls."""

import pandas as pd

from twasflow.data.gene_evidence import GeneEvidence
from twasflow.data.signals import TraitSignals
from twasflow.methods.genes.strongest import with_strongest
from twasflow.methods.genes.weights import shipped_weights
from twasflow.tables.calls import verdicts
from twasflow.tables.candidates import find_candidates
from twasflow.tables.records import ExpressionEvidence, GeneResults


def with_expression(genes: pd.DataFrame, expression: ExpressionEvidence) -> pd.DataFrame:
    """With joint_pip and joint_prior."""
    fitted = expression.fitted
    return genes.assign(
        **{f"joint_{c}": genes["gene"].map(fitted[c]).astype(float) for c in ("pip", "prior")}
    )


def gene_results(
    signals: TraitSignals,
    evidence: GeneEvidence,
    fdr: float,
    expression: ExpressionEvidence | None = None,
) -> GeneResults:
    weighed = with_strongest(signals, expression.strongest) if expression else signals
    return verdicts(find_candidates(weighed, evidence, shipped_weights()), signals, expression, fdr)
