"""heritability.tsv: how the trait's genetic variance divides among tissues and kinds of variant.

Variance is counted in chi-squares. The intervals come from sampling each signal's owner together
with the classes' frequencies, since what one signal is taken for bears on all the others.
"""

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.methods.protocol import Tables
from twasflow.methods.tables import contexts

OTHER_TISSUES, NO_MODEL = "other tissues", "genes with no model"
VARIANTS = {"eQTLs on their own": ["eqtl"], "other variants": ["any", "near_gene"]}
BACKGROUND = "polygenic background"
_DRAWS, _DISCARDED = 1000, 100
# Even frequencies count as this many signals more.
_PRIOR_SIGNALS = 3
# How well it is known, on the log scale, what share of genes' effects is too faint for a signal.
_FAINT_SPREAD = 0.3


def heritability_table(
    tables: Tables, background: Background, n_variants: int, n_people: float
) -> pd.DataFrame:
    signals = tables["joint.signals"].query("home")
    chances = owner_classes(signals, tables)
    # All classes but those of variants are genes'. The last column is "no effect after all".
    is_gene = ~chances.columns.isin(VARIANTS)
    strength = signals["strength"].to_numpy()
    weights = np.column_stack([chances, (1 - chances.sum(axis=1)).clip(lower=0)])
    rng = np.random.default_rng(0)
    found, frequencies = (draws[:, :-1] for draws in _sample_owners(weights, strength, rng))

    # A causal gene also acts through eQTLs that are too faint to be signals.
    pairs, measured = (
        tables["joint.pairs"],
        ~chances.columns.isin([OTHER_TISSUES, NO_MODEL, *VARIANTS]),
    )
    whole, seen = pairs["pip"] @ pairs["effect"] ** 2, (strength @ chances)[measured].sum()
    ratio = max(whole / seen - 1, 0) if seen > strength.sum() * 1e-3 else 0
    faint = ratio * found[:, is_gene].sum(axis=1) * rng.lognormal(0, _FAINT_SPREAD, len(found))
    shares = frequencies * is_gene
    found += faint[:, None] * shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    slopes = rng.normal(background.slope, np.nan_to_num(background.slope_se), len(found))
    totals = np.column_stack([found, np.maximum(slopes * n_variants, 0)])
    with np.errstate(invalid="ignore"):
        parts = pd.DataFrame(totals / totals.sum(axis=1, keepdims=True))
    h2 = pd.DataFrame(totals / n_people)
    return pd.DataFrame(
        {
            "class": [*chances.columns, BACKGROUND],
            **{"share": parts.mean(), "low": parts.quantile(0.025), "high": parts.quantile(0.975)},
            **{"h2": h2.mean(), "h2_low": h2.quantile(0.025), "h2_high": h2.quantile(0.975)},
        }
    )


def owner_classes(signals: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """Signals by classes: the chance that each is the cause. A gene's goes to its tissues."""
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
    others = {name: signals[kinds].sum(axis=1) for name, kinds in VARIANTS.items()}
    return (
        owned.reindex(signals.index, fill_value=0)
        .assign(**{NO_MODEL: signals["unmeasured_gene"]}, **others)
        .astype(float)
    )


def _sample_owners(
    chances: np.ndarray, strength: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draws by classes, of the summed chi-square and of the frequency, from a Gibbs sampler."""
    count = chances.shape[1]
    learned = (chances.sum(axis=0) + 1 / count) / (chances.sum() + 1)
    likelihoods, frequencies = chances / learned, learned
    draws = np.zeros((2, _DRAWS + _DISCARDED, count))
    for draw in range(draws.shape[1]):
        running = np.cumsum(likelihoods * frequencies, axis=1)
        owner = (running < rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
        frequencies = rng.dirichlet(np.bincount(owner, minlength=count) + _PRIOR_SIGNALS / count)
        sizes = np.maximum(strength + 2 * np.sqrt(strength) * rng.normal(size=len(strength)), 0)
        draws[:, draw] = np.bincount(owner, sizes, count), frequencies
    return draws[0, _DISCARDED:], draws[1, _DISCARDED:]
