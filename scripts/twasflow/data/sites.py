"""The one coordinate that runs over the whole genome: a site.

Position 123 of chromosome 22 is the site 220_000_000_123. Sites sort as the genome does.
"""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from twasflow.data.chromosomes import CHROMOSOMES

if TYPE_CHECKING:
    import pandas as pd

# Past any position that a file may hold, and a whole number of tiles.
CHROMOSOME_BASES = 10**10
FIRST_SITES = {name: number * CHROMOSOME_BASES for number, name in enumerate(CHROMOSOMES, 1)}
Sites = TypeVar("Sites", int, np.ndarray)


def site_keys(chrom: np.ndarray, pos: np.ndarray) -> np.ndarray:
    """From chromosomes' numbers. 0 where either is unknown."""
    return (chrom.astype(np.int64) * CHROMOSOME_BASES + pos) * ((chrom > 0) & (pos > 0))


def sites_of(chrom: "pd.Series", pos: "pd.Series") -> np.ndarray:
    """From a table's columns, with chromosomes by name. NaN where either is unknown."""
    codes, names = chrom.factorize(use_na_sentinel=False)
    return np.array([FIRST_SITES.get(name, np.nan) for name in names])[codes] + pos.to_numpy(
        float, na_value=np.nan
    )


def chromosome_of(sites: Sites) -> Sites:
    return sites // CHROMOSOME_BASES


def position_of(sites: Sites) -> Sites:
    return sites % CHROMOSOME_BASES
