"""Three made-up populations, with GWAS that are regressions in their people."""

from functools import cache

import numpy as np
import pandas as pd

NAMES, PEOPLE, REFERENCE = ("eur", "eas", "afr"), (6000, 4000, 2000), 400
BLOCKS, PER_BLOCK = 12, 100
COUNT, ROW = BLOCKS * PER_BLOCK, np.arange(BLOCKS * PER_BLOCK)
# The last four blocks are on X.
ON_X = ROW >= 8 * PER_BLOCK
VARIANTS = pd.DataFrame(
    {
        "chrom": np.where(ON_X, "X", "22"),
        "pos": 20_008_000 + 16_000 * (ROW % (8 * PER_BLOCK)),
        "id": [f"rs{row + 1}" for row in ROW],
        "effect_allele": "A",
        "other_allele": "G",
    }
)
# These vary only in afr.
PRIVATE = ROW % 50 == 7


@cache
def genotypes(name):
    """Variants by people: the GWAS's, then the reference's. Every second person is a man."""
    number = NAMES.index(name)
    rng, count = np.random.default_rng(number), PEOPLE[number] + REFERENCE
    ties = np.where(ROW % PER_BLOCK, 1 - rng.exponential(0.02 * (number + 1), COUNT), 0)
    latent = rng.standard_normal((COUNT, 2, count), np.float32)
    for row in range(1, COUNT):
        latent[row] = ties[row] * latent[row - 1] + np.sqrt(1 - ties[row] ** 2) * latent[row]
    shared = np.repeat(np.random.default_rng(9).normal(0, 0.4, COUNT // 5), 5)
    thresholds = shared + np.repeat(rng.normal(0, 0.35, COUNT // 5), 5)
    alleles = latent > np.where(PRIVATE & (name != "afr"), 9, thresholds)[:, None, None]
    alleles[ON_X, 1, ::2] = alleles[ON_X, 0, ::2]
    return alleles.sum(axis=1, dtype=np.int8)


def reference(name):
    return genotypes(name)[:, -REFERENCE:]


def regress(counts, trait):
    """A row for each variant that varies."""
    centred = counts - counts.mean(axis=1, keepdims=True)
    squares = pd.Series((centred**2).sum(axis=1)).loc[lambda own: own > 0]
    return pd.DataFrame(
        {
            "beta": (centred @ trait)[squares.index] / squares,
            "se": trait.std() / np.sqrt(squares),
            "eaf": counts.mean(axis=1)[squares.index] / 2,
            "n": counts.shape[1],
        }
    )


def gwas(name, effects, people=slice(None), seed=0):
    counts = genotypes(name)[:, :-REFERENCE]
    noise = np.random.default_rng([seed, NAMES.index(name), 1]).standard_normal(counts.shape[1])
    return regress(counts[:, people], (effects @ counts + noise)[people])


def pooled(studies):
    rows = pd.concat(studies).assign(weight=lambda own: own["se"] ** -2)
    sums = rows.assign(beta=rows["beta"] * rows["weight"], eaf=rows["eaf"] * rows["n"])
    sums = sums.groupby(level=0).sum()
    means = {"beta": sums["beta"] / sums["weight"], "se": sums["weight"] ** -0.5}
    return pd.DataFrame(means | {"eaf": sums["eaf"] / sums["n"], "n": sums["n"]})


def table_of(name):
    """A reference's table of variants, as the cache holds it."""
    import pyarrow as pa

    from twasflow.io.genotypes.index import SCHEMA

    counts = reference(name)
    copies = np.minimum(counts.sum(axis=1), (2 - counts).sum(axis=1))
    table = VARIANTS.assign(frequency=counts.mean(1) / 2, sd=counts.std(1), minor_count=copies)
    return pa.Table.from_pandas(table[copies > 0], SCHEMA, preserve_index=False)
