"""A trait's information matrix on a large cohort's hard calls, from counts of bits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from twasflow.cohort.probit import NullModel, Scorer
from twasflow.ld.call_kernels import take_people
from twasflow.ld.calls import covariance

_WORD = 64
_WEIGHT_LEVELS = 1 << 20


def information_of_calls(
    parts: Iterable[np.ndarray], means: np.ndarray, null: NullModel
) -> np.ndarray:
    """X'WX with the covariates projected out.

    People are ranked by weight, and each takes the mean weight of their run of 64.
    """
    weights = np.square(null.root_weights, dtype=float)
    people = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)].astype(np.uint32)
    runs = np.arange(len(people)) // _WORD
    unit = weights.max() / _WEIGHT_LEVELS
    levels = np.rint(np.bincount(runs, weights[people]) / np.bincount(runs) / unit)
    weights[people] = levels[runs] * unit
    scorer, loadings = Scorer(_about_the_mean(null, np.sqrt(weights))), []

    def ranked() -> Iterator[np.ndarray]:
        start, buffer = 0, np.empty((0, len(people)), dtype=np.int8)
        for part in parts:
            loadings.append(scorer.loadings(part, means[start : start + len(part)]))
            start += len(part)
            if len(buffer) < len(part):
                buffer = np.empty((len(part), len(people)), dtype=np.int8)
            take_people(part, people, buffer)
            yield buffer[: len(part)]

    products = covariance(ranked(), means, levels)
    products *= unit
    products -= np.vstack(loadings) @ np.vstack(loadings).T
    return products


def _about_the_mean(null: NullModel, root_weights: np.ndarray) -> NullModel:
    """The model under slightly other weights, with the intercept left out of its basis."""
    change = root_weights / np.where(null.root_weights > 0, null.root_weights, 1)
    columns = null.basis * change[:, None]
    intercept = root_weights / np.linalg.norm(root_weights)
    columns -= np.outer(intercept, intercept @ columns)
    sizes, directions = np.linalg.eigh(columns.T @ columns)
    basis = columns @ (directions[:, 1:] / np.sqrt(sizes[1:]))
    return replace(
        null, root_weights=root_weights.astype(np.float32), basis=basis.astype(np.float32)
    )
