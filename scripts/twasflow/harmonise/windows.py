"""Give each gene its home block, and each block its window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from twasflow.constants import CONSTANTS
from twasflow.data.tiling import number_tiles
from twasflow.data.window import Window


@dataclass(frozen=True)
class Variants:
    positions: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    minor_counts: np.ndarray


@dataclass(frozen=True)
class Models:
    """Sorted by gene within a home block. `home` is -1 outside all blocks."""

    genes: np.ndarray
    home: np.ndarray
    tissues: np.ndarray
    accuracy: np.ndarray
    heritability: np.ndarray
    sample_sizes: np.ndarray
    present: np.ndarray
    gene_rows: np.ndarray
    gene_coding: np.ndarray
    gene_starts: np.ndarray
    gene_stops: np.ndarray
    gene_tss: np.ndarray
    # Each model's row of `weights`, which stay in the panels' order.
    weight_rows: np.ndarray
    weights: sparse.csr_array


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


class WindowBuilder:
    """`bounds` is blocks by (start, stop); `near` is weight_shares of the blocks with margins."""

    def __init__(
        self,
        variants: Variants,
        models: Models,
        bounds: np.ndarray,
        mhc: Sequence[bool],
        near: sparse.csr_array,
    ) -> None:
        self._variants, self._models, self._bounds, self._mhc = variants, models, bounds, mhc
        self._tiles = number_tiles(variants.positions)
        self._near = (near[models.weight_rows] >= CONSTANTS.least_neighbour_share).tocsc()
        self._has_weights = np.diff(models.weights.indptr)[models.weight_rows] > 0

    def _rows_between(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        edges = np.searchsorted(self._variants.positions, np.column_stack([starts, stops]))
        return np.unique(np.concatenate([np.arange(first, stop) for first, stop in edges]))

    def build(self, block: int) -> Window | None:
        """None where the block has no usable variant."""
        variants, models = self._variants, self._models
        start, stop = self._bounds[block]
        first_row, stop_row = np.searchsorted(variants.positions, [start, stop])
        near = self._near.indices[self._near.indptr[block] : self._near.indptr[block + 1]]
        is_near = np.zeros(len(models.genes), bool)
        is_near[models.genes[near]] = True
        wanted = is_near[models.genes] | (models.home == block)
        chosen = np.flatnonzero(wanted & self._has_weights)
        chosen = chosen[np.argsort(models.genes[chosen], kind="stable")]
        weights = models.weights[models.weight_rows[chosen]]
        weighted = np.unique(weights.indices)
        margin, tile, flank = CONSTANTS.margin_bases, CONSTANTS.tile_bases, CONSTANTS.flank_bases
        around = np.arange((start - margin) // tile, (stop + margin) // tile + 1)
        stretches = np.union1d(around, variants.positions[weighted] // tile) * tile
        rows = self._rows_between(stretches - flank, stretches + tile + flank)
        informative = variants.minor_counts[rows] >= CONSTANTS.least_minor_count
        kept = informative | np.isin(rows, weighted)
        rows, informative = rows[kept], informative[kept]
        if not ((rows >= first_row) & (rows < stop_row)).any():
            return None
        positions = variants.positions[rows]
        in_core = np.isin(positions // tile * tile, stretches)
        _, firsts, genes = np.unique(models.genes[chosen], return_index=True, return_inverse=True)
        return Window(
            block=block,
            mhc=self._mhc[block],
            first_row=int(first_row),
            stop_row=int(stop_row),
            variants=rows,
            positions=positions,
            tiles=np.where(in_core, self._tiles[rows], -1),
            informative=informative,
            means=variants.means[rows],
            sds=variants.sds[rows],
            models=chosen,
            home=models.home[chosen] == block,
            genes=genes,
            tissues=models.tissues[chosen],
            accuracy=models.accuracy[chosen],
            heritability=models.heritability[chosen],
            sample_sizes=models.sample_sizes[chosen],
            present=models.present[chosen],
            weight_counts=np.diff(weights.indptr),
            weighted=np.searchsorted(rows, weights.indices).astype(np.int32),
            weight_values=weights.data,
            gene_rows=models.gene_rows[chosen[firsts]],
            gene_coding=models.gene_coding[chosen[firsts]],
            gene_starts=models.gene_starts[chosen[firsts]],
            gene_stops=models.gene_stops[chosen[firsts]],
            gene_tss=models.gene_tss[chosen[firsts]],
        )
