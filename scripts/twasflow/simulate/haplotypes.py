"""Founder haplotypes from the copying model of Li and Stephens (2003), with hot spots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twasflow.simulate.founders import Founders

HAPLOTYPES = 800
FIRST_POSITION = 20_000_000
# Population-scaled recombination (4Nr), of about human size.
BACKGROUND_PER_BASE = 5e-5
HOT_SPOT_SPACING = 80_000
HOT_SPOT_MEAN = 15.0
BLOCK_EDGE = 40.0
MIN_MAF = 0.01
SITES_PER_VARIANT = 3
ALLELE_PAIRS = np.array([list(pair) for pair in ("AG", "GA", "CT", "TC") * 2 + ("AC", "GT")])


def simulate_founders(
    chromosomes: Sequence[str],
    blocks_per_chromosome: int,
    rng: np.random.Generator,
    block_length: int = 1_500_000,
    variant_spacing: int = 2_500,
) -> tuple[Founders, pd.DataFrame]:
    """Haplotypes and their blocks (chr, start, stop), whose edges weaken LD but do not end it."""
    tables, alleles, blocks = [], [], []
    for chrom in chromosomes:
        lengths = (block_length * rng.uniform(0.6, 1.4, blocks_per_chromosome)).astype(int)
        edges = FIRST_POSITION + np.concatenate([[0], np.cumsum(lengths)])
        count = int(lengths.sum()) // variant_spacing
        sites = np.unique(rng.integers(edges[0], edges[-1], SITES_PER_VARIANT * count))
        haplotypes = _copy_haplotypes(_genetic_map(sites, edges, rng), rng)
        kept = _ascertain(haplotypes.mean(axis=0), count, rng)
        swapped = rng.random(len(kept)) < 0.5
        alleles.append((haplotypes[:, kept] ^ swapped).T.astype(np.int8))
        tables.append(pd.DataFrame({"chrom": chrom, "pos": sites[kept]}))
        blocks.append(pd.DataFrame({"chr": f"chr{chrom}", "start": edges[:-1], "stop": edges[1:]}))
    variants = pd.concat(tables, ignore_index=True)
    variants["id"] = [f"rs{900_000_001 + row}" for row in range(len(variants))]
    variants[["effect_allele", "other_allele"]] = rng.choice(ALLELE_PAIRS, len(variants))
    founders = Founders(variants, np.ascontiguousarray(np.concatenate(alleles)), phased=True)
    return founders, pd.concat(blocks, ignore_index=True)


def _genetic_map(sites: np.ndarray, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The recombination between each site and the one before it."""
    recombination = BACKGROUND_PER_BASE * np.diff(sites, prepend=sites[0])
    spots = rng.integers(len(sites), size=(edges[-1] - edges[0]) // HOT_SPOT_SPACING)
    np.add.at(recombination, spots, rng.exponential(HOT_SPOT_MEAN, len(spots)))
    recombination[np.searchsorted(sites, edges[1:-1])] += BLOCK_EDGE
    return recombination


def _copy_haplotypes(recombination: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Haplotypes x sites. Each copies stretches of the earlier ones and adds its own mutations."""
    sites = np.arange(len(recombination))
    distance = np.cumsum(recombination)
    # A mutation first seen in haplotype k with odds 1/k gives the neutral frequency spectrum.
    later = np.arange(1, HAPLOTYPES)
    origin = rng.choice(later, len(sites), p=(1 / later) / np.sum(1 / later))
    haplotypes = np.zeros((HAPLOTYPES, len(sites)), dtype=bool)
    for k in later:
        switches = np.sort(rng.uniform(0, distance[-1], rng.poisson(distance[-1] / k)))
        lengths = np.diff(np.searchsorted(distance, switches), prepend=0, append=len(sites))
        source = np.repeat(rng.integers(k, size=len(lengths)), lengths)
        haplotypes[k] = haplotypes[source, sites] | (origin == k)
    return haplotypes


def _ascertain(frequency: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Choose sites as genotyping arrays do, favouring common ones."""
    minor = np.minimum(frequency, 1 - frequency)
    odds = np.where(minor >= MIN_MAF, minor, 0)
    return np.sort(rng.choice(len(odds), count, replace=False, p=odds / odds.sum()))
