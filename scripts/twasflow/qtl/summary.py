"""One molecular trait's eQTLs from its marginal z-scores, or from its weights alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twasflow.compiled import compiled
from twasflow.constants import CONSTANTS
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.qtl import CIS_BASES, FittedTrait, Trained
from twasflow.data.sites import position_of
from twasflow.methods.eqtls.learning import Marginals
from twasflow.methods.eqtls.point_weights import eqtls_from_weights
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.packs import MolecularTrait

# The chi-square that a trait's weights are expected to have in a new sample of the same size:
# in its best tissue for it to get models at all, and in a tissue for it to get one there.
_LEAST_FOR_TRAIT, _LEAST_FOR_TISSUE = 2.5, 0.5
# The weights left out of a model predict less than this share of its variance.
_LEFT_OUT = 0.002
MOST_WEIGHTS = 400
_CLEAR_Z, _STRONG_LD = 5.0, 0.8


@dataclass(frozen=True)
class Reference:
    """The genotypes that a panel is used on."""

    # Each variant's site.
    sites: np.ndarray
    sd: np.ndarray
    # For ascending rows: F with unit columns and LD = F'F, and how many people that is from.
    factor: Callable[[np.ndarray], tuple[np.ndarray, int]]

    def positions(self, rows: np.ndarray) -> np.ndarray:
        return position_of(self.sites[rows])


def _dense(
    variants: Sequence[np.ndarray], values: Sequence[np.ndarray], rows: np.ndarray, fill: float
) -> np.ndarray:
    matrix = np.full((len(values), len(rows)), fill, float)
    for line, own, value in zip(matrix, variants, values, strict=True):
        places = np.minimum(np.searchsorted(rows, own), len(rows) - 1)
        inside = rows[places] == own
        line[places[inside]] = value[inside]
    return matrix


def of_tissues(eqtls: GeneEqtls, kept: np.ndarray) -> GeneEqtls:
    """With the tissues in the mask, and the one that was not measured."""
    kept = np.append(kept, True)
    by_tissue = ("probability", "mean", "variance", "faint_count", "faint_variance")
    return replace(eqtls, **{name: getattr(eqtls, name)[kept] for name in by_tissue})


def worth_a_model(r2: np.ndarray, n: np.ndarray) -> np.ndarray:
    strength = r2 * n
    return (strength >= _LEAST_FOR_TISSUE) & (strength.max() >= _LEAST_FOR_TRAIT)


def sparse_weights(weights: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """The ascending places of the fewest large weights that predict what all of them do."""
    order = np.argsort(-abs(weights), kind="stable")[:MOST_WEIGHTS]
    narrowed = weights.astype(factor.dtype)
    least = abs(weights[_last_needed(order, narrowed, factor.T, factor @ narrowed)])
    # Twins are kept together, so that their order does not matter.
    return np.sort(order[abs(weights[order]) >= max(least * 0.999, 1e-30)])


@compiled
def _last_needed(
    order: np.ndarray, weights: np.ndarray, columns: np.ndarray, whole: np.ndarray
) -> int:
    """The variant with which the sum of the weighted columns comes close enough to `whole`."""
    partial, wanted = np.zeros_like(whole), (1 - _LEFT_OUT) * (whole * whole).sum()
    for variant in order:
        product = length = np.float32(0)
        for k in range(len(whole)):
            partial[k] += weights[variant] * columns[variant, k]
            product += partial[k] * whole[k]
            length += partial[k] * partial[k]
        if length and product * np.float64(product) >= wanted * length:
            return variant
    return order[-1]


def open_marginals(
    trait: MolecularTrait, marginals: Sequence[np.ndarray], n: np.ndarray, reference: Reference
) -> tuple[Marginals, np.ndarray, np.ndarray] | None:
    """With the rows of its variants, and those of its models that have a z-score in cis."""
    variants = [own["variant"] for own in marginals]
    rows = np.unique(np.concatenate(variants))
    z = _dense(variants, [own["z"] for own in marginals], rows, np.nan)
    positions = reference.positions(rows)
    if positions[-1] - positions[0] > 3 * CIS_BASES:
        lead = positions[np.nanmax(abs(z), axis=0).argmax()]
        ends = (lead, lead) if np.isnan(trait.start) else (trait.start, trait.stop)
        near = (positions >= ends[0] - CIS_BASES) & (positions <= ends[1] + CIS_BASES)
        rows, z, positions = rows[near], z[:, near], positions[near]
    tested = ~np.isnan(z).all(axis=1)
    if not tested.any():
        return None
    factor, people = reference.factor(rows)
    place = positions, trait.start, trait.stop
    data = Marginals(z[tested], n[tested], factor, people, *place, trait.tissues[tested])
    return data, rows, trait.models[tested]


def fit_marginals(
    trait: MolecularTrait,
    marginals: Sequence[np.ndarray],
    n: np.ndarray,
    reference: Reference,
    prior: EqtlPrior,
    train: bool,
) -> FittedTrait | None:
    """With `train`, only the tissues that deserve a model are kept, and get their weights."""
    if not (opened := open_marginals(trait, marginals, n, reference)):
        return None
    data, rows, models = opened
    fit, factor, n = data.fit(prior), data.factor, data.n
    eqtls, signs = fit.eqtls.numbered(rows), _signs(data.z, factor)
    if not train:
        return FittedTrait(trait.panel, models, eqtls, [], *signs)
    r2 = ((fit.weights.astype(factor.dtype) @ factor.T) ** 2).sum(axis=1)
    kept = worth_a_model(r2, np.where(np.isnan(n), prior.assumed_n, n))
    trained = []
    for weights, accuracy in zip(fit.weights[kept], r2[kept].tolist(), strict=True):
        used = sparse_weights(weights, factor)
        trained.append(Trained(rows[used], weights[used], "finemap", min(accuracy, 1.0), np.nan))
    return (
        FittedTrait(trait.panel, models[kept], of_tissues(eqtls, kept), trained, *signs)
        if trained
        else None
    )


def _signs(z: np.ndarray, factor: np.ndarray) -> tuple[int, int]:
    tissue, lead = np.unravel_index(np.nanargmax(abs(z)), z.shape)
    implied = (factor[:, lead] @ factor) * np.sign(z[tissue, lead])
    implied[lead] = 0
    product = (implied * z[tissue])[(abs(implied) > _STRONG_LD) & (abs(z[tissue, lead]) > _CLEAR_Z)]
    return int(np.sum(product > 0)), int(np.sum(product < 0))


def fit_weights(
    trait: MolecularTrait,
    variants: Sequence[np.ndarray],
    weights: Sequence[np.ndarray],
    n: np.ndarray,
    r2: np.ndarray,
    reference: Reference,
    prior: EqtlPrior,
) -> FittedTrait:
    weighted = np.unique(np.concatenate(variants))
    sites = reference.sites[weighted]
    # The span of the cis weights: a far one brings only itself.
    middle = np.median(sites)
    cis = sites[abs(sites - middle) <= max(2 * CIS_BASES, abs(sites - middle).min())]
    flank = CONSTANTS.flank_bases
    ends = np.searchsorted(reference.sites, [cis[0] - flank, cis[-1] + flank])
    rows = np.union1d(weighted, np.arange(*ends))
    places = prior.place_weights(reference.positions(rows), trait.start, trait.stop)
    matrix = _dense(variants, weights, rows, 0)
    prior = prior.of_tissues(trait.tissues)
    eqtls = eqtls_from_weights(matrix, n, r2, reference.factor(rows)[0], places, prior)
    return FittedTrait(trait.panel, trait.models, eqtls.numbered(rows), [], 0, 0)
