"""Candidates for a gene that no panel measures: an effect spread over one region's variants.

Such a gene's several eQTLs are each too weak to stand as a variant effect. Without this
candidate, a neighbour that happens to predict some of them takes the whole signal.
"""

from dataclasses import dataclass

import numpy as np

STEP_BASES = 100_000
_HALF_WIDTH = 125_000
_COMPONENTS = 12
# A region with no z-score this large has a Bayes factor too small to matter.
_LEAST_Z = 3.5


@dataclass(frozen=True)
class Regions:
    """Each region's principal components, scaled so that independent effects on them sum to one."""

    factor: np.ndarray
    # By column: its region, numbered from zero, and that region's step along the genome.
    numbers: np.ndarray
    steps: np.ndarray

    def around(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of an index of `positions` and a column of the region that is centred there."""
        indices, columns = np.nonzero(np.equal.outer(positions // STEP_BASES, self.steps))
        return indices, columns

    @property
    def shares(self) -> np.ndarray:
        """By column: its part of its region's prior rate."""
        return 1 / np.bincount(self.numbers)[self.numbers]


def find_regions(z: np.ndarray, factor: np.ndarray, positions: np.ndarray) -> Regions:
    columns, steps = [factor[:, :0]], []
    for step in np.unique(positions // STEP_BASES):
        middle = (step + 0.5) * STEP_BASES
        first, stop = np.searchsorted(positions, [middle - _HALF_WIDTH, middle + _HALF_WIDTH])
        if np.abs(z[first:stop]).max() >= _LEAST_Z:
            columns.append(_components(factor[:, first:stop]))
            steps += [step] * columns[-1].shape[1]
    return Regions(np.hstack(columns), np.unique(steps, return_inverse=True)[1], np.array(steps))


def _components(local: np.ndarray) -> np.ndarray:
    if local.shape[1] > len(local):
        values, vectors = np.linalg.eigh(local @ local.T)
        top = vectors[:, -_COMPONENTS:] * np.sqrt(np.maximum(values[-_COMPONENTS:], 0))
    else:
        top = local @ np.linalg.eigh(local.T @ local)[1][:, -_COMPONENTS:]
    # One component takes the candidate's own share of the variance as well as the spread's.
    return top / np.linalg.norm(top) / np.sqrt(1 + 1 / top.shape[1]).astype(top.dtype)
