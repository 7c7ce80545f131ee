"""One block of one trait, with all that its sentences and its figure need."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# A row of one of the tables of `Results`, with its columns as attributes.
Row = Any


@dataclass(frozen=True)
class Marker:
    variant: str
    pos: int
    z: float


@dataclass(frozen=True)
class RegionSignal:
    block: str
    number: int
    lead: Marker
    # The lead's row of the variant table, and the ids of its 95% set with their PIPs.
    row: int
    credible_set: dict[str, float]
    # If not, the lead is in a neighbouring block, but explains a hit in this one.
    home: bool
    # Symbols and the probability that each owns the signal, the likeliest first.
    owners: list[tuple[str, float]]
    # That of an "eqtl" on its own, any other "variant", and a gene with "no_model".
    other_owners: dict[str, float]
    nearest_gene: str
    # Whether it is far stronger with the other signals taken out than its lead's z shows.
    masked: bool = False


@dataclass(frozen=True)
class Shared:
    """The signal that an eQTL is likeliest to share a variant with."""

    signal: RegionSignal
    pp3: float
    pp4: float


@dataclass(frozen=True)
class Eqtl:
    """One effect on a gene in one tissue, counted by the allele that raises expression."""

    variant: str
    # In standard deviations of expression, for one of the genotype.
    size: float
    size_error: float
    # Its effect on the trait with the block's other effects taken out, over its standard error.
    z: float
    z_error: float
    # What the gene's slope makes that z, give or take `tolerance`.
    expected_z: float
    tolerance: float
    shared: Shared | None


@dataclass(frozen=True)
class GeneEvidence:
    """Why one tested gene won or lost."""

    # Where its eQTLs are shown: the best tissue, unless only another has a clear one.
    context: str
    # By variant: eQTL z-scores, "measured" or "fitted", or else the "weights".
    track: np.ndarray
    source: str
    eqtls: list[Eqtl]
    # The signals that its TWAS z comes from, in any block, and that z given their leads.
    draws_on: list[RegionSignal]
    z_without: float
    # The standard deviation of z at its eQTLs from noise and the polygenic background.
    spread: float


@dataclass(frozen=True)
class UntestedHit:
    """A GWAS hit on which a gene that could not be tested has weight."""

    gene: Row
    hit: Marker
    in_genotypes: bool
    # 0 where no signal is near.
    signal: int


@dataclass(frozen=True)
class Body:
    gene: str
    symbol: str
    start: float
    stop: float


@dataclass(frozen=True)
class Gwas:
    """The variants around a block, by position. What is not known is NaN."""

    positions: np.ndarray
    z: np.ndarray
    # With the lead variant.
    r2: np.ndarray
    outlier: np.ndarray
    # Given the predicted expression of the featured genes.
    conditional_z: np.ndarray


@dataclass(frozen=True)
class Region:
    block: Row
    gwas: Gwas
    lead: Marker | None
    # Its z given the signals' leads; NaN if it is not in the window.
    lead_left: float
    signals: list[RegionSignal]
    # The block's genes, tested or not, those with the most evidence first.
    genes: list[Row]
    # The genes that the figure follows: the one asked for and the called ones, or else the best.
    featured: list[Row]
    # By gene, for those that are worth a sentence.
    evidence: dict[str, GeneEvidence]
    # The tested genes that the figure lists, by position, and the correlation of their best models.
    shown: list[Row]
    correlation: np.ndarray
    untested_hits: list[UntestedHit]
    # Every gene near the block whose position is known, with a model or not.
    bodies: list[Body]
