"""Leave well-tagged variants out of a window that is too dense for its LD to be held."""

import numpy as np

from twasflow.data.window import Window
from twasflow.ld.source import LdSource, Nearby

# Unweighted variants are thinned until a window's LD factor has no more entries than this.
LD_ENTRIES = 4000**2
_LIKELY_EQTL = 0.005


def most_variants(n_weighted: np.ndarray | int, rank_bound: int) -> np.ndarray:
    """Weighted variants never take all the room: the others are what a gene competes against."""
    limit = max(int(LD_ENTRIES**0.5), LD_ENTRIES // rank_bound)
    return np.maximum(limit, n_weighted + limit // 4)


def thinned(window: Window, source: LdSource, rank_bound: int) -> Window:
    must_keep = np.zeros(len(window.variants), dtype=bool)
    must_keep[window.weighted] = must_keep[np.argmax(window.in_block)] = True
    for fit in window.eqtls:
        must_keep[fit.eqtls.variant[fit.eqtls.chance.max(axis=0) >= _LIKELY_EQTL]] = True
    limit = int(most_variants(must_keep.sum(), rank_bound))
    if len(window.variants) <= limit:
        return window
    return window.with_variants(thin(source.nearby(window.variants), must_keep, limit))


def thin(nearby: Nearby, must_keep: np.ndarray, limit: int) -> np.ndarray:
    """A mask of at most `limit` variants, without those that a kept one tags best."""
    reach, count = 100, len(must_keep)
    # tagging[i, j] is variant i's r squared with the variant j + 1 places before it.
    tagging = np.zeros((count, reach), dtype=np.float32)
    for start in range(0, count, 512):
        first = max(0, start - reach)
        squared = nearby(slice(start, start + 512), slice(first, start + 512)) ** 2
        for row in range(max(start, 1), min(start + 512, count)):
            earlier = squared[row - start, max(first, row - reach) - first : row - first]
            tagging[row, : len(earlier)] = earlier[::-1]
    for threshold in (0.995, 0.98, 0.95, 0.9, 0.8, 0.6, 0.4, 0.2, 0.1):
        kept = must_keep.copy()
        for row in np.flatnonzero(~must_keep).tolist():
            before = kept[max(0, row - reach) : row][::-1]
            kept[row] = not (tagging[row, : len(before)][before] > threshold).any()
        if kept.sum() <= limit:
            return kept
    optional = np.flatnonzero(kept & ~must_keep)
    surplus = min(int(kept.sum()) - limit, len(optional))
    kept[optional[np.argsort(-tagging[optional].max(axis=1), kind="stable")[:surplus]]] = False
    return kept
