"""The tables that the row numbers in windows and fits refer to."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Each tissue's name and modality.
Tissues = list[list[str]]


@dataclass(frozen=True)
class Catalogue:
    """Each table is indexed by row number."""

    # block, gene, symbol, tissue, modality, panel, model, chrom, start, stop, r2, n_variants,
    # status; gene_row, its gene's row of `genes`; and first_row and stop_row, the variants around
    # the model's weights.
    models: "pd.DataFrame"
    # Each gene that has a model or a known position: gene, symbol, chrom, start, stop, tss,
    # gene_type, placed_by and aliases. The placed genes come first, in the genome's order.
    genes: "pd.DataFrame"
    # block (its name), chrom, start, stop, mhc and has_window.
    blocks: "pd.DataFrame"
    # id, chrom, pos, effect_allele and other_allele.
    variants: "pd.DataFrame"
    tissues: Tissues

    @property
    def placed_genes(self) -> "pd.DataFrame":
        return self.genes[self.genes["start"].notna()]
