"""What a variant's z-score would be, had it been tested in all of a GWAS's people.

A variant that some cohorts lack has a smaller z than its neighbours, and noise that they do not
share, so the reference's LD does not describe it. Its full z is therefore predicted from its own
and from its neighbours'. Equations 2 to 4 of docs/studies-model.md.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from twasflow.constants import CONSTANTS
from twasflow.methods.lapack import checked
from twasflow.methods.outliers import any_suspect, contradictions

# A variant that has this share of the information is left as it is.
_WHOLE = 0.99
# Variants are completed in runs, from the run's variants and a flank on each side.
_RUN, _FLANK, _MOST_NEIGHBOURS = 160, 80, 12
# The best of some hundred unlinked neighbours has this chi-square in the reference.
_BY_CHANCE = 12
_LEAST_GAIN = 0.002
# What variants that are perfect proxies in a reference differ by in a GWAS.
_PROXY_VARIANCE = 0.01
# Among weaker z-scores, a wrong one does no harm by being passed on.
_WORTH_CHECKING = 4.0


@dataclass(frozen=True)
class Pool:
    """One z-score for each of a window's variants, from people of one or several references."""

    z: np.ndarray
    # By reference: variants by people, with rows of unit length. Zero where it lacks the variant.
    columns: list[np.ndarray]
    # References by variants: their shares of the information if everyone were tested, and the
    # share of their people who were.
    weights: np.ndarray
    tested: np.ndarray
    # Whether a variant is common enough for its LD to be trusted.
    informative: np.ndarray
    n_reference: float


@dataclass(frozen=True)
class Completion:
    """The expected full z-scores, whose variances are at most one."""

    z: np.ndarray
    # By reference: variants by variants. Times its columns, they give these z-scores' LD factor.
    mixing: list[sparse.csr_array]
    # These are left as they came, for the check of the LD to find and report.
    outliers: np.ndarray


def complete_pool(pool: Pool, wanted: np.ndarray) -> Completion:
    """The variants outside the mask `wanted` stay as they are, observed or not."""
    count, observed = len(pool.z), ~np.isnan(pool.z)
    tested = np.where(observed, pool.tested, 0).astype(np.float32)
    whole = (pool.weights * tested).sum(axis=0) >= _WHOLE
    tested[:, whole] = 1
    partial = wanted & ~whole & pool.weights.any(axis=0)
    z, outliers = pool.z.copy(), np.zeros(count, bool)
    own = np.ones(count, np.float32)
    chosen = np.zeros((count, _MOST_NEIGHBOURS), np.int32)
    borrowed = np.zeros(chosen.shape, np.float32)
    for start in range(0, count, _RUN):
        core, near = (
            slice(start, start + _RUN),
            slice(max(start - _FLANK, 0), start + _RUN + _FLANK),
        )
        is_strong = (np.abs(pool.z[near]) > _WORTH_CHECKING).any()
        if not (is_strong or partial[core].any()):
            continue
        stretch = _Stretch(pool, tested, near)
        inside = np.zeros(len(stretch.z), bool)
        inside[start - near.start : core.stop - near.start] = True
        contradicting = stretch.outliers() if is_strong else np.zeros_like(inside)
        outliers[core] = contradicting[inside]
        if len(targets := np.flatnonzero(inside & partial[near] & ~contradicting)):
            rows = targets + near.start
            z[rows], own[rows], places, borrowed[rows] = stretch.predict(targets, contradicting)
            chosen[rows] = places + near.start
    places = np.column_stack([np.arange(count, dtype=np.int32), chosen])
    starts, mixing = np.arange(count + 1) * places.shape[1], []
    for weights, shares in zip(pool.weights, tested, strict=True):
        entries = np.column_stack([own, borrowed * shares[chosen]]) * np.sqrt(weights)[places]
        parts = entries.ravel().astype(np.float32), places.ravel().copy(), starts.copy()
        mixing.append(sparse.csr_array(parts, (count, count)))
        mixing[-1].eliminate_zeros()
    return Completion(z, mixing, outliers)


class _Stretch:
    """Some neighbouring variants' scores: each z times the root of its share of the information.

    Which cohorts lack a variant is not known. Two variants may be missing from the same people, or
    from unrelated ones, and the prediction allows for the noise of both.
    """

    def __init__(self, pool: Pool, tested: np.ndarray, near: slice) -> None:
        self.z, self._n_reference = pool.z[near], pool.n_reference
        weights, tested = pool.weights[:, near].astype(np.float32), tested[:, near]
        self._share = (weights * tested).sum(axis=0)
        self._usable = (self._share > 0) & pool.informative[near]
        self._tested = tested
        # By reference, its part of the full z-scores' correlations.
        self._parts = []
        for columns, weight in zip(pool.columns, weights, strict=True):
            weighted = columns[near] * np.sqrt(weight)[:, None]
            self._parts.append(weighted @ weighted.T)
        self._nested: Any = sum(
            part * np.minimum.outer(share, share)
            for part, share in zip(self._parts, tested, strict=True)
        )
        self._own_noise = (weights * tested * (1 - tested)).sum(axis=0)

    def outliers(self) -> np.ndarray:
        found, used = np.zeros(len(self.z), bool), np.flatnonzero(self._usable)
        if not len(used):
            return found
        z, share, people = self.z[used], self._share[used], int(self._n_reference)
        ridged = self._nested.take(used, axis=0).take(used, axis=1)
        ridged *= np.outer(share**-0.5, share**-0.5)
        ridged.flat[:: len(used) + 1] += self._own_noise[used] / share + CONSTANTS.ridge
        lower = checked(lapack.spotrf(ridged.T, lower=True, overwrite_a=True, clean=False))
        scores = checked(lapack.spotrs(lower, z, lower=True))
        if any_suspect(z, scores, lower, np.ones(len(z), bool), people):
            found[used] = contradictions(z, lower, people)
        return found

    def predict(self, targets: np.ndarray, outliers: np.ndarray) -> tuple[np.ndarray, ...]:
        """The targets' expected z; and for their columns, the weights of their own columns, and
        the places and weights of their neighbours'."""
        from twasflow.ld.completion_kernel import regress_stepwise

        by_reference = list(zip(self._parts, self._tested, strict=True))
        with_targets = sum(part[targets] * share for part, share in by_reference)
        covariance = self._nested + np.diag(self._own_noise + _PROXY_VARIANCE * self._share)
        chosen = np.zeros((len(targets), _MOST_NEIGHBOURS), np.int32)
        weights = np.zeros(chosen.shape)
        first = np.where(self._share[targets] > 0, targets, -1)
        usable, chance = self._usable & ~outliers, _BY_CHANCE / self._n_reference
        regress_stepwise(
            covariance, with_targets, usable, first, chance, _LEAST_GAIN, chosen, weights
        )

        pairs = chosen[:, :, None] * len(self.z) + chosen[:, None, :]

        def variance_of(matrix: np.ndarray, own: np.ndarray) -> np.ndarray:
            return np.vecdot(own, np.matvec(matrix.take(pairs), own))

        # What follows the full z-scores, as against the noise of who was tested.
        signal = sum(variance_of(part, weights * share[chosen]) for part, share in by_reference)
        unrelated = signal + np.vecdot(weights**2, self._own_noise[chosen])
        variance = np.maximum(np.maximum(variance_of(self._nested, weights), unrelated), 1e-12)
        with_full = np.vecdot(weights, np.take_along_axis(with_targets, chosen, axis=1))
        # An expectation's variance is its covariance with what it predicts.
        rescale = with_full / variance
        weights *= rescale[:, None]
        variance, signal = np.minimum(with_full * rescale, 1), signal * rescale**2
        # The noise has the LD of the part of the variant that its neighbours leave open.
        noise, unknown = np.sqrt(np.maximum(variance - signal, 0)), np.sqrt(1 - variance)
        own = noise / np.maximum(noise + unknown, 1e-12)
        scores = np.nan_to_num(self.z) * np.sqrt(self._share)
        return np.vecdot(weights, scores[chosen]), own, chosen, weights * (1 - own)[:, None]
