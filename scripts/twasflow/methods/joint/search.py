"""Find a set of effects, each the likeliest given the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from twasflow.methods.joint.competition import Competition
from twasflow.methods.joint.rivals import Choice, Rivals
from twasflow.methods.joint.slots import Slot

MAX_EFFECTS = 30
_MAX_SWEEPS = 30
_NOISE_TOLERANCE = 0.03


@dataclass(frozen=True)
class Fit:
    chosen: list[Choice]
    # For each choice its alternatives, and then those for one more effect.
    effects: list[Slot]
    spare: Slot
    converged: bool

    @property
    def slots(self) -> list[Slot]:
        return [*self.effects, self.spare]

    @property
    def log_weight(self) -> float:
        """Of all the sets near the chosen one.

        Effects change their candidates independently. But only one is left out at a time, as
        either of two may be needless only because the other is there.
        """
        own = self.spare.log_weight_without
        filled = np.array([slot.probability.sum() for slot in self.effects]) + 1e-12
        changes = sum(slot.log_weight - own for slot in self.effects) + np.log(filled).sum()
        return float(self.spare.log_weight + changes + np.log1p((1 / filled - 1).sum()))


class Search:
    def __init__(self, rivals: Rivals, prior: Competition, genes: np.ndarray, noise: float) -> None:
        self._rivals, self._genes, self.noise = rivals, genes, noise
        weigh = lru_cache(4 * MAX_EFFECTS)(rivals.weigh)

        # No method, as that would keep a finished window's arrays alive in a cycle.
        @lru_cache(2 * MAX_EFFECTS)
        def slots(others: tuple[Choice, ...], noise: float, barred: int) -> Slot:
            return Slot(others, weigh(others, noise), prior, rivals.parts, genes, barred)

        self._slots = slots

    def slot(self, others: Sequence[Choice], barred: int = -1) -> Slot:
        return self._slots(tuple(sorted(others)), self.noise, barred)

    def holds(self, choice: Choice, gene: int | None) -> bool:
        return choice.candidate < len(self._genes) and self._genes[choice.candidate] == gene

    def unrelated(
        self, chosen: Sequence[Choice], targets: Sequence[Choice], limit: float
    ) -> list[Choice]:
        """Those whose signal, fitted alone, correlates less than `limit` with every target's."""
        fitted = {choice: self._rivals.fitted([choice], self.noise) for choice in chosen}
        units = {choice: each / (np.linalg.norm(each) + 1e-30) for choice, each in fitted.items()}
        return [c for c in chosen if all(abs(units[c] @ units[t]) < limit for t in targets)]

    def first_fit(self, noise_given_fitted: Callable[[np.ndarray, bool], float]) -> Fit:
        """Add effects one by one. The noise follows their strength, and then stays."""
        chosen: list[Choice] = []
        while len(chosen) < MAX_EFFECTS and (slot := self.slot(chosen)).is_present:
            chosen.append(slot.choose())
            noise = noise_given_fitted(self._rivals.fitted(chosen, self.noise), len(chosen) == 1)
            if noise / self.noise > 1 + _NOISE_TOLERANCE:
                self.noise = noise
        return self.fit(chosen)

    def fit(self, start: Sequence[Choice], barred: int = -1, kept: int | None = None) -> Fit:
        """The gene `barred` is ruled out, and the gene `kept` stays."""
        chosen, seen, converged = list(start), set(), False
        for _ in range(_MAX_SWEEPS):
            state = tuple(sorted(chosen))
            # Two sets can lead to each other. Each is then among the other's alternatives.
            if state in seen:
                converged = True
                break
            seen.add(state)
            for index in reversed(range(len(chosen))):
                slot = self.slot(chosen[:index] + chosen[index + 1 :], barred)
                if self.holds(chosen[index], kept):
                    chosen[index] = slot.choose(chosen[index], kept)
                elif slot.is_present:
                    chosen[index] = slot.choose(chosen[index])
                else:
                    del chosen[index]
            while len(chosen) < MAX_EFFECTS and (slot := self.slot(chosen, barred)).is_present:
                chosen.append(slot.choose())
        effects = [self.slot(chosen[:i] + chosen[i + 1 :], barred) for i in range(len(chosen))]
        spare = self.slot(chosen, barred)
        return Fit(chosen, effects, spare, converged and not spare.is_present)
