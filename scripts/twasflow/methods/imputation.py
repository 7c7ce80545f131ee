"""Complete a window's z-scores: find those that contradict the LD, and impute what is missing.

Work is done in tiles that are fixed on the genome, so that a variant's treatment does not
depend on the window or the panels around it.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement, pairwise
from typing import Any, TypeVar

import numpy as np
import scipy

from twasflow.constants import CONSTANTS
from twasflow.data.ld import SampleLd
from twasflow.data.locus import Locus
from twasflow.data.tiling import TileShares, Tiling
from twasflow.methods.lapack import checked
from twasflow.methods.outliers import any_suspect, contradictions

# The Cholesky factor of a tile's neighbours' ridged LD; that LD's inverse times their z-scores;
# and the shares that impute the missing variants.
Solved = tuple[np.ndarray, np.ndarray, np.ndarray]
Run = tuple[int, int]
Result = TypeVar("Result")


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
        self._last: dict[tuple, Any] = {}
        self._now: dict[tuple, Any] = {}

    def move_to(self, rows: np.ndarray) -> "TileMemory":
        """`rows` are the next window's variants."""
        self._rows, self._last, self._now = rows, self._now, {}
        return self

    def at(self, locus: Locus) -> "TileMemory | None":
        """`move_to` the locus, if it can serve there."""
        alike = isinstance(locus.ld, SampleLd) and not locus.in_sample
        return self.move_to(locus.window.variants) if alike else None

    def recall(self, near: np.ndarray, missing: np.ndarray, work: partial[Result]) -> Result:
        key = work.func, self._rows[near].tobytes(), self._rows[missing].tobytes()
        self._now[key] = self._last[key] if key in self._last else work()
        return self._now[key]


def may_slide(locus: Locus) -> bool:
    """Not where a TileMemory could serve: a tile's rounding must not depend on the one before."""
    return not isinstance(locus.ld, SampleLd)


def completed_of(locus: Locus, memory: TileMemory | None = None) -> Completed:
    z, factor = locus.z, locus.ld.factor
    if locus.imputation:
        return _imputed(
            z, factor, locus.imputation, np.zeros(len(z), bool), memory and memory.at(locus)
        )
    return complete(z, factor, locus.window.tiling, sliding=may_slide(locus))


def complete(
    z: np.ndarray,
    factor: np.ndarray,
    tiling: Tiling,
    check_with_people: int | None = None,
    memory: TileMemory | None = None,
    sliding: bool = False,
) -> Completed:
    """Impute z's NaNs. Given the size of the LD reference, first drop outliers as well."""
    observed = ~np.isnan(z)
    outliers, imputation = np.zeros(len(z), dtype=bool), []
    if observed.all() and check_with_people is None:
        return Completed(z, factor, observed, outliers, [])
    columns = np.ascontiguousarray(factor.T)
    usable = np.flatnonzero(observed & tiling.informative)
    neighbours = _Neighbours(columns[usable], tiling.positions[usable], usable, sliding)
    for tile in np.unique(tiling.tiles[tiling.tiles >= 0]):
        core = np.flatnonzero(tiling.tiles == tile)
        missing = core[~observed[core]]
        if check_with_people is None and not len(missing):
            continue
        edges = neighbours.around(core, int(tiling.positions[core[0]]))
        if not len(near := usable[edges[0] : edges[-1]]):
            continue
        solve = partial(_solve_tile, neighbours, edges, z[near], columns[missing])
        lower, scores, shares = memory.recall(near, missing, solve) if memory else solve()
        # A variant with a tile of its own is judged there, with neighbours on both sides.
        judged = (tiling.tiles[near] == tile) | (tiling.tiles[near] < 0)
        if check_with_people and any_suspect(z[near], scores, lower, judged, check_with_people):
            outliers[near] |= contradictions(z[near], lower, check_with_people) & judged
        if len(missing):
            imputation.append(TileShares(near.astype(np.int32), missing, shares))
    if outliers.any():
        again = complete(np.where(outliers, np.nan, z), factor, tiling, sliding=sliding)
        return replace(again, outliers=outliers)
    return _imputed(z, columns.T, imputation, outliers, memory)


class _Neighbours:
    """The variants that may stand for others. `places` are theirs in the window.

    A tile's neighbours lie between four edges: a flank, the tile's own, and the other flank.
    With `sliding`, a tile takes every product that it can from the one before.
    """

    def __init__(
        self, columns: np.ndarray, positions: np.ndarray, places: np.ndarray, sliding: bool
    ) -> None:
        self.columns, self._positions, self._places = columns, positions, places
        self._products: dict[tuple[Run, Run], np.ndarray] = {}
        self._sliding, self._last = sliding, (0, 0, np.empty((0, 0)))

    def around(self, core: np.ndarray, position: int) -> tuple[int, ...]:
        first, last = self._places.searchsorted([core[0], core[-1] + 1]).tolist()
        start, flank = position - position % CONSTANTS.tile_bases, CONSTANTS.flank_bases
        low, high = self._positions.searchsorted(
            [start - flank, start + CONSTANTS.tile_bases + flank]
        ).tolist()
        most = CONSTANTS.flank_variants
        return max(low, first - most), first, last, min(high, last + most)

    def ridged_cholesky(self, edges: tuple[int, ...]) -> np.ndarray:
        """The ridge keeps it well conditioned, so single precision is enough."""
        count = edges[-1] - edges[0]
        ridged = np.zeros((count, count), self.columns.dtype)
        # Where flanks are whole tiles, the tile before has half of these products already.
        known, self._products = self._products, {}
        first, last, before = self._last
        if first <= edges[0] < last <= edges[-1]:
            edges, skipped = (edges[0], last, edges[-1]), edges[0] - first
            known = {(edges[:2], edges[:2]): before[skipped:, skipped:]}
        for pair in combinations_with_replacement(pairwise(edges), 2):
            one, other = (self.columns[start:stop] for start, stop in pair)
            self._products[pair] = known[pair] if pair in known else one @ other.T
            places = tuple(slice(start - edges[0], stop - edges[0]) for start, stop in pair)
            ridged[places] = self._products[pair]
        if self._sliding:
            self._last = edges[0], edges[-1], ridged.copy()
        ridged.flat[:: count + 1] += CONSTANTS.ridge
        return checked(
            scipy.linalg.lapack.spotrf(ridged.T, lower=True, overwrite_a=True, clean=False)
        )


def _solve_tile(
    neighbours: _Neighbours, edges: tuple[int, ...], z: np.ndarray, missing: np.ndarray
) -> Solved:
    """`z` is the neighbours', and `missing` holds columns of the factor."""
    lower = neighbours.ridged_cholesky(edges)
    targets = np.vstack([z, missing @ neighbours.columns[edges[0] : edges[-1]].T], dtype="f4")
    solved = checked(scipy.linalg.lapack.spotrs(lower, targets.T, lower=True, overwrite_b=True))
    return lower, solved[:, 0], solved[:, 1:]


def _imputed(
    z: np.ndarray,
    factor: np.ndarray,
    imputation: list[TileShares],
    outliers: np.ndarray,
    memory: TileMemory | None,
) -> Completed:
    observed = ~np.isnan(z)
    columns, new_z = factor.T.copy(), np.where(observed, z, 0.0)
    columns[~observed] = 0
    for tile in imputation:
        new_z[tile.missing] = z[tile.near] @ tile.shares
        work = partial(_imputed_columns, columns, tile)
        columns[tile.missing] = memory.recall(tile.near, tile.missing, work) if memory else work()
    return Completed(new_z, columns.T, observed, outliers, imputation)


def _imputed_columns(columns: np.ndarray, tile: TileShares) -> np.ndarray:
    return (columns.take(tile.near, axis=0).T @ tile.shares).T
