"""TWAS: z = w'z / sqrt(w'Rw), on the observed variants."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.background import BackgroundSums
from twasflow.data.ld import Ld
from twasflow.data.locus import Locus
from twasflow.methods.background import background_sums, ld_scores
from twasflow.methods.imputation import Completed, TileMemory, complete, may_slide
from twasflow.methods.ld_fit import LdFit, measure_fit, stretches_a_block

# A prediction whose variance is below this share of its squared weights is constant.
_CONSTANT = 1e-8


@dataclass(frozen=True)
class Predictions:
    """Models scaled to w'Rw = 1. `z` is NaN where a model cannot be tested."""

    z: np.ndarray
    # Columns in the space of the LD factor: their inner products are the models' correlations.
    factor: np.ndarray
    weights: np.ndarray
    coverage: np.ndarray
    constant: np.ndarray


@dataclass(frozen=True)
class TwasBlock:
    block: int
    # One entry per model whose home this is.
    models: np.ndarray
    z: np.ndarray
    coverage: np.ndarray
    constant: np.ndarray
    n_imputed: np.ndarray
    # The sum of its prediction's r squared with every variant.
    ld_scores: np.ndarray
    correlation: np.ndarray
    # Places in the window of the z-scores that contradict the LD, in its margins too.
    dropped: np.ndarray
    # Rows of the variant table. The lead is -1 where the block has no z-score.
    lead: int
    lead_z: float
    imputed: np.ndarray
    outliers: np.ndarray
    # The window's variants, and their correlation with the lead.
    variants: np.ndarray
    lead_correlation: np.ndarray
    background: BackgroundSums
    # Empty where the LD is the study's own.
    ld_fit: LdFit = field(default_factory=LdFit)


def associate(locus: Locus, all_z: np.ndarray) -> TwasBlock:
    return associate_completed(locus, checked_scores(locus), all_z)


def checked_scores(locus: Locus, memory: TileMemory | None = None) -> Completed:
    """Check the z-scores against a reference's LD, and impute the missing."""
    memory = memory and memory.at(locus)
    window = locus.z, locus.ld.factor, locus.window.tiling
    return complete(*window, locus.n_reference, memory, may_slide(locus))


def associate_completed(locus: Locus, completed: Completed, all_z: np.ndarray) -> TwasBlock:
    """Test the block's models.

    `all_z` is by row of the variant table, as the lead need not be in the window.
    """
    window, home, factor = locus.window, locus.window.home, locus.ld.factor
    predictions = predict_models(locus, completed, home)
    missing = ~completed.observed[window.weighted] & np.repeat(home, window.weight_counts)
    n_imputed = np.bincount(window.weight_models[missing], minlength=len(home))
    outliers = window.variants[completed.outliers & window.in_block]
    strength = np.nan_to_num(np.abs(all_z[window.first_row : window.stop_row]), nan=-1)
    strength[outliers - window.first_row] = -1
    lead = window.first_row + int(strength.argmax()) if strength.max() >= 0 else -1
    # Where the lead is not in the window, the strongest variant that is stands in for it.
    proxy = np.where(window.in_block & completed.observed, np.abs(completed.z), -1).argmax()
    usable = window.in_block & window.tiling.informative & ~np.isnan(locus.z)
    return TwasBlock(
        block=window.block,
        models=window.models[home],
        z=predictions.z,
        coverage=predictions.coverage,
        constant=predictions.constant,
        n_imputed=n_imputed[home],
        ld_scores=ld_scores(locus, _sums_of_r2(locus.ld, predictions.factor)),
        correlation=(predictions.factor.T @ predictions.factor).astype(np.float32),
        dropped=np.flatnonzero(completed.outliers),
        lead=lead,
        lead_z=float(all_z[lead]) if lead >= 0 else np.nan,
        imputed=window.variants[np.unique(window.weighted[missing])],
        outliers=outliers,
        variants=window.variants.astype(np.int32),
        lead_correlation=factor[:, proxy] @ factor,
        background=background_sums(locus, completed),
        ld_fit=measure_fit(
            locus.z,
            factor,
            usable & (not locus.in_sample),
            locus.n_people,
            stretches_a_block(all_z),
        ),
    )


def _sums_of_r2(ld: Any, columns: np.ndarray) -> np.ndarray:
    if isinstance(ld, Ld):
        return ld.eigenvalues @ columns**2
    r = columns.T.astype(ld.factor.dtype) @ ld.factor
    return np.vecdot(r, r)


def predict_models(locus: Locus, completed: Completed, chosen: np.ndarray) -> Predictions:
    """Of the window's models in the mask `chosen`."""
    weights = locus.window.weights(chosen) * locus.scale[:, None]
    return predict(completed, locus.ld.factor, weights, locus.window.present[chosen])


def predict(
    completed: Completed, factor: np.ndarray, weights: np.ndarray, present: np.ndarray
) -> Predictions:
    """Test each column of `weights`. `present` is its share of weight that the genotypes have."""
    used = np.flatnonzero(weights.any(axis=1))
    used_weights = weights[used]
    span = slice(used[0], used[-1] + 1) if len(used) else slice(0)
    after = completed.factor[:, span] @ weights[span].astype(factor.dtype)
    imputed = used[~completed.observed[used]]
    moved = factor[:, imputed] - completed.factor[:, imputed]
    after = after.astype(float)
    before = after + moved @ weights[imputed].astype(factor.dtype)
    variance_before, variance = (before**2).sum(axis=0), (after**2).sum(axis=0)
    smallest = _CONSTANT * (used_weights**2).sum(axis=0)
    constant = variance_before <= smallest
    alive = ~constant & (variance > smallest)
    variance = np.where(alive, variance, np.inf)
    agreement = (before * after).sum(axis=0) ** 2 / variance / np.where(alive, variance_before, 1)
    coverage = np.minimum(agreement, 1) * present
    spread = np.sqrt(variance)
    z = np.where(
        coverage >= CONSTANTS.min_coverage, completed.z[used] @ used_weights / spread, np.nan
    )
    return Predictions(z, after / spread, weights / spread, coverage, constant)
