"""What eQTLs are like before a gene's data are seen. A panel's z-scores refine it."""

from dataclasses import dataclass
from functools import cached_property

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

    @cached_property
    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """`reaches` and their weights, as the functions of eqtls.places take them."""
        return np.array(self.reaches, float), np.array(self.reach_weights, float)

    def place_weights(self, positions: np.ndarray, start: float, stop: float) -> np.ndarray:
        # The Snakefile imports this module, and has no use for numba.
        from twasflow.methods.eqtls.places import place_weights

        return place_weights(positions, float(start), float(stop), *self.distances)
