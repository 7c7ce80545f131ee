"""Lay the models of all panels out over the blocks of one set of variants."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.data.blocks import Block, is_mhc
from twasflow.data.catalogue import Tissues
from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.data.window import CHROMOSOME_BASES, Window
from twasflow.errors import InputError
from twasflow.harmonise.genes import unify_genes
from twasflow.harmonise.windows import (
    MARGIN_BASES,
    Models,
    Variants,
    WindowBuilder,
    home_blocks,
    weight_shares,
)

VARIANT_COLUMNS = ["chrom", "pos", "frequency", "sd", "minor_count"]
_OFFSETS = {name: (index + 1) * CHROMOSOME_BASES for index, name in enumerate(CHROMOSOMES)}


@dataclass(frozen=True)
class BlockDesign:
    """A Catalogue's models, blocks and tissues, and each block's window, if it has variants."""

    models: pd.DataFrame
    blocks: pd.DataFrame
    tissues: Tissues
    window: Callable[[int], Window | None]


def lay_out(
    variants: pd.DataFrame,
    models: pd.DataFrame,
    panels: list[sparse.csr_array],
    blocks: list[Block],
    annotation: pd.DataFrame | None,
    build: str,
) -> BlockDesign:
    """`panels` hold the weights of the aligned `models`, in their order, on rows of `variants`."""
    known = Variants(
        positions=_along_genome(variants["chrom"], variants["pos"]).astype(np.int64),
        means=2 * variants["frequency"].to_numpy(),
        sds=variants["sd"].to_numpy(),
        minor_counts=variants["minor_count"].to_numpy(),
    )
    bounds = np.array([np.add([b.start, b.stop], _OFFSETS[b.chrom]) for b in blocks])
    table = unify_genes(models, annotation)
    inside, near = (
        sparse.vstack([weight_shares(panel, known.positions, edges) for panel in panels], "csr")
        for edges in (bounds, bounds + np.array([-MARGIN_BASES, MARGIN_BASES]))
    )
    weights = sparse.vstack(panels, "csr")
    table["gene_number"] = table.groupby("gene").ngroup()
    table["tissue_number"] = table.groupby(["tissue", "modality"]).ngroup()
    table["home"] = home_blocks(inside, table["gene_number"].to_numpy())
    table.loc[(table["home"] < 0) & (table["status"] == "ok"), "status"] = "outside_blocks"
    if not (table["status"] == "ok").any():
        raise InputError(
            "No model has a weighted variant inside the blocks. Check that the blocks, the "
            "genotypes and the panels cover the same chromosomes."
        )
    table[["first_row", "stop_row"]] = _cis_rows(weights, known.positions)
    _place_untested(table, bounds)
    # Models outside all blocks come last.
    table["place"] = table["home"] % (len(bounds) + 1)
    table = table.sort_values(["place", "gene", "tissue", "modality", "panel", "model"])
    summary = pd.DataFrame(
        [(b.name, b.chrom, b.start, b.stop, is_mhc(b, build)) for b in blocks],
        columns=["block", "chrom", "start", "stop", "mhc"],
    )
    table["block"] = table["home"].map(summary["block"])
    builder = WindowBuilder(known, _arrays(table, weights), bounds, list(summary["mhc"]), near)
    tissues = sorted(set(zip(table["tissue"], table["modality"], strict=True)))
    table = table.drop(columns="place").reset_index(drop=True)
    return BlockDesign(table, summary, list(map(list, tissues)), builder.build)


def _along_genome(chrom: pd.Series, positions: pd.Series) -> np.ndarray:
    return chrom.map(_OFFSETS).to_numpy(float, na_value=np.nan) + _numbers(positions)


def _numbers(column: pd.Series) -> np.ndarray:
    return column.to_numpy(dtype=float, na_value=np.nan)


def _arrays(table: pd.DataFrame, weights: sparse.csr_array) -> Models:
    optional = table.reindex(columns=["n", "hsq", "gene_type", "gene_start", "gene_stop"])
    types = optional["gene_type"]
    return Models(
        genes=table["gene_number"].to_numpy(),
        home=table["home"].to_numpy(),
        tissues=table["tissue_number"].to_numpy(),
        accuracy=_numbers(table["r2"]),
        heritability=_numbers(optional["hsq"]),
        sample_sizes=_numbers(optional["n"]),
        present=_numbers(table["present"]),
        gene_coding=np.where(types.isna(), np.nan, types.isin(["protein_coding"])),
        gene_starts=_along_genome(table["chrom"], optional["gene_start"]),
        gene_stops=_along_genome(table["chrom"], optional["gene_stop"]),
        weight_rows=table.index.to_numpy(),
        weights=weights,
    )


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
    anchors = pd.Series(_along_genome(table["chrom"], table["anchor"]), table.index)
    middle = anchors.groupby(table["gene"]).transform("min").to_numpy()
    block = np.searchsorted(bounds[:, 0], middle, side="right") - 1
    weighted = (table["status"] == "outside_blocks").groupby(table["gene"]).transform("any")
    placed = (table["home"] < 0) & ~weighted & (block >= 0) & (middle < bounds[block, 1])
    table.loc[placed, "home"] = block[placed]
