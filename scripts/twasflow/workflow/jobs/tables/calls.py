"""calls.tsv, and a trait's row of summary.tsv. These alone depend on the FDR."""

import numpy as np
import pandas as pd

from twasflow.settings import METHOD_TABLES
from twasflow.workflow.jobs.tables.blocks import untested_genes
from twasflow.workflow.jobs.tables.fine_mapping import MethodTables


def call_table(
    methods: dict[str, MethodTables], twas: pd.DataFrame, blocks: pd.DataFrame, fdr: float
) -> pd.DataFrame:
    joint = methods["joint"]
    genes = joint.genes[joint.genes["q"] <= fdr].sort_values("pip", ascending=False, kind="stable")
    best = joint.pairs.loc[genes.index]
    others = {
        f"{name}_pip": genes["gene"].map(methods[name].genes.set_index("gene")["pip"])
        if name in methods
        else np.nan
        for name in ("focus", "mfabio")
    }
    return genes[["gene", "symbol", "block", "pip", "q", "top_tissue", "modality"]].assign(
        tissue_pip=best["pip"],
        tissue_called=best["q"] <= fdr,
        z=best["z"],
        **others,
        untested_neighbours=genes["block"].map(untested_genes(twas)),
        flags=genes["block"].map(blocks.set_index("block")["flags"]),
    )


def summary_row(
    methods: dict[str, MethodTables],
    twas: pd.DataFrame,
    blocks: pd.DataFrame,
    gwas_p: float,
    fdr: float,
) -> dict[str, float | None]:
    at_risk = blocks.loc[blocks["lead_p"] < gwas_p, "block"]
    significant = twas[twas["bonferroni"] & twas["block"].isin(at_risk)]
    supported = twas.loc[twas["bonferroni"] | twas["near_gwas_hit"], "gene"]
    row: dict[str, float | None] = {
        "risk_regions": len(at_risk),
        "regions_with_twas_gene": significant["block"].nunique(),
        "twas_genes": significant["gene"].nunique(),
        "focus_credible_genes": None,
    }
    if "focus" in methods:
        pairs = methods["focus"].pairs
        row["focus_credible_genes"] = pairs.loc[pairs["in_credible_set"], "gene"].nunique()
    for name in METHOD_TABLES:
        row[f"{name}_calls"] = row[f"{name}_supported"] = None
        if name in methods:
            called = methods[name].genes.loc[methods[name].genes["q"] <= fdr, "gene"]
            row[f"{name}_calls"] = len(called)
            row[f"{name}_supported"] = called.isin(supported).mean() if len(called) else None
    return row
