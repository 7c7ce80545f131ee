"""Complete a window's z-scores: find those that contradict the LD, and impute what is missing.

Work is done in tiles that are fixed on the genome, so that a variant's treatment does not
depend on the window or the panels around it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import lapack

from twasflow.constants import CONSTANTS
from twasflow.data.locus import Locus
from twasflow.data.tiling import TileShares, Tiling
from twasflow.methods.lapack import checked
from twasflow.methods.outliers import any_suspect_among_last, contradictions

# The shares that impute a tile's missing variants, and which of those it judges are outliers.
Solved = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Completed:
    """A missing variant is replaced, in z and in the LD factor, by the same sum of observed ones.

    So z ~ N(0, F'F) holds exactly under the null, however well the imputation does.
    """

    z: np.ndarray
    factor: np.ndarray
    observed: np.ndarray
    outliers: np.ndarray
    imputation: list[TileShares]


class TileMemory:
    """The tiles of the last window, which the next one overlaps by a third.

    It serves one trait, and only where a variant's column of the factor is the same in any window.
    """

    def __init__(self) -> None:
        self._rows = np.empty(0, int)
        self._last: dict[tuple[bytes, ...], Solved] = {}
        self._now: dict[tuple[bytes, ...], Solved] = {}

    def move_to(self, rows: np.ndarray) -> "TileMemory":
        """`rows` are the next window's variants."""
        self._rows, self._last, self._now = rows, self._now, {}
        return self

    def recall(self, groups: Sequence[np.ndarray], solve: Callable[[], Solved]) -> Solved:
        key = tuple(self._rows[group].tobytes() for group in groups)
        self._now[key] = self._last[key] if key in self._last else solve()
        return self._now[key]


def completed_of(locus: Locus) -> Completed:
    if locus.imputation:
        return _imputed(locus.z, locus.ld.factor, locus.imputation, np.zeros(len(locus.z), bool))
    return complete(locus.z, locus.ld.factor, locus.window.tiling)


def complete(
    z: np.ndarray,
    factor: np.ndarray,
    tiling: Tiling,
    check_with_people: int | None = None,
    memory: TileMemory | None = None,
) -> Completed:
    """Impute z's NaNs. Given the size of the LD reference, first drop outliers as well."""
    observed = ~np.isnan(z)
    outliers, imputation = np.zeros(len(z), dtype=bool), []
    if observed.all() and check_with_people is None:
        return Completed(z, factor, observed, outliers, [])
    columns = np.ascontiguousarray(factor.T)
    usable = np.flatnonzero(observed & tiling.informative)
    for tile in np.unique(tiling.tiles[tiling.tiles >= 0]):
        core = np.flatnonzero(tiling.tiles == tile)
        missing = core[~observed[core]]
        if check_with_people is None and not len(missing):
            continue
        near = _neighbours(core, usable, tiling.positions)
        if not len(near):
            continue
        # A variant with a tile of its own is judged there, with neighbours on both sides.
        tiles = tiling.tiles[near]
        judged = (tiles == tile) | (tiles < 0)
        groups = near[~judged], near[judged], missing
        solve = partial(_solve_tile, z, columns, *groups, check_with_people)
        shares, contradicting = memory.recall(groups, solve) if memory else solve()
        outliers[groups[1]] |= contradicting
        if len(missing):
            imputation.append(TileShares(np.concatenate(groups[:2], dtype="i4"), missing, shares))
    if outliers.any():
        return replace(complete(np.where(outliers, np.nan, z), factor, tiling), outliers=outliers)
    return _imputed(z, columns.T, imputation, outliers)


def _solve_tile(
    z: np.ndarray,
    columns: np.ndarray,
    others: np.ndarray,
    judged: np.ndarray,
    missing: np.ndarray,
    check_with_people: int | None,
) -> Solved:
    near = np.concatenate([others, judged])
    near_columns, shares = columns[near], np.empty((len(near), 0), columns.dtype)
    lower = _ridged_cholesky(near_columns)
    if len(missing):
        shares = checked(lapack.spotrs(lower, near_columns @ columns[missing].T, lower=True))
    if check_with_people and any_suspect_among_last(z[near], lower, len(others), check_with_people):
        return shares, contradictions(z[near], lower, check_with_people)[len(others) :]
    return shares, np.zeros(len(judged), bool)


def _imputed(
    z: np.ndarray, factor: np.ndarray, imputation: list[TileShares], outliers: np.ndarray
) -> Completed:
    observed = ~np.isnan(z)
    columns, new_z = factor.T.copy(), np.where(observed, z, 0.0)
    columns[~observed] = 0
    for tile in imputation:
        new_z[tile.missing] = z[tile.near] @ tile.shares
        columns[tile.missing] = tile.shares.T @ columns[tile.near]
    return Completed(new_z, columns.T, observed, outliers, imputation)


def _neighbours(core: np.ndarray, usable: np.ndarray, positions: np.ndarray) -> np.ndarray:
    first, last = np.searchsorted(usable, [core[0], core[-1] + 1])
    near = usable[max(0, first - CONSTANTS.flank_variants) : last + CONSTANTS.flank_variants]
    offsets = positions[near] - positions[core[0]] // CONSTANTS.tile_bases * CONSTANTS.tile_bases
    return near[
        (offsets >= -CONSTANTS.flank_bases)
        & (offsets < CONSTANTS.tile_bases + CONSTANTS.flank_bases)
    ]


def _ridged_cholesky(columns: np.ndarray) -> np.ndarray:
    """The ridge keeps it well conditioned, so single precision is enough."""
    ridged = columns @ columns.T
    ridged.flat[:: len(columns) + 1] += CONSTANTS.ridge
    return checked(lapack.spotrf(ridged.T, lower=True, overwrite_a=True))
