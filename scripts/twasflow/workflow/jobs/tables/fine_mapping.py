"""The pairs and genes tables of the three fine-mapping methods, and tissues.tsv."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from twasflow.methods.enrichment import enrichment_p
from twasflow.methods.fdr import q_from_pips
from twasflow.methods.joint.priors import Tally, effects_by_class, learn
from twasflow.workflow.jobs.records import EffectsBlock, FocusBlock
from twasflow.workflow.jobs.tables.gather import PerBlock, joined
from twasflow.workflow.jobs.tables.twas import MODEL_COLUMNS


@dataclass(frozen=True)
class MethodTables:
    pairs: pd.DataFrame
    # Indexed by the row of each gene's best pair.
    genes: pd.DataFrame


def focus_tables(twas: pd.DataFrame, records: list[FocusBlock]) -> MethodTables:
    extra = {name: joined(records, name) for name in ("in_credible_set", "fit_p")}
    return _tables(twas, records, extra)


def effects_tables(twas: pd.DataFrame, records: list[EffectsBlock]) -> MethodTables:
    sets = [
        ",".join(map(str, np.flatnonzero(column) + 1)) if column.any() else None
        for record in records
        for column in record.in_set.T
    ]
    extra = {"effect": joined(records, "effect"), "credible_set": np.array(sets, dtype=object)}
    return _tables(twas, records, extra)


def _tables(
    twas: pd.DataFrame,
    records: list[PerBlock],
    extra: dict[str, np.ndarray],
) -> MethodTables:
    rows, pip, gene_pip = (joined(records, field) for field in ("models", "pip", "gene_pip"))
    pairs = twas.loc[rows, [*MODEL_COLUMNS, "z"]].assign(pip=pip, q=q_from_pips(pip), **extra)
    # Among pairs that tie but for rounding, the first in the table's order is the best.
    best = np.log(pairs["pip"].clip(lower=1e-300)).round(5).groupby(pairs["gene"]).idxmax()
    top = pairs.assign(pip=gene_pip).loc[np.sort(best.to_numpy(dtype=int))]
    genes = top[["block", "gene", "symbol", "pip"]].assign(
        q=q_from_pips(top["pip"].to_numpy()), top_tissue=top["tissue"], modality=top["modality"]
    )
    return MethodTables(pairs, genes)


def tissue_table(tissues: list[list[str]], pairs: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    count, learned = len(tissues), learn(tally)
    equal_rates = replace(learned, tissue_rates=np.full(count, learned.pooled_rate))
    n_models = tally.candidates[:count].round().astype(int)
    table = pd.DataFrame(tissues, columns=["tissue", "modality"])
    expected = pairs.groupby(["tissue", "modality"])["pip"].sum()
    return table.assign(
        n_models=n_models,
        expected_causal=[expected.get(tuple(tissue), 0.0) for tissue in tissues],
        enrichment=np.where(n_models > 0, learned.tissue_rates / learned.pooled_rate, np.nan),
        p=enrichment_p(effects_by_class(tally, equal_rates)[:, :count], n_models),
    )
