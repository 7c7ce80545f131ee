"""Move positions from one build to another without a chain, by places that are known on both."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twasflow.data.sites import chromosome_of


def _none() -> np.ndarray:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Guides:
    """Ascending site keys on a file's build, and how far each moves to reach the genotypes'."""

    site: np.ndarray = field(default_factory=_none)
    shift: np.ndarray = field(default_factory=_none)

    def shifts(self, sites: np.ndarray) -> np.ndarray:
        """That of each site's nearest guide, or NaN where its chromosome has none."""
        if not len(self.site):
            return np.full(len(sites), np.nan)
        after = np.searchsorted(self.site, sites)
        left, right = np.maximum(after - 1, 0), np.minimum(after, len(self.site) - 1)
        near = np.where(sites - self.site[left] <= abs(self.site[right] - sites), left, right)
        return np.where(
            chromosome_of(self.site[near]) == chromosome_of(sites), self.shift[near], np.nan
        )


def make_guides(sites: np.ndarray, shifts: np.ndarray, span: int = 5) -> Guides:
    """Each shift becomes the median of `span` neighbours, so that a misplaced one moves nothing."""
    order = np.lexsort((shifts, sites))
    sites, shifts = sites[order], shifts[order].astype(np.int64)
    starts = np.flatnonzero(np.diff(chromosome_of(sites))) + 1
    for part in np.split(shifts, starts):
        if len(part) > span:
            around = sliding_window_view(np.pad(part, span // 2, "reflect"), span)
            part[:] = np.median(around, axis=1)
        elif len(part):
            part[:] = np.sort(part)[len(part) // 2]
    # A stretch that moves as one needs only its ends.
    edge = np.ones(len(sites) + 1, bool)
    edge[1:-1] = (np.diff(shifts) != 0) | (np.diff(chromosome_of(sites)) != 0)
    kept = edge[:-1] | edge[1:]
    return Guides(sites[kept], shifts[kept])
