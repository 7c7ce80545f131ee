"""Work out a block's `Region` from its locus and the trait's tables."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from twasflow.data.locus import Locus
from twasflow.methods.conditional import conditional_z
from twasflow.methods.twas import TwasBlock
from twasflow.results.choice import choose_genes
from twasflow.results.expression import ExpressionResults
from twasflow.results.region import EqtlTrack, Gwas, Region, TwasSource
from twasflow.results.results import Results
from twasflow.results.rows import Row
from twasflow.results.signals import ListedSignal, Marker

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


class RunView(Protocol):
    """What a run knows beyond one locus."""

    results: Results
    expression: ExpressionResults

    def chromosome(self, chrom: str) -> Chromosome: ...

    def eqtl_z(self, model: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Rows of variants and their z-scores. None where only the donors' levels are kept."""


def make_region(
    genome: RunView,
    block: Row,
    tested: TwasBlock,
    read_locus: Callable[[], Locus],
    asked: str | None = None,
    thorough: bool = True,
) -> Region:
    """The gene `asked` is explained and shown, whatever its evidence.

    Reading the LD takes half of the time. Unless `thorough`, that is done only where the figure
    follows a gene's expression, and nothing is said of where other z-scores come from.
    """
    expression, chromosome = genome.expression, genome.chromosome(block.chrom)
    chosen = choose_genes(expression, block.block, asked)
    reach = block.start - _MARGIN_BASES, block.stop + _MARGIN_BASES
    near = np.arange(*np.searchsorted(chromosome.positions, reach))
    rows = near + chromosome.first_row

    def along(values: np.ndarray, at: np.ndarray = tested.variants) -> np.ndarray:
        """From the variants `at` to the figure's."""
        places = np.searchsorted(at, rows).clip(max=len(at) - 1)
        return np.where(at[places] == rows, values[places], np.nan)

    outlier, lead = np.isin(rows, tested.variants[tested.dropped]), None
    if tested.lead >= 0:
        position = chromosome.positions[tested.lead - chromosome.first_row]
        lead = Marker(block.lead_variant, int(position), tested.lead_z)
    r2, z = along(tested.lead_correlation.astype(float) ** 2), chromosome.z[near]
    shown = np.searchsorted(tested.models, [gene.Index for gene in chosen.shown])
    region = Region(
        **vars(chosen),
        block=block,
        gwas=Gwas(chromosome.positions[near], z, r2, outlier, conditional_z=z),
        lead=lead,
        lead_left=np.nan,
        tracks={},
        sources={gene.gene: None for gene in chosen.explained},
        correlation=tested.correlation[np.ix_(shown, shown)],
    )
    if not (thorough or chosen.featured):
        return region

    locus = read_locus()
    signals = genome.results.signals_on.get(block.chrom, [])
    leads = _Leads(locus, [signal for signal in signals if _holds(tested.variants, signal.row)])
    # The model whose eQTLs are shown.
    shown_by = {gene.gene: expression.clear_eqtls(gene).model for gene in chosen.featured}
    models = _Models(locus, {*shown_by.values(), *(gene.Index for gene in chosen.explained)})

    def track(model: int) -> EqtlTrack:
        context = expression.model_context[model]
        if (measured := genome.eqtl_z(model)) is None:
            return EqtlTrack(context, along(models.fitted_z(model)), "fitted")
        if len(measured[0]):
            return EqtlTrack(context, along(measured[1], measured[0]), "measured")
        return EqtlTrack(context, along(models.weights[model]), "weights")

    lead_left = np.nan
    if lead and leads.signals and _holds(tested.variants, tested.lead):
        column = locus.ld.factor[:, np.searchsorted(tested.variants, tested.lead)]
        lead_left = leads.given(lead.z, column, np.ones(len(leads.signals), bool))
    # In a meta-analysis the methods' z-scores are completed ones, and not the file's.
    used = along(locus.z)
    left = np.where(outlier, np.nan, along(models.gwas_given(chosen.featured)))
    return replace(
        region,
        gwas=replace(region.gwas, z=np.where(np.isnan(used), z, used), conditional_z=left),
        lead_left=lead_left,
        tracks={gene: track(model) for gene, model in shown_by.items()},
        sources={gene.gene: models.source(gene, leads) for gene in chosen.explained},
    )


def _holds(rows: np.ndarray, row: int) -> bool:
    return bool(rows[0] <= row <= rows[-1] and rows[np.searchsorted(rows, row)] == row)


class _Leads:
    """Some signals' leads, as unit columns of the LD factor with their z-scores."""

    def __init__(self, locus: Locus, signals: list[ListedSignal]) -> None:
        places = np.searchsorted(locus.window.variants, [signal.row for signal in signals])
        self.signals, self.columns = signals, locus.ld.factor[:, places].astype(float)
        self.z, self.ld = np.array([s.lead.z for s in signals]), self.columns.T @ self.columns
        self.effects = np.linalg.pinv(self.ld, 1e-3, hermitian=True) @ self.z

    def given(self, z: float, column: np.ndarray, chosen: np.ndarray) -> float:
        if not chosen.any():
            return z
        between, among = column[None] @ self.columns[:, chosen], self.ld[chosen][:, chosen]
        return float(conditional_z(np.array([z]), between, self.z[chosen], among)[0])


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

    def gwas_given(self, genes: list[Row]) -> np.ndarray:
        if not genes:
            return self.locus.z
        given = np.array([self.predicted[gene.Index] for gene in genes])
        correlation = (given @ self.factor).T.astype(float)
        z = np.array([gene.z for gene in genes])
        left = conditional_z(self.locus.z, correlation, z, (given @ given.T).astype(float))
        return left * ((correlation**2).max(axis=1) <= _SAME_R2)

    def source(self, gene: Row, leads: _Leads) -> TwasSource:
        predicted, squares = self.predicted[gene.Index], self.weights[gene.Index] ** 2
        parts = np.sign(gene.z) * (predicted @ leads.columns) * leads.effects
        drawn = parts >= max(_LEAST_DRAWN_Z, _LEAST_DRAWN_SHARE * abs(gene.z))
        return TwasSource(
            signals=[leads.signals[at] for at in np.flatnonzero(drawn)],
            z_without=leads.given(gene.z, predicted, drawn),
            spread=float(np.sqrt((self.locus.background * squares).sum() / squares.sum())),
        )
