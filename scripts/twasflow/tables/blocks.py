"""blocks.tsv: what happened in each block, and what to beware of there."""

import numpy as np
import pandas as pd

from twasflow.methods.fdr import minus_log10_p, p_value
from twasflow.methods.protocol import Findings, Tables, find_method
from twasflow.methods.tables import by_block, untested_genes
from twasflow.settings import STANDARD_METHODS


def block_table(
    findings: Findings, tables: Tables, methods: list[str], fine_map_mhc: bool
) -> pd.DataFrame:
    blocks, twas = findings.catalogue.blocks, findings.twas
    ids = findings.catalogue.variants["id"]

    def count(rows: pd.DataFrame) -> pd.Series:
        return blocks["block"].map(rows["block"].value_counts()).fillna(0).astype(int)

    leads = by_block([record for record in findings.tested if record.lead >= 0], "lead", "lead_z")
    lead_z = leads["lead_z"].reindex(blocks.index).to_numpy(dtype=float)
    table = blocks[["block", "chrom", "start", "stop"]].assign(
        n_models=count(twas),
        n_untested=count(twas[twas["z"].isna()]),
        lead_variant=ids.iloc[leads["lead"]].set_axis(leads.index),
        lead_p=p_value(lead_z),
        lead_log10_p=-minus_log10_p(lead_z),
    )
    flags: dict[int, list[str]] = {block: [] for block in blocks.index}
    for record in findings.tested:
        if len(record.outliers):
            flags[record.block].append(f"ld_outliers={','.join(ids.iloc[record.outliers])}")
    unsettled = {}
    # A standard method's columns are there whether or not it ran.
    for name in dict.fromkeys([*STANDARD_METHODS, *methods]):
        columns = find_method(name).block_columns
        own = tables.get(f"{name}.blocks", pd.DataFrame())
        own = own.reindex(index=blocks.index, columns=[*columns, "flags", "converged"])
        table = table.join(own[list(columns)].astype(columns))
        unsettled[name] = own["converged"].eq(False)
        for block, flag in own["flags"].dropna().items():
            flags[block] += [flag] if flag else []
    marks = {f"{name}_not_converged": marked for name, marked in unsettled.items()}
    marks["untested_genes"] = blocks["block"].isin(untested_genes(twas).index)
    for flag, marked in marks.items():
        for block in blocks.index[marked]:
            flags[block].append(flag)
    conditions = {
        "no_variants": ~blocks["has_window"],
        "no_gwas_variants": np.isnan(lead_z),
        "mhc_not_fine_mapped": blocks["mhc"] & (not fine_map_mhc),
        "not_converged": np.any(list(unsettled.values()), axis=0),
        "no_models": table["n_models"] == table["n_untested"],
    }
    joined = {block: ";".join(names) for block, names in flags.items() if names}
    return table.assign(
        status=np.select(list(conditions.values()), list(conditions), "ok"),
        flags=pd.Series(joined, dtype="str"),
    )
