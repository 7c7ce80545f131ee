"""Work out a block's `Region` from its locus and the trait's tables."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.locus import Locus
from twasflow.methods.conditional import conditional_z
from twasflow.methods.twas import TwasBlock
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


def make_region(
    results: Results,
    block: Row,
    locus: Locus,
    tested: TwasBlock,
    chromosome: Chromosome,
    asked: str | None = None,
) -> Region:
    """The gene `asked` is explained and shown, whatever its evidence."""
    chosen, window = choose_genes(results, block.block, asked), locus.window
    nearby = [s for s in results.signals_on.get(block.chrom, []) if _holds(window.variants, s.row)]
    reach = block.start - _MARGIN_BASES, block.stop + _MARGIN_BASES
    near = np.arange(*np.searchsorted(chromosome.positions, reach))
    rows = near + chromosome.first_row
    places = np.searchsorted(window.variants, rows).clip(max=len(window.variants) - 1)

    def along(values: np.ndarray) -> np.ndarray:
        """From the window's variants to the figure's."""
        return np.where(window.variants[places] == rows, values[places], np.nan)

    genes = _Genes(locus, chosen.explained)
    evidence = {}
    for gene in chosen.explained:
        draws_on, z_without = genes.draws_on(gene, nearby)
        track = along(genes.weights[gene.gene])
        evidence[gene.gene] = Evidence(track, False, [], draws_on, z_without)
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
