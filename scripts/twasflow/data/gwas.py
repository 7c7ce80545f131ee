"""What is kept of a GWAS beside its z-scores."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

GENOME_WIDE_P = 5e-8
HIT_Z = -NormalDist().inv_cdf(GENOME_WIDE_P / 2)


@dataclass(frozen=True)
class LostHits:
    """The GWAS's significant variants that take no part in the analysis, strongest first."""

    # The file's id, or else chrom:pos as the file has them.
    variant: list[str]
    # On the genotypes' build: 1 to 23, and both 0 where unknown. Where the file is on another build
    # and has no chain, a position is moved as far as that of the nearest shared variant.
    chrom: np.ndarray
    pos: np.ndarray
    # The row of the genotypes' variants, or -1 where none was matched.
    row: np.ndarray
    # For the file's own effect allele. Where the row gives no z, the |z| of its p, with 38.5 for 0.
    z: np.ndarray
    reason: list[str]
    # Whether no variant near it, kept or lost, is stronger.
    leads: np.ndarray
    # The largest |z| that is kept near it; NaN where its place is unknown.
    kept_z: np.ndarray


@dataclass(frozen=True)
class GwasSummary:
    # Of a variant that was tested in everyone; NaN if not given. An effective size is that of a
    # study with as many cases as controls. With no total in the file, `n` is the trait's `n:`, or
    # else the effective size.
    n: float
    n_effective: float
    lost_hits: LostHits
