"""People as mosaics of founders. Every draw is a separate sample of one population."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twasflow.simulate.founders import Founders, standardise

CHUNK_CELLS = 2_000_000
LD_SPAN = 16


@dataclass(frozen=True)
class Population:
    founders: Founders
    # How often each founder is copied.
    shares: np.ndarray
    # The expected changes of founder on one strand, just before each variant.
    switch_rate: np.ndarray


def make_population(founders: Founders, segment_length: float = 1e6) -> Population:
    """Segments end mostly where the founders' LD is weak.

    That keeps their real LD, and ends the chance correlation of distant variants in a small sample.
    """
    positions = founders.variants["pos"].to_numpy()
    rate = np.zeros(len(positions))
    for rows in founders.chromosome_rows().values():
        weakness = _ld_across_gaps(founders.alleles[rows]) ** -2.0
        switches = np.ptp(positions[rows]) / segment_length
        rate[rows][1:] = switches * weakness / weakness.sum()
    count = founders.alleles.shape[1]
    return Population(founders, np.full(count, 1 / count), rate)


def draw_chunks(
    population: Population, people: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield consecutive variants x people, as int8 copies of the effect allele."""
    founders = population.founders
    strands = founders.strands * people
    step = max(1, CHUNK_CELLS // strands)

    def pick_founders(count: int) -> np.ndarray:
        return rng.choice(len(population.shares), count, p=population.shares)

    for rows in founders.chromosome_rows().values():
        copied = pick_founders(strands)
        for first in range(rows.start, rows.stop, step):
            chunk_rows = slice(first, min(first + step, rows.stop))
            ends = np.cumsum(rng.poisson(strands * population.switch_rate[chunk_rows])).tolist()
            switching, new = rng.integers(strands, size=ends[-1]), pick_founders(ends[-1])
            chunk = np.empty((len(ends), strands), dtype=np.int8)
            for row, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
                copied[switching[start:end]] = new[start:end]
                # Any mode but the default spares numpy a buffered copy.
                founders.alleles[first + row].take(copied, out=chunk[row], mode="clip")
            yield chunk[:, :people] + chunk[:, people:] if founders.phased else chunk


def draw(population: Population, people: int, rng: np.random.Generator) -> np.ndarray:
    return np.concatenate(list(draw_chunks(population, people, rng)))


def _ld_across_gaps(alleles: np.ndarray) -> np.ndarray:
    """For each gap between neighbours, the mean r² of the nearby pairs that span it."""
    scaled = standardise(alleles.astype(np.float32))
    count, founders = scaled.shape
    total, pairs = np.zeros(count), np.zeros(count)
    for lag in range(1, min(LD_SPAN + 1, count)):
        r2 = (np.einsum("ij,ij->i", scaled[:-lag], scaled[lag:]) / founders) ** 2
        for steps, value in ((total, r2), (pairs, 1)):
            steps[:-lag] += value
            steps[lag:] -= value
    return np.cumsum(total)[:-1] / np.cumsum(pairs)[:-1] + 1 / founders
