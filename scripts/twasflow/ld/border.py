"""Add a few variants to an LD factor F, without finding its eigenvectors again.

The new factor is [[F, G], [0, H]]. F'G gives their correlations with the variants of F, and H'H
what G'G leaves of those among themselves.
"""

from dataclasses import dataclass

import numpy as np

from twasflow.data.ld import CombinedLd, Ld

# The largest matrices are held to about four decimals. Other LD comes out far closer than this.
_ROUNDING = 2e-4
# F's weak directions magnify the rounding of a published matrix, unless a ridge damps them.
_RIDGES = (0, 1e-6, 1e-5, 3e-5, 1e-4)


@dataclass(frozen=True)
class Border:
    # The added variants, by the directions of F and then their own.
    columns: np.ndarray
    # Every variant's sum of r squared.
    scores: np.ndarray

    def around(self, ld: Ld, added: np.ndarray) -> CombinedLd:
        columns = np.zeros((len(added), self.columns.shape[1]), np.float32)
        columns[~added, : len(ld.factor)], columns[added] = ld.factor.T, self.columns
        return CombinedLd(columns.T, self.scores)


def find_border(ld: Ld, added: np.ndarray, correlation: np.ndarray) -> Border | None:
    """`added` masks the variants that `ld` lacks, and `correlation` is of all with those.

    None if no border gives these correlations: they may be coarsely rounded, or contradict what
    `ld` implies for pairs that no file holds.
    """
    factor, across, among = ld.factor, correlation[~added], correlation[added]
    projected = factor @ across
    for ridge in _RIDGES:
        inverse = (1 / (ld.eigenvalues + ridge)).astype(np.float32)[:, None]
        shared = projected * inverse
        # F's rows are orthogonal only to within rounding, which a second step makes up for.
        shared += (factor @ (across - factor.T @ shared) - np.float32(ridge) * shared) * inverse
        values, vectors = np.linalg.eigh(among - shared.T.astype(float) @ shared)
        own = vectors[:, values > 0] * np.sqrt(values[values > 0])
        columns = np.hstack([shared.T, own], dtype=np.float32)
        found_across, found_among = factor.T @ shared, columns @ columns.T
        if not _agree(found_across, across):
            break
        if _agree(found_among, among):
            scores = np.empty(len(added), np.float32)
            scores[~added] = ld.scores + (found_across**2).sum(axis=1)
            scores[added] = (found_across**2).sum(axis=0) + (found_among**2).sum(axis=0)
            return Border(columns, scores)
    return None


def _agree(found: np.ndarray, given: np.ndarray) -> bool:
    return bool(np.abs(found - given).max() <= _ROUNDING)
