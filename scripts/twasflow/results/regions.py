"""Work out a block's `Region` from its locus and the trait's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from twasflow.data.locus import Locus
from twasflow.methods.conditional import conditional_z
from twasflow.methods.twas import TwasBlock
from twasflow.results.agreement import eqtls_against_trait, fill_gaps, with_clear_eqtls
from twasflow.results.choice import choose_genes
from twasflow.results.region import GeneEvidence, Gwas, Marker, Region, RegionSignal, Row
from twasflow.results.results import Results

# The figure may reach this far past the block.
_MARGIN_BASES = 1_500_000
# A gene's z comes from a signal that gives this much of it, and this share.
_LEAST_DRAWN_Z, _LEAST_DRAWN_SHARE = 1.5, 0.25
_LEAST_OWNED = 0.05
# As in FUSION, a variant this like a gene's prediction has nothing left once that is known.
_SAME_R2 = 0.9


@dataclass(frozen=True)
class Chromosome:
    """The genotypes' variants on one, which start at `first_row` of the whole table."""

    first_row: int
    positions: np.ndarray
    z: np.ndarray


class RunView(Protocol):
    """What a run knows beyond one locus."""

    results: Results
    # The variants' ids, by row.
    names: Sequence[str]

    def chromosome(self, chrom: str) -> Chromosome: ...

    def eqtl_z(self, model: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Rows of variants and their z-scores. None where only the donors' levels are kept."""


def make_region(
    genome: RunView, block: Row, locus: Locus, tested: TwasBlock, asked: str | None = None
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

    # The model whose eQTLs are shown.
    shown_by = {}
    for gene in chosen.explained:
        others = sorted(results.models_of[gene.gene], key=lambda row: -abs(results.model_z[row]))
        shown_by[gene.gene] = with_clear_eqtls(locus, [gene.Index, *others])
    models = _Models(locus, {*shown_by.values(), *(gene.Index for gene in chosen.explained)})
    filled = fill_gaps(locus.without(tested.dropped), list(shown_by.values()), nearby)

    def evidence(gene: Row) -> GeneEvidence:
        model = shown_by[gene.gene]
        if (measured := genome.eqtl_z(model)) is None:
            track, source = along(models.fitted_z(model)), "fitted"
        elif len(measured[0]):
            track, source = along(measured[1], measured[0]), "measured"
        else:
            track, source = along(models.weights[model]), "weights"
        shared = results.learned.shared.get(model, {}) if results.learned else {}
        eqtls = eqtls_against_trait(locus, filled, model, nearby, shared, genome.names)
        context, drawn = results.model_context[model], models.draws_on(gene, nearby)
        return GeneEvidence(context, track, source, eqtls, *drawn, models.spread(gene))

    outlier = np.isin(rows, window.variants[tested.dropped])
    gwas = Gwas(
        positions=chromosome.positions[near],
        z=chromosome.z[near],
        r2=along(tested.lead_correlation.astype(float) ** 2),
        outlier=outlier,
        conditional_z=np.where(outlier, np.nan, along(models.gwas_given(chosen.featured))),
    )
    shown = np.searchsorted(tested.models, [gene.Index for gene in chosen.shown])
    lead, lead_left = None, np.nan
    if tested.lead >= 0:
        position = chromosome.positions[tested.lead - chromosome.first_row]
        lead = Marker(block.lead_variant, int(position), tested.lead_z)
        if _holds(window.variants, tested.lead):
            column = locus.ld.factor[:, np.searchsorted(window.variants, tested.lead)]
            lead_left = _given(locus, lead.z, column, nearby)
    return Region(
        block=block,
        gwas=gwas,
        lead=lead,
        lead_left=lead_left,
        signals=[signal for signal in nearby if signal.block == block.block],
        genes=chosen.genes,
        featured=chosen.featured,
        evidence={gene.gene: evidence(gene) for gene in chosen.explained},
        shown=chosen.shown,
        correlation=tested.correlation[np.ix_(shown, shown)],
        untested_hits=results.untested_hits_of.get(block.block, []),
        bodies=results.bodies_near(block.chrom, *reach),
    )


def _distinct(locus: Locus, signals: list[RegionSignal]) -> list[RegionSignal]:
    leads, _ = _leads(locus, signals)
    blocks = np.array([signal.block for signal in signals])
    repeats = np.tril((leads.T @ leads) ** 2 > 0.5, -1) & (blocks[:, None] != blocks)
    return [signal for signal, again in zip(signals, repeats.any(axis=1), strict=True) if not again]


def _holds(rows: np.ndarray, row: int) -> bool:
    return bool(rows[0] <= row <= rows[-1] and rows[np.searchsorted(rows, row)] == row)


def _leads(locus: Locus, signals: list[RegionSignal]) -> tuple[np.ndarray, np.ndarray]:
    """Their columns of the LD factor, and their z-scores."""
    places = np.searchsorted(locus.window.variants, [signal.row for signal in signals])
    return locus.ld.factor[:, places].astype(float), np.array([s.lead.z for s in signals])


def _given(locus: Locus, z: float, column: np.ndarray, signals: list[RegionSignal]) -> float:
    leads, known = _leads(locus, signals)
    return float(conditional_z(np.array([z]), column[None] @ leads, known, leads.T @ leads)[0])


class _Models:
    """Some models, by row, in the space of the locus's LD."""

    def __init__(self, locus: Locus, rows: set[int]) -> None:
        self.locus, self.factor = locus, locus.ld.factor
        chosen = np.isin(locus.window.models, list(rows))
        weights, order = locus.window.weights(chosen), locus.window.models[chosen]
        predicted = self.factor @ (weights * locus.scale[:, None]).astype(self.factor.dtype)
        self.weights = dict(zip(order, weights.T, strict=True))
        self.predicted = dict(
            zip(order, (predicted / np.linalg.norm(predicted, axis=0)).T, strict=True)
        )

    def fitted_z(self, model: int) -> np.ndarray:
        """The eQTL z-scores that weights in standard deviations of expression imply."""
        window, weights = self.locus.window, self.weights[model].astype(self.factor.dtype)
        return np.sqrt(window.sample_sizes[window.models == model]) * (
            self.factor @ weights @ self.factor
        )

    def spread(self, gene: Row) -> float:
        background = np.broadcast_to(self.locus.background, len(self.locus.z))
        return float(np.sqrt(np.average(background, weights=self.weights[gene.Index] ** 2)))

    def gwas_given(self, genes: list[Row]) -> np.ndarray:
        if not genes:
            return self.locus.z
        given = np.array([self.predicted[gene.Index] for gene in genes])
        correlation = (given @ self.factor).T.astype(float)
        z = np.array([gene.z for gene in genes])
        left = conditional_z(self.locus.z, correlation, z, (given @ given.T).astype(float))
        return left * ((correlation**2).max(axis=1) <= _SAME_R2)

    def draws_on(self, gene: Row, signals: list[RegionSignal]) -> tuple[list[RegionSignal], float]:
        """The signals that the gene's z comes from or that it may own, and its z without them."""
        (leads, z), predicted = _leads(self.locus, signals), self.predicted[gene.Index]
        parts = np.sign(gene.z) * (predicted @ leads) * (np.linalg.pinv(leads.T @ leads, 1e-3) @ z)
        least = max(_LEAST_DRAWN_Z, _LEAST_DRAWN_SHARE * abs(gene.z))
        drawn = [
            signal
            for signal, part in zip(signals, parts, strict=True)
            if part >= least or dict(signal.owners).get(gene.symbol, 0) >= _LEAST_OWNED
        ]
        return drawn, _given(self.locus, gene.z, predicted, drawn)
