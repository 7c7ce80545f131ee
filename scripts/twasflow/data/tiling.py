"""Tiles that are fixed on the genome, in which z-scores are checked and imputed."""

from dataclasses import dataclass

import numpy as np

# A tile is a stretch of the genome, cut further where it holds many variants. Its neighbours are
# the observed variants within a flank of that stretch, up to a count on each side.
TILE_BASES = 250_000
TILE_VARIANTS = 256
FLANK_BASES = 250_000
FLANK_VARIANTS = 128


@dataclass(frozen=True)
class Tiling:
    positions: np.ndarray
    # Ascending tile numbers, with -1 for a variant that only serves as a neighbour.
    tiles: np.ndarray
    # Whether a variant is common enough for its LD to be trusted.
    informative: np.ndarray


def number_tiles(positions: np.ndarray) -> np.ndarray:
    stretches = positions // TILE_BASES
    rank = np.arange(len(positions)) - np.searchsorted(stretches, stretches)
    return np.cumsum(rank % TILE_VARIANTS == 0) - 1
