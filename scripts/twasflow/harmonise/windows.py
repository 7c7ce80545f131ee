"""Give each gene its home block, and each block its window."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.constants import CONSTANTS
from twasflow.data.genes import PROTEIN_CODING
from twasflow.data.sites import sites_of
from twasflow.data.tiling import number_tiles
from twasflow.data.window import Window


def weight_shares(
    weights: sparse.csr_array, positions: np.ndarray, bounds: np.ndarray
) -> sparse.csr_array:
    """Models by intervals: the share of the model's squared weights at start <= pos < stop."""
    edges = np.searchsorted(positions, bounds)
    rows = np.concatenate([np.arange(first, stop) for first, stop in edges])
    offsets = np.concatenate([[0], np.cumsum(edges[:, 1] - edges[:, 0])])
    shape = (len(positions), len(bounds))
    inside = sparse.csc_array((np.ones(len(rows)), rows, offsets), shape=shape)
    squares = weights.power(2)
    totals = squares.sum(axis=1)
    return sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ (squares @ inside)


def home_blocks(shares: sparse.csr_array, genes: np.ndarray) -> np.ndarray:
    """For each model, the block with most of its gene's weight, or -1. Ties go to the first."""
    by_gene = sparse.csr_array((np.ones(len(genes)), (genes, np.arange(len(genes))))) @ shares
    by_gene.data = by_gene.data.round(9)
    by_gene.sort_indices()
    return np.where(by_gene.sum(axis=1) > 0, by_gene.argmax(axis=1), -1)[genes]


def is_coding(types: pd.Series) -> np.ndarray:
    """1 or 0, and NaN where a gene's type is unknown."""
    return np.where(types.isna(), np.nan, types.isin([PROTEIN_CODING]))


class WindowBuilder:
    """`models` are sorted by gene within their `home` block, which is -1 outside all blocks.

    Their index is their row of `weights`, and of `near`: weight_shares of the blocks with margins.
    `positions` are the sites of the `variants`, and `bounds` is blocks by (start, stop).
    """

    def __init__(
        self,
        variants: pd.DataFrame,
        positions: np.ndarray,
        models: pd.DataFrame,
        weights: sparse.csr_array,
        near: sparse.csr_array,
        bounds: np.ndarray,
        mhc: Sequence[bool],
    ) -> None:
        self._positions, self._weights, self._bounds, self._mhc = positions, weights, bounds, mhc
        self._tiles = number_tiles(positions)
        self._means, self._sds = 2 * variants["frequency"].to_numpy(), variants["sd"].to_numpy()
        self._informative = variants["minor_count"].to_numpy() >= CONSTANTS.least_minor_count
        # By name, so that a gene's place in its window does not depend on the annotation.
        self._genes = models.groupby("gene").ngroup().to_numpy()
        self._home, self._weight_rows = models["home"].to_numpy(), models.index.to_numpy()
        self._near = (near[self._weight_rows] >= CONSTANTS.least_neighbour_share).tocsc()
        self._has_weights = np.diff(weights.indptr)[self._weight_rows] > 0

        def numbers(column: str) -> np.ndarray:
            return models[column].to_numpy(dtype=float, na_value=np.nan)

        def known(end: str) -> np.ndarray:
            return sites_of(models["chrom"], models[end].where(models["placed_by"] != "weights"))

        # The fields that a window only copies, by row of `models`.
        self._of_models: dict[str, Any] = {
            "tissues": models["tissue_number"].to_numpy(),
            "accuracy": numbers("r2"),
            "heritability": numbers("hsq"),
            "sample_sizes": numbers("n"),
            "present": numbers("present"),
        }
        self._of_genes: dict[str, Any] = {
            "gene_rows": models["gene_row"].to_numpy(),
            "gene_coding": is_coding(models["gene_type"]),
            "gene_starts": known("start"),
            "gene_stops": known("stop"),
            "gene_tss": known("tss"),
        }

    def _rows_between(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        edges = np.searchsorted(self._positions, np.column_stack([starts, stops]))
        return np.unique(np.concatenate([np.arange(first, stop) for first, stop in edges]))

    def build(self, block: int) -> Window | None:
        """None where the block has no usable variant."""
        start, stop = self._bounds[block]
        first_row, stop_row = np.searchsorted(self._positions, [start, stop])
        near = self._near.indices[self._near.indptr[block] : self._near.indptr[block + 1]]
        is_near = np.zeros(len(self._genes), bool)
        is_near[self._genes[near]] = True
        wanted = is_near[self._genes] | (self._home == block)
        chosen = np.flatnonzero(wanted & self._has_weights)
        chosen = chosen[np.argsort(self._genes[chosen], kind="stable")]
        weights = self._weights[self._weight_rows[chosen]]
        weighted = np.unique(weights.indices)
        margin, tile, flank = CONSTANTS.margin_bases, CONSTANTS.tile_bases, CONSTANTS.flank_bases
        around = np.arange((start - margin) // tile, (stop + margin) // tile + 1)
        stretches = np.union1d(around, self._positions[weighted] // tile) * tile
        rows = self._rows_between(stretches - flank, stretches + tile + flank)
        rows = rows[self._informative[rows] | np.isin(rows, weighted)]
        if not ((rows >= first_row) & (rows < stop_row)).any():
            return None
        positions = self._positions[rows]
        in_core = np.isin(positions // tile * tile, stretches)
        _, firsts, genes = np.unique(self._genes[chosen], return_index=True, return_inverse=True)
        return Window(
            block=block,
            mhc=self._mhc[block],
            first_row=int(first_row),
            stop_row=int(stop_row),
            variants=rows,
            positions=positions,
            tiles=np.where(in_core, self._tiles[rows], -1),
            informative=self._informative[rows],
            means=self._means[rows],
            sds=self._sds[rows],
            models=chosen,
            home=self._home[chosen] == block,
            genes=genes,
            weight_counts=np.diff(weights.indptr),
            weighted=np.searchsorted(rows, weights.indices).astype(np.int32),
            weight_values=weights.data,
            **{field: values[chosen] for field, values in self._of_models.items()},
            **{field: values[chosen[firsts]] for field, values in self._of_genes.items()},
        )
