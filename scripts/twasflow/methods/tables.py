"""The tables that the fine-mapping methods have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from twasflow.methods.fdr import q_from_pips
from twasflow.methods.posterior import EffectsBlock
from twasflow.methods.protocol import Tables

MODEL_COLUMNS = ["block", "gene", "symbol", "tissue", "modality", "panel", "model"]


def joined(records: Sequence[Any], field: str, dtype: type = float) -> np.ndarray:
    """One array of all the blocks' entries."""
    return np.concatenate([np.zeros(0, dtype), *(getattr(record, field) for record in records)])


def contexts(table: pd.DataFrame) -> pd.Series:
    """The tissue, and the modality where that is not expression."""
    both = table["tissue"] + " (" + table["modality"] + ")"
    return table["tissue"].where(table["modality"] == "expression", both)


def by_block(records: Sequence[Any], *fields: str) -> pd.DataFrame:
    values = {field: [getattr(record, field) for record in records] for field in fields}
    return pd.DataFrame(values, index=pd.Index([record.block for record in records], dtype=int))


def pairs_and_genes(
    method: str, twas: pd.DataFrame, records: Sequence[Any], **extra: np.ndarray
) -> Tables:
    """From records with `models` and, for each of them, `pip` and `gene_pip`.

    The pairs have a row for each model, indexed by its row, and the genes that of their best.
    Models of one gene in one tissue share its evidence, so a pair is judged on their sum.
    """
    rows, gene_pip = joined(records, "models", int), joined(records, "gene_pip")
    pairs = twas.loc[rows, [*MODEL_COLUMNS, "z"]].assign(pip=joined(records, "pip"))
    pair = pairs.groupby(["gene", "tissue", "modality"], sort=False).ngroup().to_numpy()
    summed = np.minimum(np.bincount(pair, pairs["pip"])[pair], np.maximum(gene_pip, pairs["pip"]))
    q = q_from_pips(summed.groupby(pair).max().to_numpy())[pair]
    pairs = pairs.assign(q=q, **extra, pair_pip=summed)
    # Among those that tie but for rounding, the first in the table's order is the best.
    ranks = np.log(pairs[["pair_pip", "pip"]].clip(lower=1e-300)).round(5)
    order = np.lexsort((-ranks["pip"], -ranks["pair_pip"]))
    best = pairs["gene"].iloc[order].drop_duplicates().index
    top = pairs.assign(pip=gene_pip).loc[np.sort(best)]
    genes = top[["block", "gene", "symbol", "pip"]].assign(
        q=q_from_pips(top["pip"].to_numpy()), top_tissue=top["tissue"], modality=top["modality"]
    )
    return {f"{method}.pairs": pairs, f"{method}.genes": genes}


def effects_tables(method: str, twas: pd.DataFrame, records: Sequence[EffectsBlock]) -> Tables:
    sets = [
        ",".join(map(str, np.flatnonzero(record.in_set[:, model]) + 1)) if in_any else None
        for record in records
        for model, in_any in enumerate(record.in_set.sum(axis=0).tolist())
    ]
    extra = {"effect": joined(records, "effect"), "credible_set": np.array(sets, dtype=object)}
    return pairs_and_genes(method, twas, records, **extra)


def untested_genes(twas: pd.DataFrame) -> pd.Series:
    """By block, the genes with no tested model. A neighbour may have taken their signal."""
    never = twas[twas["z"].isna().groupby(twas["gene"]).transform("all")]
    # A gene with no eQTL had nothing to test.
    never = never[never["status"] != "no_eqtl"].drop_duplicates("gene")
    return never.groupby("block")["symbol"].agg(",".join)
