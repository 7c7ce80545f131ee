"""genes.tsv, calls.tsv and signals.tsv: the gene step's verdicts, beside what expression says."""

import numpy as np
import pandas as pd

from twasflow.data.signals import TraitSignals
from twasflow.data.text_columns import among
from twasflow.methods.fdr import q_from_pips
from twasflow.methods.tables import untested_genes
from twasflow.tables.candidates import FoundGenes, listed
from twasflow.tables.exports import eqtl_effects_table
from twasflow.tables.genes import GENE_TABLE_COLUMNS, LIKELY_PIP, is_called
from twasflow.tables.records import ExpressionEvidence, GeneResults

_OF_EXPRESSION = [
    *("top_tissue", "modality", "tissue_pip"),
    *("effect", "effect_low", "effect_high", "effect_unit"),
]
_CALL_COLUMNS = [
    *("gene", "symbol", "block", "pip", "q", "top_tissue", "modality", "tissue_pip"),
    *("tissue_called", "z", "focus_pip", "mfabio_pip", "untested_neighbours", "flags"),
    *("joint_pip", "evidence", "locus"),
]
_SIGNAL_COLUMNS = [
    *("block", "signal", "lead_variant", "chrom", "pos", "z", "credible_set", "gene", "symbol"),
    *("gene_probability", "variant_probability", "nearest_gene", "untested", "untested_variants"),
    *("probability", "locus"),
]
_UNSEARCHED = ("no_variants", "no_gwas_variants", "mhc_not_fine_mapped")
_TEXT = [
    *("block", "status", "twas_tissue", "top_tissue", "modality", "effect_unit"),
    *("best_eqtl", "best_gwas_variant"),
]


def verdicts(
    found: FoundGenes, signals: TraitSignals, expression: ExpressionEvidence | None, fdr: float
) -> GeneResults:
    """A trait of published signals has no `expression`."""
    modelled = expression.genes if expression else pd.DataFrame(columns=["gene", "pip"])
    others = found.genes[
        found.genes["locus"].notna() & ~among(found.genes["gene"], modelled["gene"])
    ]
    others = others[["gene", "symbol", "chrom", "start", "stop", "block"]]
    others = others.assign(status="no_model", n_models=0)
    genes = pd.concat([modelled, others] if len(modelled) else [others], ignore_index=True)
    genes = genes.reindex(columns=GENE_TABLE_COLUMNS).astype(dict.fromkeys(_TEXT, "str"))
    own = found.genes.set_index("gene").reindex(genes["gene"]).set_axis(genes.index)
    genes = genes.assign(**own[["evidence", "locus"]], pip=own["pip"].fillna(0.0))
    if expression:
        # Where the joint model did not look for signals, as in the MHC, nothing is known.
        genes["pip"] = genes["pip"].mask(
            _unsearched(genes, expression.blocks) & genes["locus"].isna()
        )
    known = genes["pip"].notna()
    genes["q"] = pd.Series(q_from_pips(genes.loc[known, "pip"].to_numpy()), genes.index[known])
    genes["called"] = is_called(genes["pip"], genes["q"], fdr)
    unsupported = ~(genes["joint_pip"] >= LIKELY_PIP)
    genes[_OF_EXPRESSION] = genes[_OF_EXPRESSION].mask(unsupported, axis=0)
    order = np.lexsort(
        (genes["gene"], -genes["joint_pip"].fillna(0), -genes["pip"].fillna(-1).round(9))
    )
    genes = genes.iloc[order].astype({"start": "Int64", "stop": "Int64", "n_models": int})

    calls, leads = genes[genes["called"]], found.signals
    sets = signals.variants.groupby("lead")["variant"].agg(",".join)
    leads = leads.assign(credible_set=sets.astype("str"))
    calls, effects = calls.assign(tissue_called=False), None
    if expression:
        leads = leads.assign(**expression.cautions)
        calls = _with_context(calls, expression, fdr)
        effects = eqtl_effects_table(expression.eqtl_effects, listed(found.candidates))
    return GeneResults(
        genes=genes,
        calls=calls.reindex(columns=_CALL_COLUMNS),
        signals=leads.reindex(columns=_SIGNAL_COLUMNS),
        candidates=found.candidates,
        gene_sets=found.gene_sets,
        eqtl_effects=effects,
    )


def _unsearched(genes: pd.DataFrame, blocks: pd.DataFrame) -> pd.Series:
    return (
        genes["block"].isin(blocks.loc[blocks["status"].isin(_UNSEARCHED), "block"])
        & genes["joint_pip"].isna()
    )


def _with_context(calls: pd.DataFrame, expression: ExpressionEvidence, fdr: float) -> pd.DataFrame:
    return calls.assign(
        tissue_called=is_called(calls["tissue_pip"], calls["gene"].map(expression.tissue_q), fdr),
        untested_neighbours=calls["block"].map(untested_genes(expression.genes)),
        flags=calls["block"].map(expression.blocks.set_index("block")["flags"]),
    )
