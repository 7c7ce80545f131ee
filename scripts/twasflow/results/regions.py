"""Work out a block's `Region` from its locus and the trait's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from twasflow.data.locus import Locus
from twasflow.methods.conditional import conditional_z
from twasflow.methods.twas import TwasBlock
from twasflow.results.agreement import eqtls_against_trait, fill_gaps
from twasflow.results.choice import choose_genes
from twasflow.results.region import Evidence, Gwas, Marker, Region, Row, Signal
from twasflow.results.results import Results

# The figure may reach this far past the block.
_MARGIN_BASES = 1_500_000
# A gene's z comes from a signal that gives this much of it, and this share.
_LEAST_DRAWN_Z, _LEAST_DRAWN_SHARE = 1.5, 0.25
# As in FUSION, a variant this like a gene's prediction has nothing left once that is known.
_SAME_R2 = 0.9


@dataclass(frozen=True)
class Chromosome:
    """The genotypes' variants on one, which start at `first_row` of the whole table."""

    first_row: int
    positions: np.ndarray
    z: np.ndarray


class Genome(Protocol):
    """What a run knows beyond one locus."""

    results: Results
    # The variants' ids, by row.
    names: Sequence[str]

    def chromosome(self, chrom: str) -> Chromosome: ...

    def eqtl_z(self, model: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Rows of variants and their z-scores. None where only the donors' levels are kept."""


def make_region(
    genome: Genome, block: Row, locus: Locus, tested: TwasBlock, asked: str | None = None
) -> Region:
    """The gene `asked` is explained and shown, whatever its evidence."""
    results, chromosome, window = genome.results, genome.chromosome(block.chrom), locus.window
    chosen = choose_genes(results, block.block, asked)
    signals = results.learned.signals.get(block.chrom, []) if results.learned else []
    nearby = [signal for signal in signals if _holds(window.variants, signal.row)]
    # A signal that two blocks list counts once, and as this block's.
    nearby.sort(key=lambda signal: (signal.block != block.block, not signal.home))
    nearby = _distinct(locus, nearby)
    reach = block.start - _MARGIN_BASES, block.stop + _MARGIN_BASES
    near = np.arange(*np.searchsorted(chromosome.positions, reach))
    rows = near + chromosome.first_row

    def along(values: np.ndarray, at: np.ndarray = window.variants) -> np.ndarray:
        """From the variants `at` to the figure's."""
        places = np.searchsorted(at, rows).clip(max=len(at) - 1)
        return np.where(at[places] == rows, values[places], np.nan)

    genes, evidence = _Genes(locus, chosen.explained), {}
    explained = [gene.Index for gene in chosen.explained]
    filled = fill_gaps(locus.without(tested.dropped), explained, nearby)
    for gene in chosen.explained:
        if (measured := genome.eqtl_z(gene.Index)) is None:
            track, source = along(genes.fitted_z(gene)), "fitted"
        elif len(measured[0]):
            track, source = along(measured[1], measured[0]), "measured"
        else:
            track, source = along(genes.weights[gene.gene]), "weights"
        shared = results.learned.shared.get(gene.Index, {}) if results.learned else {}
        eqtls = eqtls_against_trait(window, filled, gene.Index, nearby, shared, genome.names)
        evidence[gene.gene] = Evidence(track, source, eqtls, *genes.draws_on(gene, nearby))
    outlier = np.isin(rows, window.variants[tested.dropped])
    gwas = Gwas(
        positions=chromosome.positions[near],
        z=chromosome.z[near],
        r2=along(tested.lead_correlation.astype(float) ** 2),
        outlier=outlier,
        conditional_z=np.where(outlier, np.nan, along(genes.gwas_given(chosen.featured))),
    )
    shown = np.searchsorted(tested.models, [gene.Index for gene in chosen.shown])
    lead = None
    if tested.lead >= 0:
        position = chromosome.positions[tested.lead - chromosome.first_row]
        lead = Marker(block.lead_variant, int(position), tested.lead_z)
    return Region(
        block=block,
        gwas=gwas,
        lead=lead,
        signals=[signal for signal in nearby if signal.block == block.block],
        genes=chosen.genes,
        featured=chosen.featured,
        evidence=evidence,
        shown=chosen.shown,
        correlation=tested.correlation[np.ix_(shown, shown)],
        untested_hits=results.untested_hits_of.get(block.block, []),
        bodies=results.bodies_near(block.chrom, *reach),
    )


def _distinct(locus: Locus, signals: list[Signal]) -> list[Signal]:
    leads = locus.ld.factor[:, np.searchsorted(locus.window.variants, [s.row for s in signals])]
    blocks = np.array([signal.block for signal in signals])
    repeats = np.tril((leads.T @ leads) ** 2 > 0.5, -1) & (blocks[:, None] != blocks)
    return [signal for signal, again in zip(signals, repeats.any(axis=1), strict=True) if not again]


def _holds(rows: np.ndarray, row: int) -> bool:
    return bool(rows[0] <= row <= rows[-1] and rows[np.searchsorted(rows, row)] == row)


class _Genes:
    """Some genes' best models, in the space of the locus's LD."""

    def __init__(self, locus: Locus, genes: list[Row]) -> None:
        self.locus, self.factor = locus, locus.ld.factor
        genes = sorted(genes, key=lambda gene: gene.Index)
        weights = locus.window.weights(np.isin(locus.window.models, [gene.Index for gene in genes]))
        predicted = self.factor @ (weights * locus.scale[:, None]).astype(self.factor.dtype)
        names = [gene.gene for gene in genes]
        self.weights = dict(zip(names, weights.T, strict=True))
        self.predicted = dict(
            zip(names, (predicted / np.linalg.norm(predicted, axis=0)).T, strict=True)
        )

    def fitted_z(self, gene: Row) -> np.ndarray:
        """The eQTL z-scores that weights in standard deviations of expression imply."""
        window = self.locus.window
        n = window.sample_sizes[window.models == gene.Index]
        return np.sqrt(n) * (
            self.factor @ self.weights[gene.gene].astype(self.factor.dtype) @ self.factor
        )

    def gwas_given(self, genes: list[Row]) -> np.ndarray:
        if not genes:
            return self.locus.z
        given = np.array([self.predicted[gene.gene] for gene in genes])
        correlation = (given @ self.factor).T.astype(float)
        z = np.array([gene.z for gene in genes])
        left = conditional_z(self.locus.z, correlation, z, (given @ given.T).astype(float))
        return left * ((correlation**2).max(axis=1) <= _SAME_R2)

    def draws_on(self, gene: Row, signals: list[Signal]) -> tuple[list[Signal], float]:
        """The signals that the gene's z comes from or that it may own, and its z without them."""
        if not signals:
            return [], gene.z
        places = np.searchsorted(self.locus.window.variants, [signal.row for signal in signals])
        leads = self.factor[:, places].astype(float)
        z, among = np.array([signal.lead.z for signal in signals]), leads.T @ leads
        correlation = self.predicted[gene.gene] @ leads
        given = np.sign(gene.z) * correlation * np.linalg.lstsq(among, z, rcond=1e-3)[0]
        drawn = given >= max(_LEAST_DRAWN_Z, _LEAST_DRAWN_SHARE * abs(gene.z))
        drawn |= [dict(signal.owners).get(gene.symbol, 0) >= 0.05 for signal in signals]
        left = conditional_z(
            np.array([gene.z]), correlation[None, drawn], z[drawn], among[drawn][:, drawn]
        )
        return [signals[at] for at in np.flatnonzero(drawn)], float(left[0])
