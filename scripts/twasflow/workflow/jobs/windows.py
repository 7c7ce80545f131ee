"""Join the panels' models, find their home blocks, and deal the windows into packs."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.data.blocks import is_mhc
from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.errors import InputError
from twasflow.harmonise.genes import unify_genes
from twasflow.harmonise.packs import balance
from twasflow.harmonise.window import CHROMOSOME_BASES, Window
from twasflow.harmonise.windows import (
    MARGIN_BASES,
    Models,
    Variants,
    WindowBuilder,
    home_blocks,
    weight_shares,
)
from twasflow.io.blocks import read_blocks
from twasflow.io.genes import read_genes
from twasflow.io.results import write_frame
from twasflow.io.store import read_json, write_json, write_records

MAX_MODELS_PER_WINDOW = 10_000
# Entries of one window's LD factor: 12,000 weighted variants in a large cohort.
MAX_LD_ENTRIES = 12_000**2
_OFFSETS = {name: (index + 1) * CHROMOSOME_BASES for index, name in enumerate(CHROMOSOMES)}


def run(
    *,
    blocks: str,
    variants: str,
    manifest: str,
    panel_models: list[str],
    panel_weights: list[str],
    build: str,
    chromosomes: list[str],
    n_packs: int,
    models: str,
    block_table: str,
    tissues: str,
    packs: str,
    genes: str | None = None,
) -> None:
    known = _read_variants(variants)
    block_list = read_blocks(blocks, chromosomes)
    bounds = np.array([np.add([b.start, b.stop], _OFFSETS[b.chrom]) for b in block_list])
    annotation = read_genes(genes) if genes else None
    table = unify_genes(
        pd.concat(map(pd.read_parquet, panel_models), ignore_index=True), annotation
    )
    panels = [_read_weights(path, len(known.positions)) for path in panel_weights]
    inside, near = (
        sparse.vstack([weight_shares(panel, known.positions, edges) for panel in panels], "csr")
        for edges in (bounds, bounds + np.array([-MARGIN_BASES, MARGIN_BASES]))
    )
    weights = sparse.vstack(panels, "csr")
    del panels
    table["gene_number"] = table.groupby("gene").ngroup()
    table["tissue_number"] = table.groupby(["tissue", "modality"]).ngroup()
    table["home"] = home_blocks(inside, table["gene_number"].to_numpy())
    table.loc[(table["home"] < 0) & (table["status"] == "ok"), "status"] = "outside_blocks"
    if not (table["status"] == "ok").any():
        raise InputError(
            f"No model has a weighted variant inside the blocks of {blocks}. Check that the "
            "blocks, the genotypes and the panels cover the same chromosomes."
        )
    table[["first_row", "stop_row"]] = _cis_rows(weights, known.positions)
    _place_untested(table, bounds)
    # Models outside all blocks come last.
    table["place"] = table["home"] % (len(bounds) + 1)
    table = table.sort_values(["place", "gene", "tissue", "modality", "panel", "model"])
    layout = Models(
        genes=table["gene_number"].to_numpy(),
        home=table["home"].to_numpy(),
        tissues=table["tissue_number"].to_numpy(),
        accuracy=table["r2"].to_numpy(dtype=float, na_value=np.nan),
        present=table["present"].to_numpy(dtype=float),
        weight_rows=table.index.to_numpy(),
        weights=weights,
    )
    mhc = [is_mhc(block, build) for block in block_list]
    builder = WindowBuilder(known, layout, bounds, mhc, near)
    n_people = read_json(manifest)["n_people"]
    costs = [_cost(builder.build(i), block.name, n_people) for i, block in enumerate(block_list)]
    for number, pack in enumerate(balance(costs, n_packs)):
        write_records(Path(packs) / f"{number}.npy", filter(None, map(builder.build, pack)))
    summary = pd.DataFrame(
        [(block.name, block.chrom, block.start, block.stop) for block in block_list],
        columns=["block", "chrom", "start", "stop"],
    )
    write_frame(block_table, summary.assign(mhc=mhc, has_window=np.array(costs) > 0))
    table["block"] = table["home"].map(summary["block"])
    write_frame(models, table.drop(columns="place"))
    write_json(tissues, sorted(set(zip(table["tissue"], table["modality"], strict=True))))


def _read_variants(path: str) -> Variants:
    table = pd.read_parquet(path, columns=["chrom", "pos", "frequency", "sd", "minor_count"])
    return Variants(
        positions=table["chrom"].map(_OFFSETS).to_numpy(dtype=np.int64) + table["pos"].to_numpy(),
        means=2 * table["frequency"].to_numpy(),
        sds=table["sd"].to_numpy(),
        minor_counts=table["minor_count"].to_numpy(),
    )


def _read_weights(path: str, n_variants: int) -> sparse.csr_array:
    with np.load(path) as arrays:
        offsets = arrays["indptr"].astype(np.int32)
        parts = (arrays["weight"], arrays["variant"], offsets)
    return sparse.csr_array(parts, shape=(len(offsets) - 1, n_variants))


def _cis_rows(weights: sparse.csr_array, positions: np.ndarray) -> np.ndarray:
    """Each model's range of variant rows: the span of its weights and a margin."""
    rows = np.zeros((weights.shape[0], 2), dtype=int)
    some = np.diff(weights.indptr) > 0
    first = positions[weights.indices[weights.indptr[:-1][some]]]
    last = positions[weights.indices[weights.indptr[1:][some] - 1]]
    rows[some] = np.searchsorted(
        positions, np.column_stack([first - MARGIN_BASES, last + MARGIN_BASES])
    )
    return rows


def _place_untested(table: pd.DataFrame, bounds: np.ndarray) -> None:
    """A gene with no usable weight is counted in the block where its panel puts it."""
    anchors = table["chrom"].map(_OFFSETS).astype(float) + table["anchor"].astype(float)
    middle = anchors.groupby(table["gene"]).transform("min").to_numpy()
    block = np.searchsorted(bounds[:, 0], middle, side="right") - 1
    weighted = (table["status"] == "outside_blocks").groupby(table["gene"]).transform("any")
    placed = (table["home"] < 0) & ~weighted & (block >= 0) & (middle < bounds[block, 1])
    table.loc[placed, "home"] = block[placed]


def _cost(window: Window | None, name: str, n_people: int) -> float:
    """Proportional to the products of the window's LD factor with itself and with the weights."""
    if window is None:
        return 0
    n_weighted = len(np.unique(window.weighted))
    if len(window.models) > MAX_MODELS_PER_WINDOW:
        raise InputError(
            f"Block {name} and its neighbouring genes have {len(window.models):,} models; the "
            f"limit is {MAX_MODELS_PER_WINDOW:,}. List fewer panels for the trait."
        )
    if n_weighted * min(n_weighted, n_people) > MAX_LD_ENTRIES:
        raise InputError(
            f"The models of block {name} weigh {n_weighted:,} variants, too many for LD from "
            f"{n_people:,} people. Use sparser models, smaller blocks or a higher min_maf."
        )
    rank = min(len(window.variants), n_people)
    return float(len(window.variants) * rank * (rank + 4 * len(window.models)))
