"""Find the heavy causal sets of one size, and at least one set of every distinct explanation."""

from dataclasses import dataclass

import numpy as np

from twasflow.stats.focus.kernel import Kernel

BEAM = 48
ALIKE = 0.8
PAIR_MOVE_STARTS = 2
MOST_CLIMBS = 20


@dataclass(frozen=True)
class Found:
    """Distinct sets (ascending columns), heaviest first."""

    sets: np.ndarray
    log_weights: np.ndarray


def alike_groups(correlation: np.ndarray) -> np.ndarray:
    """Labels each model with the first group leader that it is highly correlated with."""
    groups = np.full(len(correlation), -1)
    for leader, row in enumerate(correlation):
        if groups[leader] < 0:
            groups[(groups < 0) & (np.abs(row) > ALIKE)] = leader
    return groups


def set_keys(sets: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each column that ignores the order of its members."""
    mixed = (sets.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(multiplier)
    return (mixed ^ (mixed >> np.uint64(32))).sum(axis=0)


def first_of_each(sets: np.ndarray) -> np.ndarray:
    """The positions, ascending, of the first copy of each distinct column."""
    return np.sort(np.unique(set_keys(sets), return_index=True)[1])


def leave_one_out(sets: np.ndarray) -> np.ndarray:
    """All sets without their first member, then all without their second, and so on."""
    return np.hstack([np.delete(sets, member, axis=0) for member in range(len(sets))])


class ModeFinder:
    """A beam search over growing sizes, with swaps of one member and of two at each size."""

    def __init__(self, correlation: np.ndarray) -> None:
        self.groups = alike_groups(correlation)
        self.by_group = np.argsort(self.groups, kind="stable")
        self.group_starts = np.unique(self.groups[self.by_group], return_index=True)[1]
        self.beams = [np.empty((0, 1), dtype=np.intp), np.arange(len(correlation))[None]]

    def find(self, kernel: Kernel) -> Found:
        """Call with sizes 2, 3, 4 and so on: each starts from the best sets of those before."""
        # Two models that mask each other gain nothing one at a time, so pairs are added whole.
        found = self._with_pairs(kernel, self.beams[-2][:, :PAIR_MOVE_STARTS])
        if kernel.size > 2:
            found = self._climb(kernel, _merge(found, self._with_singles(kernel, self.beams[-1])))
        if kernel.size > 3:
            stems = leave_one_out(leave_one_out(found.sets[:, :1]))
            swapped = self._with_pairs(kernel, stems[:, first_of_each(stems)])
            found = self._climb(kernel, _merge(found, swapped))
        self.beams.append(self.beam(found))
        return found

    def beam(self, found: Found) -> np.ndarray:
        """The best sets, and the best of unlike ones: else one gene's tissues would fill it."""
        unlike = first_of_each(self.groups[found.sets])[:BEAM]
        return found.sets[:, np.union1d(unlike, np.arange(min(BEAM // 2, found.sets.shape[1])))]

    def _climb(self, kernel: Kernel, found: Found) -> Found:
        tried = np.empty(0, dtype=np.uint64)
        for _ in range(MOST_CLIMBS):
            stems = leave_one_out(self.beam(found))
            stems = stems[:, first_of_each(stems)]
            stems = stems[:, ~np.isin(set_keys(stems), tried)]
            if not stems.size:
                break
            tried = np.concatenate([tried, set_keys(stems)])
            found = _merge(found, self._with_singles(kernel, stems))
        return found

    def _with_singles(self, kernel: Kernel, stems: np.ndarray) -> Found:
        log_weights = kernel.with_one_more(stems)[:, self.by_group]
        best = np.maximum.reduceat(log_weights, self.group_starts, axis=1)
        sizes = np.diff(self.group_starts, append=kernel.n_models)
        best_of_group = np.flatnonzero(log_weights == np.repeat(best, sizes, axis=1))
        flat = log_weights.ravel()
        chosen = np.concatenate(
            [_largest(flat, 4 * BEAM), best_of_group[_largest(flat[best_of_group], 16 * BEAM)]]
        )
        stem, model = np.divmod(chosen, kernel.n_models)
        return _ranked(np.vstack([stems[:, stem], self.by_group[model]]), flat[chosen])

    def _with_pairs(self, kernel: Kernel, stems: np.ndarray) -> Found:
        """For each stem and model, the best second model."""
        sets = []
        models = np.arange(kernel.n_models)
        for stem in stems.T:
            others = np.setdiff1d(models, stem)
            longer = np.vstack([np.repeat(stem[:, None], len(others), axis=1), others])
            sets.append(np.vstack([longer, kernel.with_one_more(longer).argmax(axis=1)]))
        joined = np.hstack(sets)
        return _ranked(joined, kernel.log_weights(joined))


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(-values, min(count, len(values)) - 1)[:count]


def _ranked(sets: np.ndarray, log_weights: np.ndarray) -> Found:
    order = np.argsort(-log_weights, kind="stable")
    order = order[np.isfinite(log_weights[order])]
    order = order[first_of_each(sets[:, order])]
    return Found(np.sort(sets[:, order], axis=0), log_weights[order])


def _merge(one: Found, other: Found) -> Found:
    return _ranked(
        np.hstack([one.sets, other.sets]), np.concatenate([one.log_weights, other.log_weights])
    )
