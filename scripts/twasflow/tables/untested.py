"""Genes that could not be tested but weigh a GWAS hit, and the hits that were lost."""

import numpy as np
import pandas as pd

from twasflow.data.catalogue import Catalogue
from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.data.gwas import HIT_Z, LostHits
from twasflow.data.text_columns import among

# A hit belongs to every signal this near, or else to the nearest within the second distance.
# Its LD is no guide, as the genotypes may lack it.
_NEAR_BASES, _FAR_BASES = 250_000, 1_000_000
SIGNAL_COLUMNS = ["block", "signal", "chrom", "pos"]


def weighed_hits(
    catalogue: Catalogue,
    untested: pd.Series,
    heavy: pd.DataFrame,
    z: np.ndarray,
    lost: LostHits | None,
) -> pd.DataFrame:
    """Each GWAS hit that one of the `untested` genes weighs, the strongest first.

    `heavy` has the models' large weights, also on variants that the genotypes lack.
    """
    models = catalogue.models.loc[
        among(catalogue.models["gene"], untested), ["gene", "symbol", "chrom", "start"]
    ]
    weights = heavy.join(models, on="model", how="inner").reset_index(drop=True)
    held = weights["row"] >= 0
    known = catalogue.variants.iloc[weights.loc[held, "row"]].set_axis(weights.index[held])
    hits = weights.assign(
        variant=known["id"].combine_first(weights["variant"]).astype("string").fillna(""),
        pos=known["pos"].combine_first(weights["pos"].where(weights["pos"] > 0)),
        z=pd.Series(z[weights.loc[held, "row"]], known.index, dtype=float),
        in_genotypes=held,
    )
    if lost:
        hits = _with_lost(hits, lost)
    hits["pos"] = hits["pos"].fillna(hits["start"].astype(float))
    hits = hits[hits["z"].abs() > HIT_Z].dropna(subset=["chrom", "pos"]).astype({"pos": int})
    hits = hits.sort_values("z", key=abs, ascending=False, kind="stable")
    columns = ["gene", "symbol", "variant", "chrom", "pos", "z", "in_genotypes"]
    return hits[columns].drop_duplicates(["gene", "variant"]).reset_index(drop=True)


def lost_table(lost: LostHits | None) -> pd.DataFrame:
    """Those whose place is known."""
    columns = ["variant", "chrom", "pos", "z", "reason", "leads", "kept_z"]
    table = pd.DataFrame({name: getattr(lost, name, []) for name in columns}).query("chrom > 0")
    table["chrom"] = [CHROMOSOMES[number - 1] for number in table["chrom"]]
    return table.astype({"variant": "str", "chrom": "str", "reason": "str"})


def _with_lost(hits: pd.DataFrame, lost: LostHits) -> pd.DataFrame:
    """Take the name, place and z of a variant that the GWAS has but the analysis does not."""
    chroms = np.array(["", *CHROMOSOMES])[lost.chrom]
    by_name = {name.lower(): at for at, name in enumerate(lost.variant)}
    ways = (
        (hits["row"], {row: at for at, row in enumerate(lost.row) if row >= 0}),
        # A panel may have several names for a variant.
        (hits["variant"].str.lower().str.split(";").explode(), by_name),
        (
            pd.Series(zip(hits["chrom"], hits["pos"], strict=True), hits.index, dtype=object),
            {place: at for at, place in enumerate(zip(chroms, lost.pos, strict=True))},
        ),
    )
    for keys, places in ways:
        found = keys.map(places.get).dropna().groupby(level=0).first().astype(int)
        found = found[hits.loc[found.index, "z"].isna()]
        hits.loc[found.index, "z"] = lost.z[found]
        hits.loc[found.index, "variant"] = [lost.variant[at] for at in found]
        hits["pos"] = hits["pos"].fillna(pd.Series(lost.pos[found], found.index).replace(0, np.nan))
    return hits


def at_signals(hits: pd.DataFrame, signals: pd.DataFrame, blocks: pd.DataFrame) -> pd.DataFrame:
    """A gene's strongest hit at each signal. One at no signal has signal 0, in its own block."""
    rows = []
    for hit in hits.itertuples():
        own = signals[signals["chrom"] == hit.chrom]
        distances = (own["pos"] - hit.pos).abs()
        near = own[distances <= np.clip(distances.min(), _NEAR_BASES, _FAR_BASES)]
        rows += [(hit.Index, *signal) for signal in zip(near["block"], near["signal"], strict=True)]
        inside = (
            (blocks["chrom"] == hit.chrom)
            & (blocks["start"] <= hit.pos)
            & (hit.pos < blocks["stop"])
        )
        rows += [
            (hit.Index, block, 0) for block in set(blocks["block"][inside]) - set(near["block"])
        ]
    found = (
        pd.DataFrame(rows, columns=["hit", "block", "signal"])
        .astype({"hit": int})
        .join(hits, on="hit")
    )
    return found.drop(columns="hit").drop_duplicates(["block", "signal", "gene"])


def with_untested(signals: pd.DataFrame, hits: pd.DataFrame) -> pd.DataFrame:
    """The signals, with the genes and variants that `at_signals` gave each."""
    by_signal = hits.groupby(["block", "signal"])
    names, variants = (
        by_signal[column].agg(",".join).to_dict() for column in ("symbol", "variant")
    )
    keys = list(zip(signals["block"], signals["signal"], strict=True))
    return signals.assign(
        untested=[names.get(key) for key in keys],
        untested_variants=[variants.get(key) for key in keys],
    )
