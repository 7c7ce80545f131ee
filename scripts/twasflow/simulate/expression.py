"""The true genetic expression of each gene in each tissue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.simulate.founders import Founders, standardise

# Expression that is like GTEx's. A gene has one eQTL and a Poisson number of further ones.
FURTHER_EQTLS = 1.5
MAX_EQTLS = 8
# An eQTL's share of the variance is log-normal.
MEDIAN_VARIANCE = 0.025
LOG_VARIANCE_SD = 1.0
MAX_HERITABILITY = 0.7
ACTIVE_SHARE = 0.65
# Of an active eQTL's effect between tissues, over its mean.
TISSUE_SPREAD = 0.3
# An eQTL lies this far from the gene's start, on average, in one of two kinds of element.
PROMOTER_DISTANCE, ENHANCER_DISTANCE = 15_000, 80_000
COPIED_SHARE = 0.2


@dataclass(frozen=True)
class TrueExpression:
    genes: pd.DataFrame
    tissues: list[str]
    # Genes x tissues x eQTLs: the variants, and their effects per copy of the effect allele.
    # Expression has variance 1. An effect is zero where the eQTL is absent or not active.
    eqtls: np.ndarray
    effects: np.ndarray
    # Genes x tissues.
    heritability: np.ndarray

    @property
    def heritable(self) -> np.ndarray:
        return self.heritability > 0

    @property
    def active_eqtls(self) -> np.ndarray:
        """Each variant once for each gene that it regulates."""
        genes = np.nonzero(self.effects)[0]
        return np.unique([genes, self.eqtls[self.effects != 0]], axis=1)[1]


def simulate_shared_expression(
    founders: Founders, genes: pd.DataFrame, tissues: Sequence[str], rng: np.random.Generator
) -> TrueExpression:
    """Uneven eQTLs near each gene's start, active in some tissues, and shared with neighbours."""
    shape = (len(genes), MAX_EQTLS)
    present = np.arange(MAX_EQTLS) <= rng.poisson(FURTHER_EQTLS, (len(genes), 1))
    sites, signs = _place_eqtls(founders, genes, present, rng)
    sizes = signs * np.sqrt(MEDIAN_VARIANCE * rng.lognormal(0, LOG_VARIANCE_SD, shape)) * present
    eqtls = np.repeat(sites[:, None], len(tissues), axis=1)
    active = rng.random(eqtls.shape) < ACTIVE_SHARE
    effects = sizes[:, None] * active * rng.normal(1, TISSUE_SPREAD, eqtls.shape)
    variance = genetic_variance(founders, eqtls, effects)
    effects /= np.sqrt(np.maximum(variance / MAX_HERITABILITY, 1))[..., None]
    heritability = np.minimum(variance, MAX_HERITABILITY)
    return TrueExpression(genes, list(tissues), eqtls, effects / founders.sd[eqtls], heritability)


def contact_odds(distance: np.ndarray) -> np.ndarray:
    """Of regulating a gene from these distances to its start, summing to one."""
    odds = sum(np.exp(-distance / d) / d for d in (PROMOTER_DISTANCE, ENHANCER_DISTANCE))
    return odds / np.sum(odds)


def _place_eqtls(
    founders: Founders, genes: pd.DataFrame, present: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Genes x eQTLs: variants and signs. A copied eQTL takes both from another gene's."""
    positions = founders.variants["pos"].to_numpy()
    windows = genes[["start", "cis_first", "cis_stop"]].to_numpy()

    def nearness(variants: np.ndarray, start: int) -> np.ndarray:
        return contact_odds(np.abs(positions[variants] - start))

    sites = np.empty(present.shape, dtype=np.int64)
    for gene, (start, first, stop) in enumerate(windows):
        cis = np.arange(first, stop)
        sites[gene] = rng.choice(cis, MAX_EQTLS, replace=False, p=nearness(cis, start))
    signs = rng.choice([-1, 1], present.shape)
    copied = present & (rng.random(present.shape) < COPIED_SHARE)
    originals, original_signs = sites[present & ~copied], signs[present & ~copied]
    for gene, eqtl in np.argwhere(copied):
        start, first, stop = windows[gene]
        offered = np.flatnonzero((originals >= first) & (originals < stop))
        offered = offered[~np.isin(originals[offered], sites[gene, present[gene]])]
        if len(offered):
            taken = rng.choice(offered, p=nearness(originals[offered], start))
            sites[gene, eqtl], signs[gene, eqtl] = originals[taken], original_signs[taken]
    return sites, signs


def genetic_variance(founders: Founders, eqtls: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Genes x tissues, of standardised effects in the founders."""
    variance = np.empty(eqtls.shape[:2])
    for gene, (variants, sizes) in enumerate(zip(eqtls, effects, strict=True)):
        distinct, columns = np.unique(variants, return_inverse=True)
        weights = np.zeros((len(variants), len(distinct)), dtype=np.float32)
        np.add.at(weights, (np.indices(variants.shape)[0], columns.reshape(variants.shape)), sizes)
        scaled = standardise(founders.alleles[distinct].astype(np.float32))
        variance[gene] = np.mean((weights @ scaled) ** 2, axis=1)
    return variance
