"""Importance sampling, without replacement, of the causal sets of one size.

A proposal is built on an anchor set. It has one slot per member, which draws a model about as
the posterior would with the other members held still. Every set's probability of having been drawn
is known, so dividing its weight by that (Horvitz and Thompson) weighs separate modes against each
other with no chain having to move between them, and counts heavy sets exactly.
"""

import numpy as np

from twasflow.methods.focus.kernel import CHUNK, Kernel
from twasflow.methods.focus.modes import Found, first_of_each, leave_one_out, set_keys
from twasflow.methods.focus.tally import relative_weights

# A slot mixes the conditional posterior with a flatter copy, since the other slots move too.
FLAT_SHARE = 0.15
FLAT_POWER = 0.35
# Else any poor neighbour of a mode would be credited with the whole mode.
LEAST_OWN_CHANCE = 0.02


class DrawnSets:
    """The distinct sets seen so far, with the number of draws that each could expect."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.sets = np.empty((kernel.size, 0), dtype=np.intp)
        self.log_weights = np.empty(0)
        self.expected = np.empty(0)
        self.proposals = np.empty((0, kernel.size, kernel.n_models))
        self.draws = np.empty(0)

    def include(self, found: Found) -> None:
        """Count these sets exactly, whatever is drawn."""
        others = ~np.isin(set_keys(self.sets), set_keys(found.sets), assume_unique=True)
        self.sets = np.hstack([found.sets, self.sets[:, others]])
        self.log_weights = np.concatenate([found.log_weights, self.log_weights[others]])
        certain = np.full(len(found.log_weights), np.inf)
        self.expected = np.concatenate([certain, self.expected[others]])

    def probability(self) -> np.ndarray:
        return -np.expm1(-self.expected)

    def log_estimates(self) -> np.ndarray:
        """Each set's log weight together with that of the unseen sets it stands for."""
        return self.log_weights - np.log(self.probability())

    def cover(
        self, modes: np.ndarray, n_anchors: int, n_draws: int, rng: np.random.Generator
    ) -> None:
        """Draw around those of `modes` that have most weight beyond the proposals so far."""
        log_weights = self.kernel.log_weights(modes)
        expected = expected_draws(modes, self.proposals, self.draws)
        per_draw = log_weights - np.log(np.maximum(expected, 1e-9))
        neglected = np.argsort(-per_draw, kind="stable")[: 8 * n_anchors]
        slots = self._slots(modes[:, neglected])
        # Were the slots independent, a mode's mass would be its weight over its own probability.
        own = np.take_along_axis(slots, modes.T[neglected, :, None], axis=2)[:, :, 0]
        log_mass = log_weights[neglected] - np.log(np.maximum(own, LEAST_OWN_CHANCE)).sum(axis=1)
        log_mass = np.minimum(log_mass, per_draw[neglected])
        best = np.argsort(-log_mass, kind="stable")[:n_anchors]
        mass = relative_weights(log_mass[best], log_mass.max())
        self._draw(slots[best], np.sqrt(mass), n_draws, rng)

    def extend(self, n_anchors: int, n_draws: int, rng: np.random.Generator) -> None:
        """Draw around the sets that make the estimate uncertain."""
        log_estimates = self.log_estimates()
        doubt = 2 * log_estimates - np.minimum(self.expected, 50)
        variance = relative_weights(doubt, doubt.max())
        mass = np.sqrt(variance)
        need = variance / variance.sum() + mass / mass.sum()
        picked, times = np.unique(_systematic(need, n_anchors, rng), return_counts=True)
        self._draw(self._slots(self.sets[:, picked]), times, n_draws, rng)

    def _slots(self, anchors: np.ndarray) -> np.ndarray:
        """Chances (anchors x slots x models)."""
        size, count = anchors.shape
        log_weights = self.kernel.with_one_more(leave_one_out(anchors))
        log_weights = log_weights.reshape(count, size, -1)
        log_weights = log_weights - log_weights.max(axis=2, keepdims=True)
        sharp = relative_weights(log_weights, 0.0)
        flat = relative_weights(FLAT_POWER * log_weights, 0.0)
        sharp *= (1 - FLAT_SHARE) / sharp.sum(axis=2, keepdims=True)
        flat *= FLAT_SHARE / flat.sum(axis=2, keepdims=True)
        return sharp + flat + 1e-20  # keeps products clear of slow, subnormal numbers

    def _draw(
        self, proposals: np.ndarray, shares: np.ndarray, n_draws: int, rng: np.random.Generator
    ) -> None:
        draws = np.round(n_draws * shares / shares.sum()).astype(int)
        proposals, draws = proposals[draws > 0], draws[draws > 0]
        drawn = np.hstack(
            [
                np.array([rng.permutation(_systematic(slot, count, rng)) for slot in slots])
                for slots, count in zip(proposals, draws, strict=True)
            ]
        )
        drawn.sort(axis=0)
        drawn = drawn[:, (np.diff(drawn, axis=0) > 0).all(axis=0)]
        drawn = drawn[:, first_of_each(drawn)]
        drawn = drawn[:, ~np.isin(set_keys(drawn), set_keys(self.sets), assume_unique=True)]
        log_weights = self.kernel.log_weights(drawn)
        # Sets this light, whatever their probability, are not worth the cost of finding it.
        matter = log_weights > self.log_weights.max() - 40
        drawn, log_weights = drawn[:, matter], log_weights[matter]

        uncertain = self.expected < 20
        self.expected[uncertain] += expected_draws(self.sets[:, uncertain], proposals, draws)
        self.proposals = np.concatenate([self.proposals, proposals])
        self.draws = np.concatenate([self.draws, draws])
        expected = expected_draws(drawn, self.proposals, self.draws)
        self.sets = np.hstack([self.sets, drawn])
        self.log_weights = np.concatenate([self.log_weights, log_weights])
        self.expected = np.concatenate([self.expected, np.maximum(expected, 1e-12)])


def expected_draws(sets: np.ndarray, proposals: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """How often each set is expected among `draws` from each proposal.

    Members can fill the slots in any order, so a set's probability is a permanent, which Glynn's
    formula turns into a signed sum of products of one number per member.
    """
    size, count = sets.shape
    signs = 1.0 - 2 * (np.arange(2 ** (size - 1))[:, None] >> np.arange(size) & 1)
    table = np.ascontiguousarray((signs @ proposals).reshape(-1, proposals.shape[2]).T)
    coefficients = np.outer(draws, signs.prod(axis=1) / len(signs)).ravel()
    result = np.empty(count)
    step = CHUNK // (table.shape[1] + 1) + 1
    for start in range(0, count, step):
        members = sets[:, start : start + step]
        product = table.take(members[0], 0)
        for member in members[1:]:
            product *= table.take(member, 0)
        result[start : start + step] = product @ coefficients
    return result


def _systematic(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices in proportion to the weights, evenly spaced from one random start."""
    edges = weights.cumsum()
    return np.searchsorted(edges, (rng.random() + np.arange(count)) * (edges[-1] / count))
