"""The true genetic expression of each gene in each tissue, after the mFABIO paper's simulations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.simulate.founders import Founders, standardise

HERITABLE_SHARE = 0.5
HERITABILITY = 0.1
SHARED_EQTLS = 3
SPECIFIC_EQTLS = 2
# Between two tissues' effects of a shared eQTL.
EFFECT_CORRELATION = 0.8


@dataclass(frozen=True)
class Expression:
    genes: pd.DataFrame
    tissues: list[str]
    # Genes x tissues x eQTLs: the variants, and their effects per copy of the effect allele.
    # Expression has variance 1, and all effects are zero where a pair is not heritable.
    eqtls: np.ndarray
    effects: np.ndarray

    @property
    def heritable(self) -> np.ndarray:
        return np.any(self.effects != 0, axis=2)


def simulate_expression(
    founders: Founders,
    genes: pd.DataFrame,
    tissues: Sequence[str],
    rng: np.random.Generator,
    even: bool = False,
) -> Expression:
    """Effects are normal, so that one eQTL often dominates, or `even`, as in the paper."""
    count = len(tissues)
    eqtls = np.empty((len(genes), count, SHARED_EQTLS + SPECIFIC_EQTLS), dtype=np.int64)
    effects = rng.standard_normal(eqtls.shape)
    common = rng.standard_normal((len(genes), 1, SHARED_EQTLS))
    effects[..., :SHARED_EQTLS] *= np.sqrt(1 - EFFECT_CORRELATION)
    effects[..., :SHARED_EQTLS] += np.sqrt(EFFECT_CORRELATION) * common
    if even:
        effects[..., :SHARED_EQTLS] = common
        effects = np.sign(effects)
    for gene, (first, stop) in enumerate(zip(genes["cis_first"], genes["cis_stop"], strict=True)):
        cis = rng.permutation(np.arange(first, stop))
        others = rng.permuted(np.tile(cis[SHARED_EQTLS:], (count, 1)), axis=1)
        eqtls[gene, :, :SHARED_EQTLS] = cis[:SHARED_EQTLS]
        eqtls[gene, :, SHARED_EQTLS:] = others[:, :SPECIFIC_EQTLS]
        scaled = standardise(founders.alleles[first:stop])[eqtls[gene] - first]
        spread = np.einsum("te,tef->tf", effects[gene], scaled).std(axis=1, keepdims=True)
        effects[gene] *= np.sqrt(HERITABILITY) / spread
    effects[rng.random((len(genes), count)) >= HERITABLE_SHARE] = 0
    return Expression(genes, list(tissues), eqtls, effects / founders.sd[eqtls])
