"""What is known of genes, apart from where a trait's signals lie."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class NamedSets:
    """Set i holds the `genes` at members[bounds[i] : bounds[i + 1]]."""

    names: list[str]
    genes: list[str]
    bounds: np.ndarray
    members: np.ndarray
    # The files, and the number of each set's.
    paths: list[str]
    file: np.ndarray


@dataclass(frozen=True)
class GeneInputs:
    """The config's `genes`, `gene_sets` and `coding` as read. Each may be left out."""

    genes_path: str | None = None
    # The placed genes, and their build if that can be told.
    genes: pd.DataFrame | None = None
    build: str | None = None
    # gene, start, stop and gene_start.
    coding_sequence: pd.DataFrame | None = None
    coding_path: str | None = None
    # gene, variant and pos.
    coding: pd.DataFrame | None = None
    sets: NamedSets | None = None


@dataclass(frozen=True)
class GeneSets:
    names: list[str]
    # Genes by sets: 1 for a member.
    members: sparse.csr_array


@dataclass(frozen=True)
class CodingVariants:
    """Protein-altering variants. `gene` is a row of the genes, and `pos` 0 where unknown."""

    gene: np.ndarray
    variant: np.ndarray
    pos: np.ndarray


@dataclass(frozen=True)
class CodingSequence:
    """Stretches of coding sequence, with both ends included. `gene` is a row of the genes."""

    gene: np.ndarray
    start: np.ndarray
    stop: np.ndarray


@dataclass(frozen=True)
class GeneEvidence:
    # One row a gene, numbered from 0: gene, symbol, chrom, start, stop, tss and gene_type, on the
    # signals' build. Where there is such evidence, also joint_pip and joint_prior, pops, magma_z.
    # `coding`, the probability that it codes for a protein, is worked out if it is not there.
    genes: pd.DataFrame
    sets: GeneSets | None = None
    coding: CodingVariants | CodingSequence | None = None
