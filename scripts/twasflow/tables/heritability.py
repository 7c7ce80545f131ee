"""heritability.tsv: how the trait's genetic variance divides among tissues and kinds of variant.

Variance is counted in chi-squares. The intervals come from sampling each signal's owner together
with the classes' frequencies, since what one signal is taken for bears on all the others. What the
data cannot settle is drawn from its prior.
"""

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.data.gwas import HIT_Z
from twasflow.methods.protocol import Tables
from twasflow.methods.tables import contexts

OTHER_TISSUES, NO_MODEL = "other tissues", "genes with no model"
VARIANTS = {"eQTLs on their own": "eqtl", "other variants": "any"}
# The last classes are those that need no model: NO_MODEL and VARIANTS.
_UNMEASURED = 1 + len(VARIANTS)
BACKGROUND = "polygenic background"
_DRAWS, _DISCARDED = 1000, 100
# Even frequencies count as this many signals more.
_PRIOR_SIGNALS = 3
# The model's own error in a class's chi-square, as a share of that of the signals whose kind of
# owner is in doubt. Measured in simulations.
_MODEL_ERROR = 0.2


def heritability_table(
    tables: Tables, background: Background, n_variants: int, n_people: float
) -> pd.DataFrame:
    signals = tables["joint.signals"]
    probabilities, strength = owner_classes(signals, tables), signals["explained"].to_numpy()
    # Two more columns: a variant near a gene's start, and no effect after all.
    weights = np.column_stack([probabilities, signals["near_gene"]])
    weights = np.column_stack([weights, np.maximum(1 - weights.sum(axis=1), 0)])
    rng = np.random.default_rng(0)
    is_weak = strength < HIT_Z**2
    strong, weak = _sample_owners(weights, strength, is_weak, rng)[:, :, :-1]

    # Below the weak signals lie others, up to as much again, which LD score regression counts.
    slopes = rng.normal(background.slope, np.nan_to_num(background.slope_se), _DRAWS)
    diffuse, seen = np.maximum(slopes * n_variants, 0), weak.sum(axis=1)
    missed = np.minimum(rng.random(_DRAWS) * seen, diffuse)
    found = strong + weak * (1 + missed / np.maximum(seen, 1e-300))[:, None]

    # A variant near a gene may be that gene's, an eQTL that no panel has seen, or neither.
    found, near_gene = found[:, :-1], found[:, -1:]
    others, measured = found[:, -_UNMEASURED:], weights[:, : found.shape[1] - _UNMEASURED]
    others += near_gene * rng.dirichlet(np.full(_UNMEASURED, 0.5), _DRAWS)
    surest = np.maximum(measured.sum(axis=1), weights[:, measured.shape[1] :].max(axis=1))
    errors = _MODEL_ERROR * (strength @ (1 - surest)) * rng.normal(size=others.shape)
    others[:] = np.maximum(others + errors, 0)

    totals = np.column_stack([found, diffuse - missed])
    with np.errstate(invalid="ignore"):
        parts = pd.DataFrame(totals / totals.sum(axis=1, keepdims=True))
    h2 = pd.DataFrame(totals / n_people)
    return pd.DataFrame(
        {
            "class": [*probabilities.columns, BACKGROUND],
            **{"share": parts.mean(), "low": parts.quantile(0.025), "high": parts.quantile(0.975)},
            **{"h2": h2.mean(), "h2_low": h2.quantile(0.025), "h2_high": h2.quantile(0.975)},
        }
    )


def owner_classes(signals: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """Signals by classes: the probability that each is the cause. A gene's goes to its tissues."""
    pairs, names = tables["joint.pairs"], list(contexts(tables["tissues"]))
    owners = tables["joint.owners"].merge(signals[["block", "signal"]].reset_index())
    pairs = pairs[pairs["gene"].isin(owners["gene"])]
    by_tissue = pairs.groupby(["gene", contexts(pairs)])["pip"].sum().unstack()
    gene_pip = tables["joint.genes"].set_index("gene")["pip"].reindex(by_tissue.index)
    by_tissue = (
        by_tissue.reindex(columns=names).div(gene_pip, axis=0).reindex(owners["gene"]).fillna(0)
    )
    by_tissue[OTHER_TISSUES] = (1 - by_tissue.sum(axis=1)).clip(lower=0)
    owned = (
        by_tissue.mul(owners["probability"].to_numpy(), axis=0)
        .groupby(owners["index"].to_numpy())
        .sum()
    )
    others = {name: signals[kind] for name, kind in VARIANTS.items()}
    return (
        owned.reindex(signals.index, fill_value=0)
        .assign(**{NO_MODEL: signals["unmeasured_gene"]}, **others)
        .astype(float)
    )


def _sample_owners(
    probabilities: np.ndarray, strength: np.ndarray, is_weak: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The summed chi-squares of the strong signals and of the weak, as draws by classes."""
    count = probabilities.shape[1]
    learned = (probabilities.sum(axis=0) + 1 / count) / (probabilities.sum() + 1)
    likelihoods, frequencies = probabilities / learned, learned
    draws = np.zeros((2, _DRAWS + _DISCARDED, count))
    for draw in range(draws.shape[1]):
        running = np.cumsum(likelihoods * frequencies, axis=1)
        owner = (running < rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
        frequencies = rng.dirichlet(np.bincount(owner, minlength=count) + _PRIOR_SIGNALS / count)
        sizes = np.maximum(strength + 2 * np.sqrt(strength) * rng.normal(size=len(strength)), 0)
        draws[:, draw] = np.bincount(owner + count * is_weak, sizes, 2 * count).reshape(2, count)
    return draws[:, _DISCARDED:]
