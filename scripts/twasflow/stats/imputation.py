"""Complete a window's z-scores: find those that contradict the LD, and impute what is missing.

Work is done in tiles that are fixed on the genome, so that a variant's treatment does not
depend on the window or the panels around it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

RIDGE = 0.1
# A tile is a stretch of the genome, cut further where it holds many variants. Its neighbours are
# the observed variants within a flank of that stretch, up to a count on each side.
TILE_BASES = 250_000
_TILE_VARIANTS = 256
FLANK_BASES = 250_000
_FLANK_VARIANTS = 128
# An outlier misses its prediction by this many standard deviations beyond any real effect.
_OUTLIER_SIGMAS = 5.0
_RESIDUAL_FLOOR = 0.05
# Two variants whose misfits differ by less than this share cannot be told apart.
_TIE = 0.1


@dataclass(frozen=True)
class Tiling:
    positions: np.ndarray
    # Ascending tile numbers, with -1 for a variant that only serves as a neighbour.
    tiles: np.ndarray
    # Whether a variant is common enough for its LD to be trusted.
    informative: np.ndarray


@dataclass(frozen=True)
class Completed:
    """A missing variant is replaced, in z and in the LD factor, by the same sum of observed ones.

    So z ~ N(0, F'F) holds exactly under the null, however well the imputation does.
    """

    z: np.ndarray
    factor: np.ndarray
    observed: np.ndarray
    outliers: np.ndarray


def number_tiles(positions: np.ndarray) -> np.ndarray:
    stretches = positions // TILE_BASES
    rank = np.arange(len(positions)) - np.searchsorted(stretches, stretches)
    return np.cumsum(rank % _TILE_VARIANTS == 0) - 1


def complete(
    z: np.ndarray, factor: np.ndarray, tiling: Tiling, check_with_people: int | None = None
) -> Completed:
    """Impute z's NaNs. Given the size of the LD reference, first drop outliers as well."""
    observed = ~np.isnan(z)
    outliers = np.zeros(len(z), dtype=bool)
    if observed.all() and check_with_people is None:
        return Completed(z, factor, observed, outliers)
    columns = np.ascontiguousarray(factor.T)
    new_z = np.where(observed, z, 0.0)
    new_columns = columns * observed[:, None]
    usable = np.flatnonzero(observed & tiling.informative)
    for tile in np.unique(tiling.tiles[tiling.tiles >= 0]):
        core = np.flatnonzero(tiling.tiles == tile)
        missing = core[~observed[core]]
        if check_with_people is None and not len(missing):
            continue
        near = _neighbours(core, usable, tiling.positions)
        if not len(near):
            continue
        near_columns = columns[near]
        ridged = (near_columns @ near_columns.T).astype(np.float64)
        ridged[np.diag_indices(len(near))] += RIDGE
        lower, _ = lapack.dpotrf(ridged.T, lower=True, overwrite_a=True)
        if len(missing):
            shares, _ = lapack.dpotrs(lower, near_columns @ columns[missing].T, lower=True)
            new_z[missing] = z[near] @ shares
            new_columns[missing] = shares.T.astype(columns.dtype) @ near_columns
        if check_with_people is not None:
            found = near[_contradictions(z[near], lower, check_with_people)]
            # A variant with a tile of its own is judged there, with neighbours on both sides.
            outliers[found[np.isin(tiling.tiles[found], (tile, -1))]] = True
    if outliers.any():
        again = complete(np.where(outliers, np.nan, z), factor, tiling)
        return Completed(again.z, again.factor, again.observed, outliers)
    return Completed(new_z, new_columns.T, observed, outliers)


def _neighbours(core: np.ndarray, usable: np.ndarray, positions: np.ndarray) -> np.ndarray:
    first, last = np.searchsorted(usable, [core[0], core[-1] + 1])
    near = usable[max(0, first - _FLANK_VARIANTS) : last + _FLANK_VARIANTS]
    offsets = positions[near] - positions[core[0]] // TILE_BASES * TILE_BASES
    return near[(offsets >= -FLANK_BASES) & (offsets < TILE_BASES + FLANK_BASES)]


def _contradictions(z: np.ndarray, lower: np.ndarray, n_people: int) -> np.ndarray:
    """Remove the worst misfit, again and again, until the rest agree with each other."""
    inverse, _ = lapack.dtrtri(lower, lower=True)
    diagonal = np.einsum("ij,ij->j", inverse, inverse)
    scores = inverse.T @ (inverse @ z)
    removed = np.zeros(len(z), dtype=bool)
    downdates: list[np.ndarray] = []
    while True:
        left = np.flatnonzero(~removed)
        residual = scores[left] / diagonal[left]
        unexplained = np.maximum(1 / diagonal[left] - RIDGE, 0)
        predicted = z[left] - residual
        # A variant with a real effect b misses its prediction by b times the unexplained share.
        allowed = unexplained * np.maximum(np.abs(z[left]), np.abs(predicted))
        noise = 1 + np.minimum(z[left] ** 2, predicted**2) / n_people
        spread = np.sqrt((unexplained + _RESIDUAL_FLOOR) * noise)
        suspect = np.abs(residual) - allowed > _OUTLIER_SIGMAS * spread
        if not suspect.any():
            return removed
        misfit = np.where(suspect, residual**2 * diagonal[left], 0)
        worst = left[misfit >= (1 - _TIE) * misfit.max()]
        for index in worst:
            column = inverse.T @ inverse[:, index] - sum(d * d[index] for d in downdates)
            downdate = column / np.sqrt(column[index])
            scores -= column * (scores[index] / column[index])
            diagonal -= downdate**2
            downdates.append(downdate)
        removed[worst] = True
