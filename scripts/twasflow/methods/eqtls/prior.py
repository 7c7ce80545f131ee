"""What eQTLs are like before a gene's data are seen. Numbers in brackets cite docs/model.md."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class EqtlSettings:
    """The hand-set numbers of eQTL fine-mapping. Sizes and distances follow GTEx and YFS blood."""

    # A gene starts with this many effects, each there with probability `presence`. While all of
    # them are sure it gets another, up to `most_effects`.
    n_effects: int = 5
    presence: float = 0.45
    most_effects: int = 12
    sure: float = 0.9
    # Sizes, in standard deviations of expression: the first, last and count of a geometric grid,
    # and the log-normal weights on it.
    size_grid: tuple[float, float, int] = (0.05, 0.62, 6)
    median_size: float = 0.12
    log_size_sd: float = 0.9
    # An effect's standard deviation between tissues, over its size.
    spread: float = 0.33
    # The probability of acting in a tissue: effects are specific, partly shared or nearly
    # everywhere. Each is equally likely at the start, as is each mean distance from the gene.
    activities: tuple[float, ...] = (0.1, 0.6, 0.95)
    reaches: tuple[float, ...] = (3_000, 20_000, 70_000, 220_000)
    # The share of an effect's variance that no typed variant tags, and that adds to the noise.
    untagged: float = 0.003

    # For a panel that gives no sample size or accuracy: about those of a GTEx tissue.
    assumed_n: float = 400
    assumed_r2: float = 0.07
    most_r2: float = 0.6
    # What a trained model gains in chi-square from noise: about that of a lead variant by chance.
    fitted_by_chance: float = 10

    # Noise that tissues share is integrated on nodes this many posterior deviations apart. It is
    # ignored where no tissue's correlations with the others add up to `least_shared_noise`.
    node_spacing: float = 2.5
    least_shared_noise: float = 0.25
    # An effect's places are listed from this probability, or from its square if the effect is sure.
    listed: float = 0.01
    most_places: int = 48
    # An effect is weighed again only if the z-scores that the others leave it moved by this much.
    settled_z: float = 0.03
    # A panel's prior is learned in this many steps, and the starting values count as this many
    # effects and genes.
    learning_steps: int = 12
    pseudo_count: float = 30


@dataclass(frozen=True)
class EqtlPrior(EqtlSettings):
    """With what a panel teaches (1, 2). Empty weights stand for the starting ones."""

    size_weights: tuple[float, ...] = ()
    activity_weights: tuple[float, ...] = ()
    reach_weights: tuple[float, ...] = ()
    # Tissues by tissues: the correlation of their z-scores' noise. Empty if they are independent.
    noise_correlation: list[list[float]] = field(default_factory=list)
    # Training shrinks the weights of a poor model. So where a panel gives no r2, a model whose
    # prediction has the panel's median variance, this one, gets `assumed_r2`, and others in
    # proportion. Zero if unknown.
    median_variance: float = 0.0

    def __post_init__(self) -> None:
        starts = {
            "size_weights": log_normal(self.sizes, self.median_size, self.log_size_sd),
            "activity_weights": np.full(len(self.activities), 1 / len(self.activities)),
            "reach_weights": np.full(len(self.reaches), 1 / len(self.reaches)),
        }
        for name, start in starts.items():
            object.__setattr__(self, name, tuple(getattr(self, name) or start.tolist()))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.geomspace(*self.size_grid)

    @cached_property
    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """`reaches` and their weights, as the functions of eqtls.places take them."""
        return np.array(self.reaches, float), np.array(self.reach_weights, float)

    def of_tissues(self, tissues: np.ndarray) -> "EqtlPrior":
        """For a gene that is measured in these of the panel's tissues."""
        rows = self.noise_correlation
        if not rows or list(tissues) == list(range(len(rows))):
            return self
        return replace(self, noise_correlation=[[rows[s][t] for t in tissues] for s in tissues])

    def place_weights(self, positions: np.ndarray, start: float, stop: float) -> np.ndarray:
        # The Snakefile imports this module, and has no use for numba.
        from twasflow.methods.eqtls.places import place_weights

        return place_weights(positions, float(start), float(stop), *self.distances)


def log_normal(grid: np.ndarray, median: np.ndarray | float, log_sd: float) -> np.ndarray:
    """Weights on a geometric grid, which add up to one along the last axis."""
    weights = np.exp(-((np.log(grid / median) / log_sd) ** 2) / 2)
    return weights / weights.sum(axis=-1, keepdims=True)
