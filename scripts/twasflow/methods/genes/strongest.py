"""A locus's strongest variant, as a hedge against credible sets that leave it out.

Sets rest on a reference's variants and LD. The strongest variant may be missing from the first, or
be explained away by errors in the second.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from twasflow.data.signals import TraitSignals
from twasflow.methods.protocol import Findings

_LOCUS_BASES = 250_000
# Of the reasons for losing a hit, the one that casts no doubt on it.
_ABSENT = "not in the genotypes"
# A variant with this much in the sets needs no hedge.
_WELL_PLACED = 0.25


def strongest_variants(findings: Findings, leads: pd.DataFrame, lost: pd.DataFrame) -> pd.DataFrame:
    """Gives variant, pos and |z| of the strongest near each `lead`."""
    variants, lost = findings.catalogue.variants, lost[lost["reason"] == _ABSENT]
    positions, size = variants["pos"].to_numpy(), np.nan_to_num(np.abs(findings.z))
    rows_on, leads = variants.groupby("chrom").indices, leads.reset_index(drop=True)
    rows = []
    for chrom, pos in zip(leads["chrom"], leads["pos"], strict=True):
        own = rows_on[chrom]
        span = positions[own[0] : own[-1] + 1].searchsorted(
            [pos - _LOCUS_BASES, pos + _LOCUS_BASES]
        )
        first, stop = own[0] + span
        rows.append(first + size[first:stop].argmax())
    kept = {"variant": variants["id"].array[rows], "pos": positions[rows], "z": size[rows]}
    near = lost.merge(
        leads[["chrom", "pos"]].reset_index(names="lead"), on="chrom", suffixes=("", "_lead")
    )
    near = near[(near["pos"] - near["pos_lead"]).abs() <= _LOCUS_BASES].assign(z=near["z"].abs())
    both = pd.concat([pd.DataFrame(kept).assign(lead=leads.index), near[[*kept, "lead"]]])
    both = both.sort_values("z", ascending=False, kind="stable").drop_duplicates("lead")
    return both.astype({"variant": "str", "pos": int, "lead": int}).reset_index(drop=True)


def with_strongest(signals: TraitSignals, strongest: pd.DataFrame) -> TraitSignals:
    """Give each such variant a share of the strongest signal near it.

    That is half where it is hardly stronger than the lead, and all where the lead shows little.
    """
    leads, kept = signals.leads, signals.variants
    near = strongest.join(leads[["strength", "z"]].add_prefix("lead_"), on="lead")
    near = near.sort_values("lead_strength", ascending=False, kind="stable").drop_duplicates(
        "variant"
    )
    near = near[near["z"] >= near["lead_z"].abs()]
    placed = near["variant"].map(kept.groupby("variant")["pip"].sum()).astype(float).fillna(0)
    share = 1 - (near["lead_z"] / near["z"]) ** 2 / 2
    near = near.assign(pip=share * (1 - placed / _WELL_PLACED)).query("pip > 0")
    taken = kept["lead"].map(near.set_index("lead")["pip"]).fillna(0)
    both = [kept.assign(pip=kept["pip"] * (1 - taken)), near[kept.columns]]
    return replace(signals, variants=pd.concat(both, ignore_index=True).astype(kept.dtypes))
