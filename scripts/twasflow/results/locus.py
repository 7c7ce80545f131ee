"""What a locus figure shows: a block's variants, and its genes with the most evidence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.results.results import Results

MOST_GENES = 40
_MOST_UNTESTED = 12
_MARGIN_BASES = 100_000
_MOST_MARGIN_BASES = 1_000_000


@dataclass(frozen=True)
class Variants:
    """The genotypes' variants on one chromosome, which start at `first_row` of the whole table."""

    first_row: int
    positions: np.ndarray
    z: np.ndarray


@dataclass(frozen=True)
class BlockLd:
    # Rows of the model table, and the correlation of their predictions.
    models: np.ndarray
    correlation: np.ndarray
    # Rows of the variant table. The lead is -1 where the block has no z-score.
    lead: int
    outliers: np.ndarray
    variants: np.ndarray
    lead_correlation: np.ndarray


@dataclass(frozen=True)
class Locus:
    block: pd.Series
    # The stretch of the chromosome in view.
    start: float
    stop: float
    # position, z, r2 with the lead (NaN where unknown), outlier and lead.
    variants: pd.DataFrame
    # Rows of Results.genes in order of position, with cis_start and cis_stop.
    genes: pd.DataFrame
    n_genes: int
    # The tested models of those genes, and the correlation of each gene's best one.
    models: pd.DataFrame
    correlation: np.ndarray
    untested: pd.DataFrame


def make_locus(
    results: Results, name: str, variants: Variants, ld: BlockLd, wanted: str | None = None
) -> Locus:
    """The gene `wanted` is shown whatever its evidence."""
    block = results.blocks.loc[name]
    every = results.genes[results.genes["block"] == name]
    pips = every[[f"{method}_gene_pip" for method in results.methods]].max(axis=1)
    order = np.lexsort(
        (-every["strength"], -pips.fillna(0).round(2), ~every["called"], every["gene"] != wanted)
    )
    genes = every.iloc[order[:MOST_GENES]].sort_values(["anchor", "gene"])
    ends = np.column_stack([genes["first_row"], genes["stop_row"] - 1]).astype(int)
    cis = variants.positions.take(ends - variants.first_row, mode="clip")
    untested = results.untested[results.untested["block"] == name]
    untested = untested.iloc[np.argsort(untested["gene"] != wanted, kind="stable")[:_MOST_UNTESTED]]
    reach = np.r_[block["start"], block["stop"], genes["anchor"], untested["anchor"]]
    start = max(np.nanmin(reach) - _MARGIN_BASES, block["start"] - _MOST_MARGIN_BASES, 0)
    stop = min(np.nanmax(reach) + _MARGIN_BASES, block["stop"] + _MOST_MARGIN_BASES)
    models = results.models.loc[ld.models]
    best = pd.Index(ld.models).get_indexer(genes.index)
    return Locus(
        block=block,
        start=start,
        stop=stop,
        variants=_variants_in_view(variants, ld, start, stop),
        genes=genes.assign(cis_start=cis[:, 0], cis_stop=cis[:, 1]),
        n_genes=len(every),
        models=models[models["z"].notna() & models["gene"].isin(genes["gene"])],
        correlation=ld.correlation[np.ix_(best, best)],
        untested=untested,
    )


def _variants_in_view(variants: Variants, ld: BlockLd, start: float, stop: float) -> pd.DataFrame:
    inside = np.arange(*np.searchsorted(variants.positions, [start, stop]))
    inside = inside[~np.isnan(variants.z[inside])]
    rows = inside + variants.first_row
    r2 = pd.Series(ld.lead_correlation.astype(float) ** 2, ld.variants).reindex(rows).to_numpy()
    return pd.DataFrame(
        {
            "position": variants.positions[inside],
            "z": variants.z[inside],
            "r2": r2 if ld.lead >= 0 else np.nan,
            "outlier": np.isin(rows, ld.outliers),
            "lead": rows == ld.lead,
        }
    )
