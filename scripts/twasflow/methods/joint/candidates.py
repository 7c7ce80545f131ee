"""The genes of a window, and the ways in which each could be causal."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.locus import Locus
from twasflow.data.window import ModelEqtls, Window
from twasflow.methods.eqtls.places import unseen_places, with_body
from twasflow.methods.eqtls.point_weights import eqtls_from_weights
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.methods.joint.records import Genes, Kind, States
from twasflow.methods.joint.settings import SETTINGS, START
from twasflow.methods.joint.untyped import with_untyped

_PRIOR = EqtlPrior()
UNMEASURED_SD = (
    SETTINGS.unmeasured_eqtls * SETTINGS.unseen_variance + SETTINGS.least_heritability
) ** 0.5


@dataclass(frozen=True)
class GeneTrait(ModelEqtls):
    """Of one gene in one panel. Its eQTLs' rows are its models', then that of a causal tissue
    which no panel has, then those of `with_untyped`."""

    gene: int
    # By row, the standard deviation of the genetic expression (equation 20 of docs/model.md).
    sds: np.ndarray
    # By row of `with_untyped`, its probability.
    untyped: np.ndarray


@dataclass(frozen=True)
class WindowGenes:
    """The genes with no model come after the others, and have no trait but a row of `unseen`."""

    genes: Genes
    traits: list[GeneTrait]
    # Traits by variants: the probability of a placed eQTL.
    placed: np.ndarray
    # Rows by variants: the shares of the eQTLs that are too faint to place, and each row's gene.
    unseen: np.ndarray
    row_genes: np.ndarray

    @property
    def variant_classes(self) -> np.ndarray:
        """How much each variant counts as one of VARIANT_CLASSES (equation 24)."""
        shares = 1 / np.bincount(self.row_genes)[self.row_genes]
        by_type = np.where(self.genes.noncoding, START.noncoding, 1)[self.row_genes]
        eqtls = shares[: len(self.placed)] @ self.placed
        return np.array([np.ones(len(eqtls)), eqtls, (shares * by_type) @ self.unseen])


def candidates_of(locus: Locus) -> WindowGenes:
    window = locus.window
    fits = sorted(window.eqtls or _from_weights(locus), key=lambda fit: fit.models[0])
    firsts = np.array([fit.models[0] for fit in fits], int)
    numbers, at, row_genes = np.unique(window.genes[firsts], return_index=True, return_inverse=True)
    # Unseen eQTLs lie as far from their genes as the panels' do, or genes with a model would take
    # the signals of those without.
    known = {tuple(fit.eqtls.reach_weights or _PRIOR.reach_weights) for fit in fits}
    reach_weights = np.mean(sorted(known or [_PRIOR.reach_weights]), axis=0)
    body_share = SETTINGS.body_share * reach_weights[:2].sum()
    placed, unseen = np.zeros((2, len(fits), len(window.variants)))
    traits = []
    for row, (fit, gene) in enumerate(zip(fits, row_genes.tolist(), strict=True)):
        eqtls = _with_elsewhere(fit.eqtls)
        placed[row] = np.bincount(eqtls.variant, eqtls.probability.max(axis=0), placed.shape[1])
        eqtls, untyped = with_untyped(eqtls, window.positions, locus.ld.factor)
        variance = np.vecdot(eqtls.probability, eqtls.mean**2 + eqtls.variance)
        variance = variance + eqtls.faint_count * eqtls.faint_variance + SETTINGS.least_heritability
        traits.append(GeneTrait(fit.models, eqtls, gene, np.sqrt(variance), untyped))
        unseen[row, eqtls.cis] = eqtls.faint_share
        ends = window.gene_starts[numbers[gene]], window.gene_stops[numbers[gene]]
        with_body(unseen[row], window.positions, *ends, _PRIOR.reaches[0], body_share)
    home, coding = window.home[firsts[at]], window.gene_coding[numbers]
    if len(window.other_genes.coding) or not np.isnan(coding).all():
        other_rows, other_home, unmeasured = _unmeasured(window, reach_weights, body_share)
    else:
        # With no table of genes, as many again are taken to lie where the measured ones do.
        other_rows, other_home, unmeasured = np.full(len(at), -1), home, unseen[at]
    genes = Genes(
        row=np.append(window.gene_rows[numbers], other_rows),
        measured=np.arange(len(numbers) + len(unmeasured)) < len(numbers),
        noncoding=np.append(coding == 0, np.zeros(len(unmeasured), bool)),
        home=np.append(home, other_home),
    )
    row_genes = np.append(row_genes, len(numbers) + np.arange(len(unmeasured)))
    return WindowGenes(genes, traits, placed, np.vstack([unseen, unmeasured]), row_genes)


def _unmeasured(
    window: Window, reach_weights: np.ndarray, body_share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the genes with no model that may code for protein: `row`, `home`, and `unseen`."""
    others, inside = window.other_genes, window.positions[window.in_block]
    ends = np.column_stack([others.starts, others.stops, others.tss])[others.coding != 0]
    shares = unseen_places(window.positions, ends, _PRIOR.distances[0], reach_weights, body_share)
    middles = ends[:, :2].mean(axis=1)
    return others.rows[others.coding != 0], (inside[0] <= middles) & (middles <= inside[-1]), shares


def states_of(candidates: WindowGenes, window: Window) -> States:
    """For each trait the rows of its eQTLs and any weights as given; then the other genes."""
    known = (~np.isnan(window.accuracy) | ~np.isnan(window.sample_sizes)).tolist()
    rows, tissues, traits = window.models.tolist(), window.tissues.tolist(), candidates.traits
    # Models of one tissue share its rate, so that a panel listed twice changes nothing.
    counts = Counter((trait.gene, tissues[at]) for trait in traits for at in trait.models.tolist())
    n_traits, states = np.bincount(candidates.row_genes), list[tuple]()
    for trait in traits:
        gene, models = trait.gene, trait.models.tolist()
        *sds, last = trait.sds[: len(models) + 1].tolist()
        stated, weights = any(known[at] for at in models), trait.eqtls.from_weights
        own = [
            (gene, rows[at], tissues[at], 1 / counts[gene, tissues[at]], stated, sd)
            for at, sd in zip(models, sds, strict=True)
        ]
        states += [(Kind.FROM_WEIGHTS if weights else Kind.FROM_Z, *state) for state in own]
        states.append((Kind.ELSEWHERE, gene, -1, -1, 1 / n_traits[gene], False, last))
        splits = trait.untyped / n_traits[gene]
        states += [(Kind.UNTYPED, gene, -1, -1, share, False, 1) for share in splits]
        states += [(Kind.AS_GIVEN, *state) for state in own if weights]
    others = candidates.row_genes[len(traits) :]
    states += [(Kind.NO_MODEL, gene, -1, -1, 1, False, UNMEASURED_SD) for gene in others]
    table = np.array(states, "i1,i4,i8,i4,f8,?,f8")
    return States(*(table[name].copy() for name in table.dtype.names or ()))


def _from_weights(locus: Locus) -> list[ModelEqtls]:
    """For a locus made from arrays. A run has done this once for all its traits."""
    window, found = locus.window, []
    for gene in np.unique(window.genes):
        own = window.genes == gene
        known = window.sample_sizes[own], window.accuracy[own]
        weights = window.weights(own)
        span = window.positions[weights.any(axis=1)][[0, -1]]
        reach = np.ptp(span) / 2 + CONSTANTS.flank_bases
        cis = np.flatnonzero(np.abs(window.positions - span.mean()) <= reach)
        tss, ends = window.gene_tss[gene], (window.gene_starts[gene], window.gene_stops[gene])
        places = _PRIOR.place_weights(
            window.positions[cis], *(ends if np.isnan(tss) else (tss, tss))
        )
        eqtls = eqtls_from_weights(weights[cis].T, *known, locus.ld.factor[:, cis], places, _PRIOR)
        found.append(ModelEqtls(np.flatnonzero(own), eqtls.numbered(cis)))
    return found


def _with_elsewhere(eqtls: GeneEqtls) -> GeneEqtls:
    """Make the last tissue stand for a causal one that is less like the panel's."""
    acts, count, variance = map(
        np.array, (eqtls.probability, eqtls.faint_count, eqtls.faint_variance)
    )
    acts[-1] *= SETTINGS.elsewhere_sharing
    count[-1], variance[-1] = SETTINGS.elsewhere_eqtls, SETTINGS.unseen_variance
    return replace(eqtls, probability=acts, faint_count=count, faint_variance=variance)
