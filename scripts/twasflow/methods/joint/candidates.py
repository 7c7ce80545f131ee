"""The genes of a window, each with the ways in which it could be causal."""

from dataclasses import dataclass, replace

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.locus import Locus
from twasflow.data.window import ModelEqtls, OtherGenes, Window
from twasflow.methods.eqtls.places import near_gene, near_genes
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.methods.joint.settings import JointSettings

_PRIOR = EqtlPrior()
# The reaches of unseen eQTLs, their weights, and the share that lies in a gene's body.
Spread = tuple[np.ndarray, np.ndarray, float]


@dataclass(frozen=True)
class GeneTrait(ModelEqtls):
    """One molecular trait of a gene in one panel."""

    # Its row in the arrays of WindowGenes.
    row: int
    # By tissue, the standard deviation of the genetic expression.
    spreads: np.ndarray


@dataclass(frozen=True)
class Candidate:
    traits: list[GeneTrait]
    noncoding: bool
    home: bool


@dataclass(frozen=True)
class WindowGenes:
    genes: list[Candidate]
    # Of the genes with no model that may code for protein: whether each is the block's own.
    # They are numbered after the others, and have a row each.
    unmeasured_home: np.ndarray
    # Each row's gene.
    row_genes: np.ndarray
    # GeneTraits by variants: the chance of a placed eQTL.
    placed: np.ndarray
    # Rows by variants: the share of the faint eQTLs.
    faint: np.ndarray


def candidates_of(locus: Locus, settings: JointSettings) -> WindowGenes:
    window = locus.window
    fits = window.eqtls or _from_weights(locus)
    fits = sorted(fits, key=lambda fit: window.genes[fit.models[0]])
    spread = _panels_spread(fits, settings)
    ends = np.column_stack([window.gene_starts, window.gene_stops, window.gene_tss])
    placed, faint = np.zeros((2, len(fits), len(window.variants)))
    by_gene: dict[int, list[GeneTrait]] = {}
    for row, fit in enumerate(fits):
        gene = int(window.genes[fit.models[0]])
        eqtls = _with_context(fit.eqtls, window.positions, ends[gene], spread, settings)
        variance = np.vecdot(eqtls.chance, eqtls.mean**2 + eqtls.variance)
        variance = variance + eqtls.faint_count * eqtls.faint_variance + settings.least_heritability
        by_gene.setdefault(gene, []).append(GeneTrait(fit.models, eqtls, row, np.sqrt(variance)))
        placed[row] = np.bincount(eqtls.variant, eqtls.chance.max(axis=0), placed.shape[1])
        faint[row, eqtls.cis] = eqtls.faint_share
    genes = [
        Candidate(own, window.gene_coding[gene] == 0, window.home[own[0].models[0]])
        for gene, own in by_gene.items()
    ]
    home, unseen = _unmeasured(window, spread, settings)
    counts = [len(gene.traits) for gene in genes] + [1] * len(home)
    row_genes = np.repeat(np.arange(len(counts)), counts)
    return WindowGenes(genes, home, row_genes, placed, np.vstack([faint, unseen]))


def _panels_spread(fits: list[ModelEqtls], settings: JointSettings) -> Spread:
    """Unseen eQTLs lie as far from their genes as the panels' do, or genes with a model would
    take the signals of those without."""
    reaches, usual = _PRIOR.distances
    known = [fit.eqtls.reach_weights or _PRIOR.reach_weights for fit in fits]
    weights = np.mean(known, axis=0) if known else usual
    return reaches, weights, settings.body_share * min(weights[:2].sum() / usual[:2].sum(), 1.0)


def _other_genes(window: Window, settings: JointSettings) -> OtherGenes:
    if len(window.other_genes.coding) or not np.isnan(window.gene_coding).all():
        return window.other_genes
    # Genes lie in clusters, so the measured ones show where the others are.
    sizes, counts = np.abs(window.weight_values), window.weight_counts
    firsts = np.cumsum(counts) - counts
    tops = np.flatnonzero(sizes == np.maximum.reduceat(sizes, firsts).repeat(counts))
    heaviest = window.weighted[tops[np.searchsorted(tops, firsts)]]
    stretches = np.unique(window.positions[heaviest] // settings.stand_in_bases)
    starts, unknown = stretches * float(settings.stand_in_bases), np.full(len(stretches), np.nan)
    return OtherGenes(unknown, starts, starts + settings.stand_in_bases, unknown)


def _from_weights(locus: Locus) -> list[ModelEqtls]:
    """For a locus made from arrays. A run has done this once for all its traits."""
    from twasflow.methods.eqtls.point_weights import eqtls_from_weights

    window, found = locus.window, []
    for gene in np.unique(window.genes):
        own = window.genes == gene
        known = window.sample_sizes[own], window.accuracy[own]
        weights = window.weights(own)
        span = window.positions[weights.any(axis=1)][[0, -1]]
        cis = np.flatnonzero(
            np.abs(window.positions - span.mean()) <= np.ptp(span) / 2 + CONSTANTS.flank_bases
        )
        places = _PRIOR.place_weights(window.positions[cis], *_start_of(window, gene))
        eqtls = eqtls_from_weights(weights[cis].T, *known, locus.ld.factor[:, cis], places, _PRIOR)
        found.append(ModelEqtls(np.flatnonzero(own), eqtls.numbered(cis)))
    return found


def _start_of(window: Window, gene: int) -> tuple[float, float]:
    tss = window.gene_tss[gene]
    return (window.gene_starts[gene], window.gene_stops[gene]) if np.isnan(tss) else (tss, tss)


def _with_context(
    eqtls: GeneEqtls,
    positions: np.ndarray,
    ends: np.ndarray,
    spread: Spread,
    settings: JointSettings,
) -> GeneEqtls:
    """Make the last tissue stand for a causal one that is less like the panel's."""
    chance, count, variance = map(np.array, (eqtls.chance, eqtls.faint_count, eqtls.faint_variance))
    chance[-1] *= settings.elsewhere_sharing
    count[-1], variance[-1] = settings.elsewhere_eqtls, settings.unseen_variance
    share = eqtls.faint_share
    if not np.isnan(ends[0]):
        share = (share + share.sum() * near_gene(positions[eqtls.cis], ends, *spread)) / 2
    return replace(
        eqtls, chance=chance, faint_share=share, faint_count=count, faint_variance=variance
    )


def _unmeasured(
    window: Window, spread: Spread, settings: JointSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Of the genes with no model and a variant in reach: WindowGenes' home, and rows of faint."""
    others, positions = _other_genes(window, settings), window.positions
    ends = np.column_stack([others.starts, others.stops, others.tss])
    spans = positions.searchsorted(ends[:, :2] + [-settings.cis_bases, settings.cis_bases])
    kept = (others.coding != 0) & (spans[:, 1] > spans[:, 0])
    starts, stops, _ = ends[kept].T
    # A gene beyond the window's edge has most of its effects out there too.
    gaps = np.maximum(np.maximum(positions[0] - stops, starts - positions[-1]), 0)
    shares = near_genes(positions, spans[kept], ends[kept], *spread)
    shares *= np.exp(-gaps / _PRIOR.reaches[1])[:, None]
    middles, inside = (starts + stops) / 2, positions[window.in_block]
    return (inside[0] <= middles) & (middles <= inside[-1]), shares
