"""Leave well-tagged variants out of a window that is too dense for its LD to be held."""

from dataclasses import dataclass

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.gwas import HIT_Z
from twasflow.data.leads import WindowWithLeads
from twasflow.data.window import Window
from twasflow.ld.mixture import MixtureLd
from twasflow.ld.source import LdSource, Nearby
from twasflow.ld.stored import StoredLd
from twasflow.methods.posterior import credible_set


def most_variants(n_weighted: np.ndarray | int, rank_bound: int) -> np.ndarray:
    """Weighted variants never take all the room: the others are what a gene competes against."""
    limit = max(int(CONSTANTS.ld_entries**0.5), CONSTANTS.ld_entries // rank_bound)
    return np.maximum(limit, n_weighted + limit // 4)


@dataclass(frozen=True)
class Thinning:
    """A mask of the variants that one window keeps, and the counts that its cost follows."""

    kept: np.ndarray
    n_weighted: int
    n_models: int


def choose_variants(
    window: Window, source: LdSource | StoredLd | MixtureLd, rank_bound: int
) -> Thinning:
    kept = np.ones(len(window.variants), dtype=bool)
    n_weighted = len(np.unique(window.weighted))
    if len(kept) > most_variants(n_weighted, rank_bound):
        must_keep = ~kept
        must_keep[window.weighted] = must_keep[np.argmax(window.in_block)] = True
        for fit in window.eqtls:
            must_keep[_in_credible_sets(fit.eqtls)] = True
        limit = int(most_variants(must_keep.sum(), rank_bound))
        kept = thin(source.nearby(window.variants), must_keep, limit)
    return Thinning(kept, n_weighted, len(window.models))


def _in_credible_sets(eqtls: GeneEqtls) -> np.ndarray:
    """The 95% sets of the effects that are more likely than not to act in some tissue."""
    found = [eqtls.variant[:0]]
    for effect in np.unique(eqtls.effect):
        own = np.flatnonzero(eqtls.effect == effect)
        for probability in eqtls.probability[:, own]:
            if probability.sum() > 0.5:
                found.append(eqtls.variant[own[credible_set(probability / probability.sum())]])
    return np.concatenate(found)


def trait_window(window: Window, thinning: Thinning, all_z: np.ndarray) -> Window:
    """The thinned window, but with the trait's lead variants. `all_z` is by variant row."""
    if thinning.kept.all():
        return window
    strength = np.nan_to_num(np.abs(all_z[window.variants]))
    hits = np.flatnonzero(strength > HIT_Z)
    hits = hits[np.argsort(-strength[hits], kind="stable")]
    _, firsts = np.unique(window.positions[hits] // CONSTANTS.tile_bases, return_index=True)
    kept = thinning.kept.copy()
    kept[hits[firsts]] = kept[hits[: CONSTANTS.most_leads]] = True
    added = window.variants[kept & ~thinning.kept]
    return WindowWithLeads(**vars(window.with_variants(kept)), added=added)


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
