"""One window's z-scores, LD and scale, for a GWAS of several ancestries or of uneven size."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from twasflow.data.gwas import HIT_Z
from twasflow.data.ld import CombinedLd
from twasflow.data.sampling import Sampling
from twasflow.ld.completion import Pool, complete_pool
from twasflow.ld.heterogeneity import effect_patterns
from twasflow.ld.mixture import ReferenceColumns, effective_people
from twasflow.ld.pooled_heterogeneity import pattern_weights

# Keeps a column for a variant that only untested people have, or that nothing predicts.
_NEXT_TO_NONE = 1e-6


@dataclass(frozen=True)
class Mixing:
    """The parts of a sparse matrix of variants by variants."""

    values: np.ndarray
    places: np.ndarray
    starts: np.ndarray


@dataclass(frozen=True)
class Combination:
    """z ~ N(R D b, R), for effects b. Far smaller than R's factor, which it gives."""

    z: np.ndarray
    # The diagonal of D up to a factor, for effects on standardised genotypes.
    scale: np.ndarray
    # By reference: what turns its columns into its part of the factor.
    mixing: list[Mixing]
    ld_scores: np.ndarray

    def ld(self, references: ReferenceColumns) -> CombinedLd:
        shape = (len(self.z),) * 2
        mixing = [sparse.csr_array((m.values, m.places, m.starts), shape) for m in self.mixing]
        return CombinedLd(np.hstack(_mixed(mixing, references.columns)).T, self.ld_scores)


def combine(z: np.ndarray, sampling: Sampling, references: ReferenceColumns) -> Combination:
    """`sampling` is of the window's variants. Equation 1 of docs/studies-model.md."""
    observed, apart = ~np.isnan(z), bool(sampling.z.size)
    tested = sampling.tested * ~np.isnan(sampling.z if apart else z)
    # Everyone, here, is the most in whom any of the window's variants was tested.
    most = np.maximum(tested.max(axis=1, keepdims=True), _NEXT_TO_NONE)
    information = sampling.shares[:, None] * most * references.variances
    weights, tested = information / information.sum(axis=0), tested / most
    if apart:
        scores, mixing = _add_ancestries(sampling.z, weights, tested, references)
    else:
        people = effective_people(sampling.shares, references.n_people)
        informative = references.informative.max(axis=0)
        scores, mixing = _as_pooled(
            Pool(z, references.columns, weights, tested, informative, people)
        )
    parts = _mixed(mixing, references.columns)
    spread = np.sqrt(np.maximum(sum(np.vecdot(part, part) for part in parts), _NEXT_TO_NONE**2))
    unit = sparse.diags_array(1 / spread)
    mixing = [sparse.csr_array(unit @ each, dtype=np.float32) for each in mixing]
    if references.ld_scores is None:
        ld_scores = _ld_scores(np.hstack(parts) / spread[:, None])
    else:
        # A variant sees the polygenic background only as far as it is complete.
        ld_scores = references.ld_scores * spread**2
    return Combination(
        np.where(observed, scores / spread, np.nan),
        spread * np.sqrt(information.sum(axis=0)),
        [Mixing(each.data, each.indices, each.indptr) for each in mixing],
        ld_scores,
    )


def _as_pooled(pool: Pool) -> tuple[np.ndarray, list[sparse.csr_array]]:
    observed = ~np.isnan(pool.z)
    completed = complete_pool(pool, observed)
    scores, mixing = np.nan_to_num(completed.z), completed.mixing
    if len(mixing) > 1 and np.abs(scores).max() > HIT_Z:
        usable, parts = (
            observed & pool.informative & ~completed.outliers,
            _mixed(mixing, pool.columns),
        )
        if (weights := pattern_weights(scores, parts, usable, pool.n_reference)) is not None:
            return weights @ scores, [weights @ each for each in mixing]
    return scores, mixing


def _add_ancestries(
    z: np.ndarray,
    weights: np.ndarray,
    tested: np.ndarray,
    references: ReferenceColumns,
) -> tuple[np.ndarray, list[sparse.csr_array]]:
    """Each is completed from its own z-scores and LD first."""
    anywhere, roots = ~np.isnan(z).all(axis=0), np.sqrt(weights).astype(np.float32)
    scores, mixing, usable = np.zeros(z.shape), [], anywhere.copy()
    for at, columns in enumerate(references.columns):
        has = (weights[at : at + 1] > 0).astype(np.float32)
        informative, people = references.informative[at], references.n_people[at]
        pool = Pool(z[at], [columns], has, tested[at : at + 1], informative, people)
        completed = complete_pool(pool, anywhere)
        scores[at] = roots[at] * np.nan_to_num(completed.z)
        mixing.append(sparse.diags_array(roots[at]) @ completed.mixing[0])
        usable &= ~completed.outliers
    parts = _mixed(mixing, references.columns)
    patterns = effect_patterns(scores, parts, usable, references.n_people).astype(np.float32)
    weighted = [sparse.diags_array(own) @ each for own, each in zip(patterns, mixing, strict=True)]
    return (patterns * scores).sum(axis=0), weighted


def _mixed(mixing: list[sparse.csr_array], columns: list[np.ndarray]) -> list[np.ndarray]:
    return [each @ own for each, own in zip(mixing, columns, strict=True)]


def _ld_scores(columns: np.ndarray) -> np.ndarray:
    if len(columns) < 3 * len(columns.T):
        correlation = columns @ columns.T
        return np.vecdot(correlation, correlation)
    return np.vecdot(columns, columns @ (columns.T @ columns))
