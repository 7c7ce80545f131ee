"""blocks.tsv: what happened in each block, and what to beware of there."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twasflow.methods.fdr import minus_log10_p, p_value
from twasflow.workflow.jobs.records import EffectsBlock, FocusBlock, TwasBlock


def untested_genes(twas: pd.DataFrame) -> pd.Series:
    """By block, the genes with no tested model. A neighbour may have taken their signal."""
    never = twas[twas["z"].isna().groupby(twas["gene"]).transform("all")].drop_duplicates("gene")
    return never.groupby("block")["symbol"].agg(",".join)


def block_table(
    blocks: pd.DataFrame,
    twas: pd.DataFrame,
    variant_ids: pd.Series,
    tested: list[TwasBlock],
    focus: list[FocusBlock],
    effects: dict[str, list[EffectsBlock]],
    fine_map_mhc: bool,
) -> pd.DataFrame:
    def column(values: dict, dtype: str) -> pd.Series:
        return pd.Series(values, dtype=dtype).reindex(blocks.index)

    def named(rows: np.ndarray) -> str:
        return ",".join(variant_ids.iloc[np.unique(rows)])

    def count(rows: pd.DataFrame) -> pd.Series:
        return blocks["block"].map(rows["block"].value_counts()).fillna(0).astype(int)

    led = [record for record in tested if record.lead >= 0]
    weighed = [record for record in focus if len(record.models)]
    joint = effects.get("joint", [])
    lead_z = column({r.block: r.lead_z for r in led}, "float").to_numpy()
    lead_ids = variant_ids.iloc[[r.lead for r in led]]
    table = blocks[["block", "chrom", "start", "stop"]].assign(
        n_models=count(twas),
        n_untested=count(twas[twas["z"].isna()]),
        lead_variant=column(dict(zip([r.block for r in led], lead_ids, strict=True)), "str"),
        lead_p=p_value(lead_z),
        lead_log10_p=-minus_log10_p(lead_z),
        focus_null=column({r.block: r.null for r in weighed}, "float"),
        focus_null_in_set=column({r.block: r.null_in_set for r in weighed}, "boolean"),
        focus_expected_causal=column({r.block: r.expected_causal for r in weighed}, "float"),
        joint_expected_causal=column({r.block: r.pip.sum() for r in joint if r.pip.size}, "float"),
        joint_variant_signals=column({r.block: len(r.variant_signals) for r in joint}, "Int64"),
    )
    flags: dict[int, list[str]] = {block: [] for block in blocks.index}
    for record in tested:
        if len(record.outliers):
            flags[record.block].append(f"ld_outliers={named(record.outliers)}")
    for fitted in joint:
        if len(fitted.variant_signals):
            flags[fitted.block].append(f"variant_signal={named(fitted.variant_signals)}")
    unsettled = np.zeros(len(blocks), dtype=bool)
    by_method: dict[str, Sequence[FocusBlock | EffectsBlock]] = {"focus": focus, **effects}
    for method, records in by_method.items():
        for block in (result.block for result in records if not result.converged):
            flags[block].append(f"{method}_not_converged")
            unsettled[block] = True
    for block in blocks.index[blocks["block"].isin(untested_genes(twas).index)]:
        flags[block].append("untested_genes")
    conditions = {
        "no_variants": ~blocks["has_window"],
        "no_gwas_variants": np.isnan(lead_z),
        "mhc_not_fine_mapped": blocks["mhc"] & (not fine_map_mhc),
        "not_converged": unsettled,
        "no_models": table["n_models"] == table["n_untested"],
    }
    return table.assign(
        status=np.select(list(conditions.values()), list(conditions), "ok"),
        flags=column({block: ";".join(names) for block, names in flags.items() if names}, "str"),
    )
