"""Find the heavy causal sets of one size, and at least one set of every distinct explanation."""

from dataclasses import dataclass

import numpy as np

from twasflow.methods.focus.kernel import CHUNK, Kernel

ALIKE = 0.8
MOST_CLIMBS = 20
# Per unit of effort: the sets in the beam, and the least stems and sets in a round of pair moves.
BEAM = 24
PAIR_STEMS = 2
PAIR_WORK = 100_000
MOST_PAIR_WORK = 25_000_000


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
    """The first set without each of its members in turn, then the second, and so on."""
    shorter = np.stack([np.delete(sets, member, axis=0) for member in range(len(sets))], axis=2)
    return shorter.reshape(len(sets) - 1, sets.size)


class ModeFinder:
    """A beam search with swaps of one member and of two, which can be resumed with more effort."""

    def __init__(self, kernel: Kernel, groups: np.ndarray) -> None:
        self.kernel = kernel
        self.groups = groups
        self.by_group = np.argsort(groups, kind="stable")
        self.group_starts = np.unique(groups[self.by_group], return_index=True)[1]
        self.found = Found(np.empty((kernel.size, 0), dtype=np.intp), np.empty(0))
        self.tried = np.empty(0, dtype=np.uint64)
        self.width = BEAM

    def search(self, effort: int, beams: dict[int, np.ndarray]) -> None:
        """Go on from what is found so far, and from the beams of neighbouring sizes."""
        size = self.kernel.size
        self.width = BEAM * effort
        pairs = self.kernel.n_models**2
        n_stems = min(effort * max(PAIR_STEMS, PAIR_WORK // pairs), MOST_PAIR_WORK // pairs + 1)
        if size + 1 in beams:
            shrunk = leave_one_out(beams[size + 1])
            self._keep(shrunk, self.kernel.log_weights(shrunk))
        # Two models that mask each other gain nothing one at a time, so pairs are added whole.
        self._add_pairs(beams[size - 2], n_stems // 2 + 1)
        if size > 2:
            self._add_singles(self._untried(beams[size - 1]))
            self._climb()
            self._add_pairs(leave_one_out(leave_one_out(self.beam())), n_stems)
            self._climb()

    def beam(self) -> np.ndarray:
        return self.found.sets[:, self._best(self.width)]

    def _best(self, count: int) -> np.ndarray:
        """The best sets, and the best of unlike ones: else one gene's tissues would be all."""
        unlike = first_of_each(self.groups[self.found.sets])[:count]
        return np.union1d(unlike, np.arange(min(count // 2, len(self.found.log_weights))))

    def _keep(self, sets: np.ndarray, log_weights: np.ndarray) -> None:
        sets = np.hstack([self.found.sets, np.sort(sets, axis=0)])
        log_weights = np.concatenate([self.found.log_weights, log_weights])
        order = np.argsort(-log_weights, kind="stable")[: np.isfinite(log_weights).sum()]
        order = order[first_of_each(sets[:, order])]
        self.found = Found(sets[:, order], log_weights[order])
        best = self._best(16 * self.width)
        self.found = Found(self.found.sets[:, best], self.found.log_weights[best])

    def _untried(self, stems: np.ndarray, most: int | None = None) -> np.ndarray:
        """The first stems not yet used, unlike ones before others. They now count as used."""
        stems = stems[:, first_of_each(stems)]
        stems = stems[:, ~np.isin(set_keys(stems), self.tried, assume_unique=True)]
        repeats = np.ones(stems.shape[1], dtype=bool)
        repeats[first_of_each(self.groups[stems])] = False
        stems = stems[:, np.argsort(repeats, kind="stable")[:most]]
        self.tried = np.concatenate([self.tried, set_keys(stems)])
        return stems

    def _climb(self) -> None:
        for _ in range(MOST_CLIMBS):
            stems = self._untried(leave_one_out(self.beam()))
            if not stems.size:
                break
            self._add_singles(stems)

    def _add_singles(self, stems: np.ndarray) -> None:
        """Keep the best sets with one more model, and the best with one of each group."""
        n_models = self.kernel.n_models
        group_sizes = np.diff(self.group_starts, append=n_models)
        step = 64 * CHUNK // n_models
        for start in range(0, stems.shape[1], step):
            log_weights = self.kernel.with_one_more(stems[:, start : start + step])
            log_weights = log_weights.take(self.by_group, axis=1)
            best = np.maximum.reduceat(log_weights, self.group_starts, axis=1)
            leading = np.flatnonzero(log_weights == np.repeat(best, group_sizes, axis=1))
            flat = log_weights.ravel()
            chosen = np.concatenate(
                [_largest(flat, 8 * self.width), leading[_largest(flat[leading], 32 * self.width)]]
            )
            stem, model = np.divmod(chosen, n_models)
            self._keep(np.vstack([stems[:, start + stem], self.by_group[model]]), flat[chosen])

    def _add_pairs(self, stems: np.ndarray, most: int) -> None:
        """Keep each stem with each model and the second model that suits them best."""
        sets = []
        for stem in self._untried(stems, most).T:
            others = np.delete(np.arange(self.kernel.n_models), stem)
            longer = np.vstack([np.repeat(stem[:, None], len(others), axis=1), others])
            sets.append(np.vstack([longer, self.kernel.with_one_more(longer).argmax(axis=1)]))
        if sets:
            joined = np.hstack(sets)
            self._keep(joined, self.kernel.log_weights(joined))


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(-values, min(count, len(values)) - 1)[:count]
