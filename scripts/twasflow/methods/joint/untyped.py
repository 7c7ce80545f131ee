"""An eQTL that the genotypes lack shows as several placed effects that lie close together.

It splits alike in the GWAS, so their agreement with the trait is one witness, not several. That
variant, acting directly, is therefore a rival to the gene: equation 25 of docs/model.md.
"""

from dataclasses import replace

import numpy as np

from twasflow.data.eqtls import GeneEqtls
from twasflow.methods.joint.settings import SETTINGS
from twasflow.methods.posterior import CREDIBLE_LEVEL


def with_untyped(
    eqtls: GeneEqtls, positions: np.ndarray, factor: np.ndarray
) -> tuple[GeneEqtls, np.ndarray]:
    """Add a row, as for a tissue, for each effect that weaker ones may be parts of.

    Also returns each new row's probability that any is. `factor` is the LD's.
    """
    is_first = np.diff(eqtls.effect, prepend=-1) > 0
    starts, effect = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    if len(starts) < 2:
        return eqtls, np.zeros(0)
    # Measured tissues by entries, and then by effects.
    probability = eqtls.probability[:-1]
    present = np.add.reduceat(probability, starts, axis=1)
    explained = np.add.reduceat(probability * eqtls.mean[:-1] ** 2, starts, axis=1)
    strength, clearest = explained.sum(axis=0), explained.argmax(axis=0)
    # Entries by entries: the probability that effects there are one variant.
    at, columns = positions[eqtls.variant], factor[:, eqtls.variant]
    same = np.exp(-np.abs(at[:, None] - at) / SETTINGS.untyped_bases)
    same = np.maximum(same, (columns.T @ columns) ** 2)
    # Effects by entries: where it lies, and the weaker effects that are parts of it.
    own = (effect == np.arange(len(starts))[:, None]) * probability.sum(axis=0)
    own /= own.sum(axis=1, keepdims=True) + 1e-30
    parts = own @ same * (strength[effect] < strength[:, None]) * probability[clearest]
    whole = np.prod(1 - np.add.reduceat(parts, starts, axis=1), axis=1)
    split = present.max(axis=0) * (1 - whole)
    kept = split > 1 - CREDIBLE_LEVEL
    tissues, none = clearest[kept], np.zeros(kept.sum())
    extended = replace(
        eqtls,
        probability=np.vstack([eqtls.probability, (own + parts)[kept]]),
        mean=np.vstack([eqtls.mean, eqtls.mean[tissues]]),
        variance=np.vstack([eqtls.variance, eqtls.variance[tissues]]),
        faint_count=np.append(eqtls.faint_count, none),
        faint_variance=np.append(eqtls.faint_variance, none),
    )
    return extended, split[kept]
