"""The genes of a window, each with the ways in which it could be causal."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twasflow.data.eqtls import GeneEqtls
from twasflow.data.locus import Locus
from twasflow.data.window import ModelEqtls, OtherGenes, Window
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.methods.joint.settings import JointSettings

_PRIOR = EqtlPrior()
# A gene's body reaches this far beyond its ends.
_BODY_MARGIN = 2_000


@dataclass(frozen=True)
class GeneTrait(ModelEqtls):
    """One molecular trait of a gene in one panel. A gene with no model has one with no entries."""

    # Its row in the arrays of WindowGenes.
    row: int
    # By tissue, the standard deviation of the genetic expression.
    spreads: np.ndarray


@dataclass(frozen=True)
class Candidate:
    traits: list[GeneTrait]
    noncoding: bool
    home: bool

    @cached_property
    def models(self) -> np.ndarray:
        return np.concatenate([trait.models for trait in self.traits])


@dataclass(frozen=True)
class WindowGenes:
    # The window's genes in their order, then those with no model that may code for protein.
    genes: list[Candidate]
    # GeneTraits by variants: the chance of a placed eQTL, and the share of the faint ones.
    placed: np.ndarray
    faint: np.ndarray


def candidates_of(locus: Locus, settings: JointSettings) -> WindowGenes:
    window = locus.window
    traits: list[GeneTrait] = []

    def add(models: np.ndarray, eqtls: GeneEqtls) -> GeneTrait:
        placed = (eqtls.chance * (eqtls.mean**2 + eqtls.variance)).sum(axis=1)
        variance = placed + eqtls.faint_count * eqtls.faint_variance + settings.least_heritability
        traits.append(GeneTrait(models, eqtls, len(traits), np.sqrt(variance)))
        return traits[-1]

    by_gene: dict[int, list[GeneTrait]] = {}
    fits = window.eqtls or _from_weights(locus)
    prior = _panels_prior(fits)
    for fit in fits:
        gene = int(window.genes[fit.models[0]])
        ends = window.gene_starts[gene], window.gene_stops[gene], window.gene_tss[gene]
        eqtls = _with_context(fit.eqtls, window.positions, ends, prior, settings)
        by_gene.setdefault(gene, []).append(add(fit.models, eqtls))
    genes = [
        Candidate(own, window.gene_coding[gene] == 0, window.home[own[0].models[0]])
        for gene, own in sorted(by_gene.items())
    ]
    others, inside = _other_genes(window, settings), window.positions[window.in_block]
    for gene in np.flatnonzero(others.coding != 0).tolist():
        ends = others.starts[gene], others.stops[gene], others.tss[gene]
        eqtls = _unmeasured(window.positions, ends, prior, settings)
        if len(eqtls.cis):
            home = inside[0] <= (ends[0] + ends[1]) / 2 <= inside[-1]
            genes.append(Candidate([add(np.zeros(0, int), eqtls)], False, home))
    placed, faint = np.zeros((2, len(traits), len(window.variants)))
    for row, eqtls in enumerate(trait.eqtls for trait in traits):
        np.add.at(placed[row], eqtls.variant, eqtls.chance.max(axis=0))
        faint[row, eqtls.cis] = eqtls.faint_share
    return WindowGenes(genes, placed, faint)


def _panels_prior(fits: list[ModelEqtls]) -> EqtlPrior:
    """Unseen eQTLs lie as far from their genes as the panels' do, or genes with a model would
    take the signals of those without."""
    known = [fit.eqtls.reach_weights or _PRIOR.reach_weights for fit in fits]
    return replace(_PRIOR, reach_weights=tuple(np.mean(known, axis=0))) if known else _PRIOR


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
    from twasflow.methods.eqtls.point_weights import AROUND_WEIGHTS, eqtls_from_weights

    window, found = locus.window, []
    for gene in np.unique(window.genes):
        own = window.genes == gene
        known = window.sample_sizes[own], window.accuracy[own]
        weights = window.weights(own)
        span = window.positions[weights.any(axis=1)][[0, -1]]
        cis = np.flatnonzero(
            np.abs(window.positions - span.mean()) <= np.ptp(span) / 2 + AROUND_WEIGHTS
        )
        places = _PRIOR.place_weights(window.positions[cis], *_start_of(window, gene))
        eqtls = eqtls_from_weights(weights[cis].T, *known, locus.ld.factor[:, cis], places, _PRIOR)
        found.append(ModelEqtls(np.flatnonzero(own), eqtls.numbered(cis)))
    return found


def _start_of(window: Window, gene: int) -> tuple[float, float]:
    return _either(window.gene_starts[gene], window.gene_stops[gene], window.gene_tss[gene])


def _either(start: float, stop: float, tss: float) -> tuple[float, float]:
    return (start, stop) if np.isnan(tss) else (tss, tss)


def _near_gene(
    positions: np.ndarray,
    ends: tuple[float, float, float],
    prior: EqtlPrior,
    settings: JointSettings,
) -> np.ndarray:
    """Each variant's share of the effects through a gene that no panel has seen."""
    shares = prior.place_weights(positions, *_either(*ends))
    inside = (positions > ends[0] - _BODY_MARGIN) & (positions < ends[1] + _BODY_MARGIN)
    if not inside.any():
        return shares
    closeness = sum(prior.reach_weights[:2]) / sum(_PRIOR.reach_weights[:2])
    body_share = settings.body_share * min(closeness, 1)
    return (1 - body_share) * shares + body_share * inside / inside.sum()


def _with_context(
    eqtls: GeneEqtls,
    positions: np.ndarray,
    ends: tuple[float, float, float],
    prior: EqtlPrior,
    settings: JointSettings,
) -> GeneEqtls:
    """Make the last tissue stand for a causal one that is less like the panel's."""
    chance, count, variance = map(np.array, (eqtls.chance, eqtls.faint_count, eqtls.faint_variance))
    chance[-1] *= settings.elsewhere_sharing
    count[-1], variance[-1] = settings.elsewhere_eqtls, settings.unseen_variance
    share = eqtls.faint_share
    if not np.isnan(ends[0]):
        share = (share + share.sum() * _near_gene(positions[eqtls.cis], ends, prior, settings)) / 2
    return replace(
        eqtls, chance=chance, faint_share=share, faint_count=count, faint_variance=variance
    )


def _unmeasured(
    positions: np.ndarray,
    ends: tuple[float, float, float],
    prior: EqtlPrior,
    settings: JointSettings,
) -> GeneEqtls:
    reach = [ends[0] - settings.cis_bases, ends[1] + settings.cis_bases]
    cis = np.arange(*np.searchsorted(positions, reach))
    # A gene beyond the window's edge has most of its effects out there too.
    gap = max(positions[0] - ends[1], ends[0] - positions[-1], 0)
    inside = np.exp(-gap / _PRIOR.reaches[1])
    no_entries, by_tissue = np.zeros(0, int), np.zeros((1, 0), np.float32)
    return GeneEqtls(
        effect=no_entries,
        variant=no_entries,
        log_bayes=by_tissue[0],
        chance=by_tissue,
        mean=by_tissue,
        variance=by_tissue,
        cis=cis,
        faint_share=inside * _near_gene(positions[cis], ends, prior, settings),
        faint_count=np.array([settings.unmeasured_eqtls]),
        faint_variance=np.array([settings.unseen_variance]),
    )
