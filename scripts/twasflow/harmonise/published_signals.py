"""From the rows of a published table to signals: which are real, and which independent."""

import numpy as np
import pandas as pd

from twasflow.data.signals import LEAD_COLUMNS, TraitSignals, is_masked
from twasflow.data.sites import sites_of
from twasflow.errors import InputError
from twasflow.methods.fdr import p_value
from twasflow.qc import QcRow

MAX_SIGNALS = 50_000
# The independent tests that p < 5e-8 allows for.
_TESTS = 1_000_000
# Published leads are usually at r² < 0.1 of each other, and PLINK's clumps at r² < 0.5. A lead of
# less than that share of a neighbour's chi-square may be only its echo.
_LEAD_R2, _CLUMP_R2, _ECHO_BASES, _ECHO_IS_REAL = 0.1, 0.5, 1_000_000, 0.5
# Most of a GWAS's significant variants have a neighbour this near, and few independent signals do.
_CROWDED_BASES, _ENOUGH_TO_BE_CROWDED = 5_000, 50
_SET_LEVEL, _TWO_SETS = 0.95, 1.5


def from_leads(path: str, rows: pd.DataFrame, are_clumps: bool) -> tuple[TraitSignals, list[QcRow]]:
    """`rows` has chrom, pos, variant, z and joint_z."""
    leads = rows.assign(strength=rows["joint_z"].fillna(rows["z"]) ** 2)
    leads = leads.sort_values(["strength", "variant"], ascending=False).drop_duplicates(
        ["chrom", "pos"]
    )
    # The share of false ones among the leads at least so strong, as Benjamini and Hochberg's.
    false = (
        _TESTS
        * p_value(np.sqrt(leads["strength"].to_numpy()))
        / leads["strength"].rank(method="max", ascending=False)
    )
    leads["probability"] = 1 - false.fillna(0)
    leads = _along_genome(leads[leads["probability"] > 0])
    reason = "repeated, or no stronger than chance would give over a genome"
    qc = [QcRow(path, "leads", len(leads), len(rows) - len(leads), reason, "variants")]
    sites = sites_of(leads["chrom"], leads["pos"])
    gaps = np.diff(sites, prepend=-np.inf, append=np.inf)
    crowded = np.count_nonzero(np.minimum(gaps[1:], gaps[:-1]) < _CROWDED_BASES)
    if len(leads) > MAX_SIGNALS or (
        crowded > max(len(leads) / 2, _ENOUGH_TO_BE_CROWDED) and not are_clumps
    ):
        raise InputError(
            f"{path}: its {len(leads):,} variants are too many or too close together to be "
            "independent signals. Give one lead variant for each, or a whole GWAS as `sumstats`."
        )
    if leads["joint_z"].notna().any():
        leads["independent"] = ~is_masked(leads)
    else:
        strength = leads["strength"].to_numpy()
        spans = zip(*sites.searchsorted([sites - _ECHO_BASES, sites + _ECHO_BASES]), strict=True)
        strongest = np.array([np.fmax.reduce(strength[first:last]) for first, last in spans])
        echo = strength < (_CLUMP_R2 if are_clumps else _LEAD_R2) * strongest
        leads["probability"] *= np.where(echo, _ECHO_IS_REAL, 1)
        leads["independent"] = ~echo & (not are_clumps)
    variants = leads[["variant", "pos"]].assign(lead=leads.index, pip=1.0)
    return TraitSignals(_named(leads), variants), qc


def from_credible_sets(rows: pd.DataFrame) -> TraitSignals:
    """`rows` has chrom, pos, variant, z, region, signal, pip and is_summary."""
    rows = rows[rows["pip"] > 0].sort_values(["pos", "variant"]).fillna({"region": ""})
    rows = rows.drop_duplicates(["chrom", "region", "signal", "pos", "variant"], ignore_index=True)
    positions, pips = rows["pos"].to_numpy(), rows["pip"].to_numpy()
    waiting = list(rows.groupby(["chrom", "region", "signal"]).indices.values())
    numbers, count = np.zeros(len(rows), int), 0
    while waiting:
        own = waiting.pop()
        # Each region numbers its sets anew, and a table may not say which region a row is of.
        gaps = np.diff(positions[own])
        if pips[own].sum() > _TWO_SETS:
            waiting += np.split(own, [gaps.argmax() + 1])
        else:
            numbers[own], count = count, count + 1
    rows["set"] = numbers
    by_set = rows.groupby("set")
    # FinnGen's summary has only the likeliest variant of each set.
    whole = rows["is_summary"] & (by_set["pip"].transform("size") == 1)
    rows["probability"] = (by_set["pip"].transform("sum") / _SET_LEVEL).clip(upper=1).mask(whole, 1)
    rows["strength"] = (rows["z"] ** 2).groupby(rows["set"]).transform("max")
    # Overlapping regions may each report one signal.
    leads = rows.sort_values("pip", ascending=False, kind="stable").drop_duplicates("set")
    leads = _along_genome(leads.drop_duplicates(["chrom", "pos"])).assign(independent=True)
    variants = rows.assign(lead=pd.Index(leads["set"]).get_indexer(rows["set"]))
    return TraitSignals(
        _named(leads), variants.loc[variants["lead"] >= 0, ["lead", "variant", "pos", "pip"]]
    )


def _along_genome(leads: pd.DataFrame) -> pd.DataFrame:
    order = np.argsort(sites_of(leads["chrom"], leads["pos"]), kind="stable")
    return leads.iloc[order].reset_index(drop=True)


def _named(leads: pd.DataFrame) -> pd.DataFrame:
    """With no LD blocks, each signal is a block of its own."""
    block = (
        leads["chrom"] + ":" + leads["pos"].astype("str") + "-" + (leads["pos"] + 1).astype("str")
    )
    leads = leads.assign(
        block=block, signal=1, lead_variant=leads["variant"], weighed=True, unmeasured_gene=0.0
    )
    return leads[LEAD_COLUMNS]
