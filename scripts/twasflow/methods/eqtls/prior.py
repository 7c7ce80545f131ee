"""What eQTLs are like before a gene's data are seen. A panel's z-scores refine it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class EqtlPrior:
    """An effect has a size m of either sign. Where it acts, it is N(m, (spread m)^2 + floor)."""

    n_effects: int = 5
    presence: float = 0.45
    # In standard deviations of expression. Sizes and distances follow GTEx pancreas and YFS blood.
    sizes: tuple[float, ...] = (0.05, 0.09, 0.15, 0.25, 0.4, 0.62)
    size_weights: tuple[float, ...] = (0.16, 0.24, 0.25, 0.19, 0.11, 0.05)
    spread: float = 0.33
    floor: float = 0.0
    # The chance of acting in a tissue: effects are specific, partly shared or nearly everywhere.
    activities: tuple[float, ...] = (0.1, 0.6, 0.95)
    activity_weights: tuple[float, ...] = (0.2, 0.4, 0.4)
    # Distances from the gene's start are a mixture of exponentials with these means, in bases.
    reaches: tuple[float, ...] = (3_000, 20_000, 70_000, 220_000)
    reach_weights: tuple[float, ...] = (0.27, 0.33, 0.24, 0.16)
    # Stands in for a sample size that the panel does not give: about that of a GTEx tissue.
    assumed_n: float = 400
    assumed_r2: float = 0.07
    # Training shrinks the weights of a poor model. So where a panel gives no r2, a model whose
    # prediction has the panel's median variance, this one, gets `assumed_r2`, and others in
    # proportion. Zero if unknown.
    median_variance: float = 0.0
    # What a trained model gains in chi-square from noise: about that of a lead variant by chance.
    fitted_by_chance: float = 10
    # The share of an effect's variance that no typed variant tags, and that adds to the noise.
    untagged: float = 0.003

    def place_weights(self, positions: np.ndarray, start: float, stop: float) -> np.ndarray:
        """Each variant's share of a gene's eQTLs. Give a known transcription start as both ends."""
        if np.isnan(start) or not len(positions):
            return np.full(len(positions), 1 / max(len(positions), 1))
        density = self.densities(positions, start, stop).sum(axis=0)
        return density / density.sum()

    def densities(self, positions: np.ndarray, start: float, stop: float) -> np.ndarray:
        """eQTLs per base, by reach. Without the strand, either end may be the start."""
        ends, reaches = {start, stop}, np.array(self.reaches)[:, None]
        steps = (np.abs(positions - end) / reaches for end in ends)
        # The cap keeps a variant on another chromosome possible.
        falls = sum(np.exp(-np.minimum(step, 50, dtype=np.float32)) for step in steps)
        return np.array(self.reach_weights)[:, None] / (2 * len(ends) * reaches) * falls
