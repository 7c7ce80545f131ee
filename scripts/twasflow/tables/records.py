"""The tables that one part of the analysis hands to another."""

from dataclasses import dataclass

import pandas as pd

from twasflow.data.signals import TraitSignals


@dataclass(frozen=True)
class JointResults:
    """The joint model's tables, as far as others draw on them."""

    # By signal, and by signal and a gene that may own it.
    signals: pd.DataFrame
    owners: pd.DataFrame
    # By gene, and by tissue.
    genes: pd.DataFrame
    tissues: pd.DataFrame
    # By model: its PIP, and the trait's z per standard deviation of its expression.
    pairs: pd.DataFrame
    slopes: pd.DataFrame
    # By model and signal.
    coloc: pd.DataFrame


@dataclass(frozen=True)
class ExpressionEvidence:
    """What the gene stage needs of a trait on which the joint model ran."""

    signals: TraitSignals
    # By signal: variant_probability, untested and untested_variants.
    cautions: pd.DataFrame
    # The strongest variant near each signal, as methods/genes/strongest.py finds it.
    strongest: pd.DataFrame
    # The genes with a model, in genes.tsv's columns.
    genes: pd.DataFrame
    # By gene: its pip and prior in the joint model, and the q-value of its best tissue.
    fitted: pd.DataFrame
    tissue_q: pd.Series
    # The catalogue's.
    placed_genes: pd.DataFrame
    blocks: pd.DataFrame
    eqtl_effects: pd.DataFrame


@dataclass(frozen=True)
class GeneResults:
    """Each field is a trait's table of that name."""

    genes: pd.DataFrame
    calls: pd.DataFrame
    signals: pd.DataFrame
    candidates: pd.DataFrame
    gene_sets: pd.DataFrame | None
    eqtl_effects: pd.DataFrame | None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in vars(self).items() if table is not None}
