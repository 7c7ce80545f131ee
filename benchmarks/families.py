"""A cohort with known relatives and ancestries, on unlinked variants."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.phenotype import Pairs

# Twins, siblings, half-siblings and cousins.
KINSHIPS = (0.5, 0.25, 0.125, 0.0625)


@dataclass(frozen=True)
class Cohort:
    # Variants by people.
    calls: np.ndarray
    pairs: Pairs
    ancestry: np.ndarray
    families: np.ndarray


def family_cohort(
    n_people: int,
    n_variants: int,
    rng: np.random.Generator,
    related_share: float,
    fst: float = 0.0,
    ancestries: int = 2,
) -> Cohort:
    """The first people come in pairs, the second of which copies alleles from the first."""
    first = 2 * np.arange(int(related_share * n_people / 2))
    kinship, families = np.resize(KINSHIPS, len(first)), np.arange(n_people)
    families[first + 1] = first
    # Of unequal sizes, so that no two components tie.
    sizes = 2.0 ** np.arange(ancestries)
    ancestry = rng.choice(ancestries, n_people, p=sizes / sizes.sum())[families]
    calls = np.empty((n_variants, n_people), np.int8)
    for row, p in zip(calls, rng.uniform(0.1, 0.9, n_variants), strict=True):
        own = (p + np.sqrt(fst * p * (1 - p)) * rng.normal(size=ancestries)).clip(0.02, 0.98)
        alleles = rng.random((2, n_people), np.float32) < own.astype(np.float32)[ancestry]
        shared = rng.random((2, len(first))) < 2 * kinship
        alleles[:, first + 1] = np.where(shared, alleles[:, first], alleles[:, first + 1])
        np.add(*alleles.view(np.int8), out=row)
    return Cohort(calls, Pairs(first, first + 1, kinship), ancestry.astype(float), families)
