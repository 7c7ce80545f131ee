"""Tiles that are fixed on the genome, in which z-scores are checked and imputed."""

from dataclasses import dataclass

import numpy as np

from twasflow.constants import CONSTANTS


@dataclass(frozen=True)
class Tiling:
    positions: np.ndarray
    # Ascending tile numbers, with -1 for a variant that only serves as a neighbour.
    tiles: np.ndarray
    # Whether a variant is common enough for its LD to be trusted.
    informative: np.ndarray


@dataclass(frozen=True)
class TileShares:
    """A tile's missing variants as sums of observed ones. `shares` is `near` by `missing`."""

    near: np.ndarray
    missing: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Imputation:
    """One window's, as far as it was worth keeping."""

    tiles: list[TileShares]


def number_tiles(positions: np.ndarray) -> np.ndarray:
    stretches = positions // CONSTANTS.tile_bases
    rank = np.arange(len(positions)) - np.searchsorted(stretches, stretches)
    return np.cumsum(rank % CONSTANTS.tile_variants == 0) - 1
