"""Expression as the mFABIO paper simulates it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twasflow.simulate.expression import TrueExpression, genetic_variance
from twasflow.simulate.founders import Founders

HERITABLE_SHARE = 0.5
HERITABILITY = 0.1
SHARED_EQTLS = 3
SPECIFIC_EQTLS = 2
# Between two tissues' effects of a shared eQTL.
EFFECT_CORRELATION = 0.8


def simulate_expression(
    founders: Founders,
    genes: pd.DataFrame,
    tissues: Sequence[str],
    rng: np.random.Generator,
    even: bool = False,
) -> TrueExpression:
    """After the mFABIO paper: no two genes share an eQTL but by chance.

    Effects are normal, so that one eQTL often dominates, or `even`, as in the paper.
    """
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
    heritability = HERITABILITY * (rng.random((len(genes), count)) < HERITABLE_SHARE)
    effects *= np.sqrt(heritability / genetic_variance(founders, eqtls, effects))[..., None]
    return TrueExpression(genes, list(tissues), eqtls, effects / founders.sd[eqtls], heritability)
