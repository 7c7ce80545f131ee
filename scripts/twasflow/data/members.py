"""The references of a mixture, on the variants that any of them has."""

from dataclasses import dataclass

import numpy as np

_USUAL_VARIANCE = 0.35


@dataclass(frozen=True)
class Members:
    """Arrays are references by the mixture's variants."""

    names: list[str]
    # The variant's row in the reference, or -1; and 1 where that counts the same allele, else -1.
    rows: np.ndarray
    signs: np.ndarray
    # Of the mixture's effect allele. A variant that a reference lacks is taken not to vary there.
    frequencies: np.ndarray
    variances: np.ndarray

    @staticmethod
    def of_one(sd: np.ndarray) -> "Members":
        """One reference, on its own variants. Where a spread is unknown, a usual one stands in."""
        rows, variances = np.arange(len(sd))[None], np.nan_to_num(sd**2, nan=_USUAL_VARIANCE)[None]
        return Members([""], rows, np.ones_like(rows), np.full(rows.shape, np.nan), variances)

    def on(self, kept: np.ndarray) -> "Members":
        arrays = self.rows, self.signs, self.frequencies, self.variances
        return Members(self.names, *(each[:, kept] for each in arrays))

    def gather(self, number: int, values: np.ndarray) -> np.ndarray:
        """Values by one reference's rows, on the mixture's. NaN where it lacks the variant."""
        return np.where(self.rows[number] >= 0, values[self.rows[number]], np.nan)


@dataclass(frozen=True)
class PanelRows:
    """By the rows of a panel's own reference: the trait's row or -1, and the allele's sign."""

    panel: str
    rows: np.ndarray
    signs: np.ndarray

    def move(self, rows: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some variants' z-scores, by the trait's ascending rows."""
        moved = self.rows[rows]
        kept = np.argsort(moved)[np.count_nonzero(moved < 0) :]
        return moved[kept], (z * self.signs[rows])[kept]
