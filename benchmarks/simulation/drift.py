"""Populations that differ from the one whose LD is known."""

import numpy as np

from twasflow.simulate.mosaic import Population


def drift(
    population: Population, concentration: float, shortening: float, rng: np.random.Generator
) -> Population:
    """A related population: uneven shares of the same founders, in shorter segments.

    The founders' effective number falls to concentration / (1 + concentration) of their count.
    """
    count = len(population.shares)
    shares = rng.dirichlet(np.full(count, concentration))
    added = (shortening - 1) * population.switch_rate.mean()
    return Population(population.founders, shares, population.switch_rate + added)
