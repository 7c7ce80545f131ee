"""A trait's null model, and the score statistics of variants against it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri

from twasflow.ld.factor import (
    DOSAGE_STEPS,
    LEAST_PEOPLE_FOR_KERNELS,
    aligned_stack,
    filled,
    people_chunks,
)

_MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Outcome:
    """The people who have the trait measured, as rows of a cohort of `n_people`."""

    n_people: int
    rows: np.ndarray
    values: np.ndarray
    binary: bool
    # The intercept, then the covariates, standardised.
    design: np.ndarray


@dataclass(frozen=True)
class NullModel:
    """Arrays span the whole cohort, with zeros for those who are left out."""

    coefficients: np.ndarray
    included: np.ndarray
    # Each person's score for the linear predictor, and the root of their Fisher information.
    residuals: np.ndarray
    root_weights: np.ndarray
    # Orthonormal columns that span the design times the root weights.
    basis: np.ndarray


@dataclass(frozen=True)
class Scores:
    """Per copy of the effect allele, with the covariates projected out."""

    score: np.ndarray
    information: np.ndarray
    frequency: np.ndarray


def design_matrix(covariates: np.ndarray) -> np.ndarray:
    standardised = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
    return np.column_stack([np.ones(len(covariates)), standardised])


def _mills(predictor: np.ndarray) -> np.ndarray:
    """The normal density over its distribution function."""
    return np.sqrt(2 / np.pi) / erfcx(-predictor / np.sqrt(2))


def _fit_probit(
    outcome: Outcome, offset: np.ndarray | float, start: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    design, cases = outcome.design, outcome.values > 0
    if start is None:
        start = np.zeros(design.shape[1])
        start[0] = ndtri(cases.mean())
    coefficients, signs = start.copy(), np.where(cases, 1.0, -1.0)
    for _ in range(_MAX_ITERATIONS):
        agreement = signs * (design @ coefficients + offset)
        pull = _mills(agreement)
        gradient = (signs * pull) @ design
        # Newton's steps, as Fisher scoring can cycle where a few outcomes are very unlikely.
        weighted = design * np.sqrt(np.maximum(pull * (pull + agreement), 0))[:, None]
        curvature = weighted.T @ weighted
        step = np.linalg.lstsq(curvature, gradient, rcond=1e-13)[0]
        # The gain left, not the step: a covariate level with no cases has no finite coefficient.
        if gradient @ step < 1e-9:
            return coefficients, signs * pull, pull * _mills(-agreement)
        coefficients += step / max(1, np.abs(design @ step).max() / 3)
    raise ArithmeticError("the probit null model did not converge")


def fit_null(
    outcome: Outcome, offset: np.ndarray | float = 0.0, start: np.ndarray | None = None
) -> NullModel:
    """Fit the covariates. `offset` is a binary trait's genetic predictor, held fixed."""
    design = outcome.design
    if outcome.binary:
        coefficients, residuals, weights = _fit_probit(outcome, offset, start)
    else:
        coefficients = np.linalg.solve(design.T @ design, outcome.values @ design)
        errors = outcome.values - design @ coefficients
        variance = errors @ errors / (len(errors) - design.shape[1])
        residuals, weights = errors / variance, np.full(len(errors), 1 / variance)
    weighted = design * np.sqrt(weights)[:, None]
    sizes, directions = np.linalg.eigh(weighted.T @ weighted)
    kept = sizes > sizes[-1] * 1e-13
    basis = weighted @ (directions[:, kept] / np.sqrt(sizes[kept]))

    def spanning(values: np.ndarray) -> np.ndarray:
        whole = np.zeros((outcome.n_people, *values.shape[1:]), dtype=np.float32)
        whole[outcome.rows] = values
        return whole

    by_person = (np.ones(len(design)), residuals, np.sqrt(weights), basis)
    return NullModel(coefficients, *map(spanning, by_person))


def probit_log_likelihood(outcome: Outcome, null: NullModel, offset: np.ndarray) -> float:
    predictor = outcome.design @ null.coefficients + offset
    return float(log_ndtr(np.where(outcome.values > 0, predictor, -predictor)).sum())


class Scorer:
    """Scores groups of variants in one pass over the people."""

    def __init__(self, null: NullModel) -> None:
        self._weights = null.root_weights**2
        self._n_included = np.count_nonzero(null.included)
        rows = [null.residuals[None], null.included[None], null.basis.T * null.root_weights]
        self._targets = aligned_stack(rows, row_multiple=2)

    def score(self, genotypes: np.ndarray, means: np.ndarray) -> Scores:
        squares, products = self._add_up(genotypes, means)
        information = squares - (products[:, 2:] ** 2).sum(axis=1)
        # What the covariates explain whole has no information left but rounding error.
        information[information < 1e-4 * squares] = 0
        frequency = (products[:, 1] / self._n_included + np.rint(means)) / 2
        return Scores(products[:, 0], information, frequency)

    def loadings(self, genotypes: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The weighted genotypes' coordinates in the null model's basis."""
        return self._add_up(genotypes, means)[1][:, 2:]

    def _add_up(self, genotypes: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # A whole-number centre keeps float32 from cancelling at alleles that are nearly fixed.
        centres = np.rint(means).astype(np.float32)
        compiled = genotypes.shape[1] >= LEAST_PEOPLE_FOR_KERNELS
        return (self._compiled_sums if compiled else self._sums)(genotypes, means, centres)

    def _sums(
        self, genotypes: np.ndarray, means: np.ndarray, centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        squares, products = np.zeros(len(means)), np.zeros((len(means), len(self._targets)))
        targets = self._targets[:, : genotypes.shape[1]]
        for people in people_chunks(genotypes.shape[1]):
            values = filled(genotypes[:, people], means)
            values -= centres[:, None]
            products += values @ targets[:, people].T
            values *= values
            squares += values @ self._weights[people]
        return squares, products

    def _compiled_sums(
        self, calls: np.ndarray, means: np.ndarray, centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from twasflow.ld.call_kernels import TILE, weighted_sums

        squares = np.zeros(len(means))
        products = np.zeros((len(means) + -len(means) % TILE, len(self._targets)))
        fills = (means - centres).astype(np.float32)
        step = np.float32(1 / DOSAGE_STEPS if calls.dtype == np.uint16 else 1)
        weighted_sums(calls, step, centres, fills, self._weights, self._targets, squares, products)
        return squares, products[: len(means)]
