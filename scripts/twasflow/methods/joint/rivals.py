"""The Bayes factor of every candidate for one more effect, with those chosen integrated out.

Candidates are gene-tissue pairs, regions and variants, in that order. A causal gene's model
predicts only part of its effect: the rest is spread over the gene's other models and its region.
A region is a gene that no model predicts at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from twasflow.methods.evidence import Likelihood
from twasflow.methods.joint.regions import Regions
from twasflow.methods.joint.sizes import ACCURACIES, CENTRES, DEVIATIONS, SQUARES, Rungs

# Of what a model misses, the share on each of the gene's models, for genes of up to three.
_SHARE_PER_MODEL = 0.35
_REGION_SHARE = 0.7
# Groups are padded to a multiple of this many columns, so that few batches hold them all.
_BATCH_STEP = 16


class Choice(NamedTuple):
    candidate: int
    size: int
    accuracy: int
    # Zero where the effect is centred on zero.
    sign: int


@dataclass(frozen=True)
class Parts:
    """Where each kind lies among the candidates."""

    models: slice
    regions: slice
    variants: slice

    @staticmethod
    def of(n_models: int, n_regions: int, n_variants: int) -> "Parts":
        middle = n_models + n_regions
        return Parts(slice(n_models), slice(n_models, middle), slice(middle, middle + n_variants))

    @property
    def count(self) -> int:
        return self.variants.stop


@dataclass(frozen=True)
class Weighed:
    """Log Bayes factors and the candidates' own mean effects, given some chosen effects."""

    # Accuracies by sizes by models.
    models: np.ndarray
    model_scores: np.ndarray
    model_means: np.ndarray
    # Sizes by regions, and by variants.
    regions: np.ndarray
    variants: np.ndarray
    variant_scores: np.ndarray
    # Of the chosen effects themselves: their log Bayes factor, and the columns times their mean.
    log_bayes: float
    fitted: np.ndarray


@dataclass(frozen=True)
class _Batch:
    """Groups by columns: what a gene's or a region's effect is spread over. Models come first."""

    groups: np.ndarray
    members: np.ndarray
    scales: np.ndarray
    products: np.ndarray
    # Which of the leading columns are models.
    is_model: np.ndarray
    # Groups by accuracies and sizes.
    spread: np.ndarray


class Rivals:
    """The likelihood's columns are the models, the regions' components and the variants."""

    def __init__(
        self, likelihood: Likelihood, genes: np.ndarray, centres: np.ndarray, regions: Regions
    ) -> None:
        self._columns = columns = likelihood.columns
        self._score = likelihood.score
        self._shared = len(genes) + len(regions.numbers)
        self.parts = Parts.of(len(genes), len(regions.steps), columns.shape[1] - self._shared)
        self._information = np.einsum("ij,ij->j", columns, columns).astype(float)
        self._genes, self._n_genes = genes, len(centres)
        self._groups = _groups(genes, centres, regions)
        widths = np.array([(len(members) - 1) // _BATCH_STEP for members, _ in self._groups])
        self._batches = [self._batch(np.flatnonzero(widths == each)) for each in np.unique(widths)]
        self._products: dict[int, np.ndarray] = {}

    def _batch(self, groups: np.ndarray) -> _Batch:
        shape = len(groups), max(len(self._groups[group][0]) for group in groups)
        # The padding is any column that is no model's, with a scale of zero.
        members, scales = np.full(shape, len(self._genes)), np.zeros(shape)
        for row, group in enumerate(groups):
            count = len(self._groups[group][0])
            members[row, :count], scales[row, :count] = self._groups[group]
        own = self._columns.T[members]
        is_model = members < len(self._genes)
        missed = np.where(groups[:, None] < self._n_genes, 1 - ACCURACIES, 1)
        return _Batch(
            groups=groups,
            members=members,
            scales=scales,
            products=(own @ own.mT).astype(float),
            is_model=is_model[:, : is_model.sum(axis=1).max()],
            spread=(missed[..., None] * SQUARES).reshape(len(groups), -1, 1),
        )

    def prior_moments(self, chosen: Sequence[Choice]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of the chosen effects on each column."""
        parts, (mean, variance) = self.parts, np.zeros((2, len(self._score)))
        for candidate, size, accuracy, sign in chosen:
            if candidate >= parts.variants.start:
                column, share = candidate - parts.variants.start + self._shared, 1.0
            elif candidate >= parts.regions.start:
                column, share, group = 0, 0.0, candidate - parts.regions.start + self._n_genes
            else:
                column, share, group = candidate, ACCURACIES[accuracy], self._genes[candidate]
            mean[column] += sign * share**0.5 * CENTRES[size]
            variance[column] += share * DEVIATIONS[size] ** 2
            if share < 1:
                members, scales = self._groups[group]
                variance[members] += (1 - share) * SQUARES[size] * scales**2
        return mean, variance

    def _products_with(self, active: np.ndarray) -> np.ndarray:
        new = [column for column in active.tolist() if column not in self._products]
        self._products.update(zip(new, self._columns[:, new].T @ self._columns, strict=True))
        rows = [self._products[column] for column in active.tolist()]
        return np.array(rows, dtype=float).reshape(len(active), len(self._score))

    def _given(
        self, chosen: Sequence[Choice], noise: float
    ) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        """The scores left, the information taken (taken' taken), the log Bayes factor, the fit."""
        mean, variance = self.prior_moments(chosen)
        active = np.flatnonzero(variance)
        mean, roots = mean[active], np.sqrt(variance[active])
        taken = products = self._products_with(active) / noise
        score = self._score / noise - mean @ products
        log_bayes = mean @ (self._score[active] / noise + score[active]) / 2
        if len(active):
            inner = np.eye(len(active)) + products[:, active] * np.outer(roots, roots)
            whitener = lapack.dtrtri(lapack.dpotrf(inner, lower=True)[0], lower=True)[0]
            log_bayes += np.log(whitener.diagonal()).sum()
            whitener *= roots
            taken, explained = whitener @ products, whitener @ score[active]
            log_bayes += explained @ explained / 2
            score -= explained @ taken
            mean += explained @ whitener
        return score, taken, float(log_bayes), self._columns[:, active] @ mean

    def fitted(self, chosen: Sequence[Choice], noise: float) -> np.ndarray:
        """The columns times the posterior mean of the chosen effects."""
        return self._given(chosen, noise)[3]

    def weigh(self, chosen: Sequence[Choice], noise: float) -> Weighed:
        score, taken, log_bayes, fitted = self._given(chosen, noise)
        information = np.maximum(self._information / noise - np.einsum("ij,ij->j", taken, taken), 0)
        models, model_scores, model_means, regions = self._weigh_groups(
            score, information, taken, noise
        )
        variants = Rungs(CENTRES[:, None], DEVIATIONS[:, None] ** 2, information[self._shared :])
        return Weighed(
            models=models,
            model_scores=model_scores,
            model_means=model_means,
            regions=regions,
            variants=variants.log_bayes(score[self._shared :]),
            variant_scores=score[self._shared :],
            log_bayes=log_bayes,
            fitted=fitted,
        )

    def _weigh_groups(
        self, score: np.ndarray, information: np.ndarray, taken: np.ndarray, noise: float
    ) -> tuple[np.ndarray, ...]:
        """What is spread is integrated out along its principal axes, group by group."""
        levels = len(ACCURACIES), len(SQUARES)
        by_group = np.empty((len(ACCURACIES) * len(SQUARES), len(self._groups)))
        sums = np.empty((4, len(by_group), len(self._genes)))
        for batch in self._batches:
            own, scales = taken.T[batch.members], batch.scales[..., None]
            products = batch.products / noise - own @ own.mT
            values, axes = np.linalg.eigh(products * scales * scales.mT)
            axes *= scales
            signal = 1 + batch.spread * np.maximum(values, 0)[:, None]
            variances, axis_scores = batch.spread / signal, score[batch.members][:, None] @ axes
            means = variances * axis_scores
            by_group[:, batch.groups] = (means * axis_scores - np.log(signal)).sum(axis=2).T / 2
            width = batch.is_model.shape[1]
            loadings = products[:, :width] @ axes
            models = batch.members[:, :width][batch.is_model]
            both = np.array([loadings, axes[:, :width]])
            terms = np.concatenate([both @ means.mT, (both * loadings) @ variances.mT])
            sums[..., models] = terms[:, batch.is_model].mT
        spread, shares = by_group.reshape(*levels, len(self._groups)), ACCURACIES[:, None, None]
        # What the spread takes of a model's score and information, and what it adds to its mean.
        lost_score, added, lost_information, displaced = sums.reshape(4, *levels, len(self._genes))
        left = np.maximum(information[self.parts.models] - lost_information, 0)
        rungs = Rungs(shares**0.5 * CENTRES[:, None], shares * DEVIATIONS[:, None] ** 2, left)
        scores = score[self.parts.models] - lost_score
        log_bayes = rungs.log_bayes(scores) + spread[..., self._genes]
        means = rungs.mean(scores) * (1 - displaced) + added
        return log_bayes, scores, means, spread[0, :, self._n_genes :]

    def faint_chance(self, noise: float) -> np.ndarray:
        """Sizes by columns: the chance that a real effect would not be evident."""
        information = self._information / noise
        return Rungs(CENTRES[:, None], DEVIATIONS[:, None] ** 2, information).faint_chance()


def _groups(
    genes: np.ndarray, centres: np.ndarray, regions: Regions
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each gene, then each region: the columns that it is spread over, and their scales."""
    groups = []
    for gene, region in enumerate(regions.around(centres)):
        models, local = np.flatnonzero(genes == gene), np.flatnonzero(regions.numbers == region)
        shares = [_SHARE_PER_MODEL * min(1, 3 / len(models)), _REGION_SHARE]
        scales = np.repeat(np.sqrt(shares), [len(models), len(local)])
        groups.append((np.concatenate([models, len(genes) + local]), scales))
    for region in range(len(regions.steps)):
        local = np.flatnonzero(regions.numbers == region)
        groups.append((len(genes) + local, np.ones(len(local))))
    return groups
