"""Stretches of the genome over whose variants an effect can be spread.

An unmeasured gene's several eQTLs are each too weak to stand as a variant effect. Without a
candidate for them all, a neighbour that happens to predict some takes the whole signal.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

STEP_BASES = 100_000
# The variance of a variant's effect falls as a bell curve around the region's middle.
_BELL_BASES, _HALF_WIDTH = 80_000, 190_000
_COMPONENTS = 20
# A region with no z-score this large near its middle has a Bayes factor too small to matter.
_LEAST_Z, _NEAR_BASES = 3.5, 125_000


@dataclass(frozen=True)
class Regions:
    """Each region's principal components, scaled so that independent effects on them sum to one."""

    factor: np.ndarray
    # By column: its region, numbered from zero.
    numbers: np.ndarray
    # By region: its step along the genome.
    steps: np.ndarray

    def around(self, positions: np.ndarray) -> list[int]:
        """The region that is centred at each position, or -1."""
        numbers = {step: number for number, step in enumerate(self.steps.tolist())}
        return [numbers.get(step, -1) for step in (positions // STEP_BASES).tolist()]

    @property
    def middles(self) -> np.ndarray:
        return (self.steps + 0.5) * STEP_BASES


def find_regions(
    z: np.ndarray, factor: np.ndarray, positions: np.ndarray, wanted: np.ndarray
) -> Regions:
    """Those with a signal, and those around the positions in `wanted`."""
    columns, steps = [factor[:, :0]], []
    signals = positions[np.abs(z) >= _LEAST_Z]
    for step in np.unique(positions // STEP_BASES):
        middle = (step + 0.5) * STEP_BASES
        if step in wanted // STEP_BASES or (np.abs(signals - middle) < _NEAR_BASES).any():
            first, stop = np.searchsorted(positions, [middle - _HALF_WIDTH, middle + _HALF_WIDTH])
            taper = np.exp(-(((positions[first:stop] - middle) / _BELL_BASES) ** 2) / 4)
            columns.append(_components(factor[:, first:stop] * taper.astype(factor.dtype)))
            steps.append(step)
    numbers = np.repeat(np.arange(len(steps)), [part.shape[1] for part in columns[1:]])
    return Regions(np.hstack(columns), numbers, np.array(steps, dtype=int))


def _components(local: np.ndarray) -> np.ndarray:
    if local.shape[1] > len(local):
        values, vectors, _ = lapack.ssyevd(local @ local.T)
        top = vectors[:, -_COMPONENTS:] * np.sqrt(np.maximum(values[-_COMPONENTS:], 0))
    else:
        top = local @ lapack.ssyevd(local.T @ local)[1][:, -_COMPONENTS:]
    return top / np.linalg.norm(top)
