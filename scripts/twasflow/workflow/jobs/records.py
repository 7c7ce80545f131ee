"""What the jobs over packs hand on, one record per block."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from twasflow.harmonise.window import Window
from twasflow.io.store import read_records
from twasflow.ld.factor import Ld
from twasflow.methods.evidence import Evidence, gather
from twasflow.methods.imputation import Completed, complete
from twasflow.methods.twas import Predictions, predict


@dataclass(frozen=True)
class WindowScores:
    """One trait's z-scores on a window's variants, NaN where missing."""

    z: np.ndarray
    # Turns weights on standardised genotypes into weights on the scale of z.
    scale: np.ndarray
    # The trait's own LD; empty where the stored LD serves.
    factor: np.ndarray
    eigenvalues: np.ndarray
    converged: bool

    @staticmethod
    def of(z: np.ndarray, scale: np.ndarray, ld: Ld | None, converged: bool) -> "WindowScores":
        own = ld or Ld(np.zeros(0), np.zeros(0))
        return WindowScores(z, scale, own.factor, own.eigenvalues, converged)


@dataclass(frozen=True)
class TwasBlock:
    block: int
    mhc: bool
    # One entry per model whose home this is.
    models: np.ndarray
    genes: np.ndarray
    tissues: np.ndarray
    accuracy: np.ndarray
    z: np.ndarray
    coverage: np.ndarray
    constant: np.ndarray
    n_imputed: np.ndarray
    # W'R1, the direction of FOCUS's intercept.
    intercept_direction: np.ndarray
    correlation: np.ndarray
    # Rows of the variant table. The lead is -1 where the block has no z-score.
    lead: int
    lead_z: float
    imputed: np.ndarray
    outliers: np.ndarray
    # The window's variants, and their correlation with the lead.
    variants: np.ndarray
    lead_correlation: np.ndarray


@dataclass(frozen=True)
class FocusBlock:
    block: int
    # Empty where the block was not fine-mapped; `null` is then NaN.
    models: np.ndarray
    pip: np.ndarray
    gene_pip: np.ndarray
    in_credible_set: np.ndarray
    fit_p: np.ndarray
    null: float
    null_in_set: bool
    expected_causal: float
    converged: bool

    @staticmethod
    def empty(block: int) -> "FocusBlock":
        rows, none, flags = np.zeros(0, dtype=int), np.zeros(0), np.zeros(0, dtype=bool)
        return FocusBlock(block, rows, none, none, flags, none, np.nan, False, np.nan, True)


@dataclass(frozen=True)
class EffectsBlock:
    """From mFABIO or the joint model. Empty where the block was not fine-mapped."""

    block: int
    models: np.ndarray
    pip: np.ndarray
    gene_pip: np.ndarray
    effect: np.ndarray
    # Effects by models.
    in_set: np.ndarray
    converged: bool
    # Rows of the variant table that lead a signal which no gene explains as well.
    variant_signals: np.ndarray

    @staticmethod
    def empty(block: int) -> "EffectsBlock":
        rows, none, sets = np.zeros(0, dtype=int), np.zeros(0), np.zeros((0, 0), dtype=bool)
        return EffectsBlock(block, rows, none, none, none, sets, True, rows)


@dataclass(frozen=True)
class TraitWindow:
    window: Window
    stored_ld: Ld
    scores: WindowScores

    @property
    def ld(self) -> Ld:
        scores = self.scores
        return Ld(scores.factor, scores.eigenvalues) if scores.factor.size else self.stored_ld

    def predict(self, completed: Completed, chosen: np.ndarray) -> Predictions:
        weights = self.window.weights(chosen) * self.scores.scale[:, None]
        return predict(completed, self.ld.factor, weights, self.window.present[chosen])

    def evidence(self, chosen: np.ndarray, reference_people: int | None = None) -> Evidence:
        """`evidence.models` indexes the models in the mask `chosen`."""
        completed = complete(self.scores.z, self.ld.factor, self.window.tiling)
        predictions = self.predict(completed, chosen)
        return gather(completed, self.ld.eigenvalues, predictions, reference_people)


def read_windows(windows: str, ld: str) -> Iterable[tuple[Window, Ld]]:
    return zip(read_records(windows, Window), read_records(ld, Ld), strict=True)


def read_trait_windows(windows: str, ld: str, scores: str) -> Iterator[TraitWindow]:
    both = zip(read_windows(windows, ld), read_records(scores, WindowScores), strict=True)
    for (window, stored), own in both:
        yield TraitWindow(window, stored, own)
