"""A window: one block with the variants and models that its jobs need."""

from dataclasses import dataclass, field, replace

import numpy as np

from twasflow.data.eqtls import GeneEqtls
from twasflow.data.tiling import Tiling, number_tiles

# Between variants whose positions are not given.
SPACING = 1000


@dataclass(frozen=True)
class ModelEqtls:
    """One molecular trait's eQTLs in one panel. Tissue i of `eqtls` is the window's models[i]."""

    models: np.ndarray
    eqtls: GeneEqtls


@dataclass(frozen=True)
class OtherGenes:
    """The annotated genes around a window that have no model in it. NaN is unknown."""

    # Of the catalogue's genes.
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    coding: np.ndarray = field(default_factory=lambda: np.empty(0))
    starts: np.ndarray = field(default_factory=lambda: np.empty(0))
    stops: np.ndarray = field(default_factory=lambda: np.empty(0))
    tss: np.ndarray = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Window:
    block: int
    mhc: bool
    # The block's own variants are rows first_row to stop_row of the variant table.
    first_row: int
    stop_row: int
    # One entry per variant. Positions are sites (data/sites.py), which run over the whole genome.
    variants: np.ndarray
    positions: np.ndarray
    tiles: np.ndarray
    informative: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    # One entry per model, sorted by gene. `models` are rows of the model table.
    models: np.ndarray
    # Whether the model's gene is the block's own. Genes are numbered from zero in each window.
    home: np.ndarray
    genes: np.ndarray
    tissues: np.ndarray
    # Its r2, its molecular trait's heritability and its training sample's size. NaN is unknown.
    accuracy: np.ndarray
    heritability: np.ndarray
    sample_sizes: np.ndarray
    # The share of its weight that the genotypes have.
    present: np.ndarray
    weight_counts: np.ndarray
    # One entry per weight, model after model. `weighted` indexes this window's variants.
    weighted: np.ndarray
    weight_values: np.ndarray
    # One entry per gene: its row of the catalogue's genes. Then, NaN where unknown, 1 if it codes
    # for protein, and its ends as positions.
    gene_rows: np.ndarray
    gene_coding: np.ndarray
    gene_starts: np.ndarray
    gene_stops: np.ndarray
    gene_tss: np.ndarray
    other_genes: OtherGenes = field(default_factory=OtherGenes)
    # On this window's variants. Empty in a window made from arrays.
    eqtls: list[ModelEqtls] = field(default_factory=list)

    @staticmethod
    def from_weights(
        weights: np.ndarray, genes: np.ndarray, tissues: np.ndarray, positions: np.ndarray
    ) -> "Window":
        """A block with no margins. `weights` is variants by models, which are sorted by gene."""
        n_variants, n_models = weights.shape
        models, weighted = np.nonzero(weights.T)
        unknown = np.full(genes.max(initial=-1) + 1, np.nan)
        return Window(
            block=0,
            mhc=False,
            first_row=0,
            stop_row=n_variants,
            variants=np.arange(n_variants),
            positions=positions,
            tiles=number_tiles(positions),
            informative=np.ones(n_variants, dtype=bool),
            means=np.full(n_variants, np.nan),
            sds=np.ones(n_variants),
            models=np.arange(n_models),
            home=np.ones(n_models, dtype=bool),
            genes=genes,
            tissues=tissues,
            accuracy=np.full(n_models, np.nan),
            heritability=np.full(n_models, np.nan),
            sample_sizes=np.full(n_models, np.nan),
            present=np.ones(n_models),
            weight_counts=np.bincount(models, minlength=n_models),
            weighted=weighted,
            weight_values=weights[weighted, models],
            gene_rows=np.arange(len(unknown)),
            gene_coding=unknown,
            gene_starts=unknown,
            gene_stops=unknown,
            gene_tss=unknown,
        )

    @property
    def tiling(self) -> Tiling:
        return Tiling(self.positions, self.tiles, self.informative)

    @property
    def in_block(self) -> np.ndarray:
        return (self.variants >= self.first_row) & (self.variants < self.stop_row)

    @property
    def weight_models(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.models)), self.weight_counts)

    def weights(self, chosen: np.ndarray) -> np.ndarray:
        """Variants by the models in the mask `chosen`."""
        matrix = np.zeros((np.count_nonzero(chosen), len(self.variants)))
        own = chosen.repeat(self.weight_counts)
        starts = np.arange(len(matrix)).repeat(self.weight_counts[chosen]) * len(self.variants)
        matrix.ravel()[starts + self.weighted[own]] = self.weight_values[own]
        return matrix.T

    def with_variants(self, kept: np.ndarray) -> "Window":
        """The same window on fewer variants. The mask must keep all that have weight."""
        return replace(
            self,
            variants=self.variants[kept],
            positions=self.positions[kept],
            tiles=self.tiles[kept],
            informative=self.informative[kept],
            means=self.means[kept],
            sds=self.sds[kept],
            weighted=(np.cumsum(kept) - 1)[self.weighted].astype(np.int32),
            eqtls=[
                replace(fit, eqtls=fit.eqtls.on_variants(np.flatnonzero(kept)))
                for fit in self.eqtls
            ],
        )
