"""The genomes that simulated people are copied from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Founders:
    # chrom, pos, id, effect_allele, other_allele; sorted, the row number being the variant's index.
    variants: pd.DataFrame
    # Variants x founders, int8 copies of the effect allele.
    alleles: np.ndarray
    # A person is two mosaics of phased haplotypes, or one mosaic of unphased genotypes.
    phased: bool

    @property
    def strands(self) -> int:
        return 2 if self.phased else 1

    @cached_property
    def mean(self) -> np.ndarray:
        """Of each variant's genotype in the population."""
        return self.strands * self.alleles.mean(axis=1)

    @cached_property
    def sd(self) -> np.ndarray:
        """Of each variant's genotype in the population."""
        return np.sqrt(self.strands * self.alleles.var(axis=1, dtype=np.float32), dtype=np.float64)

    def chromosome_rows(self) -> dict[str, slice]:
        groups = self.variants.groupby("chrom", sort=False).indices
        return {str(chrom): slice(rows[0], rows[-1] + 1) for chrom, rows in groups.items()}


def standardise(genotypes: np.ndarray) -> np.ndarray:
    """Rows with mean 0 and variance 1. A constant row becomes zeros."""
    centred = genotypes - genotypes.mean(axis=1, keepdims=True)
    sd = np.sqrt(np.mean(centred**2, axis=1, keepdims=True))
    return centred / np.where(sd > 0, sd, 1)
