"""heritability.tsv: how the genetic variance divides among tissues and kinds of variant."""

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.data.text_columns import among
from twasflow.methods.heritability import sample_variances
from twasflow.methods.tables import contexts
from twasflow.tables.records import JointResults

OTHER_TISSUES, NO_MODEL = "other tissues", "genes with no model"
VARIANTS = {"eQTLs on their own": "eqtl", "other variants": "any"}
BACKGROUND = "polygenic background"


def heritability_table(
    joint: JointResults, background: Background, n_variants: int, n_people: float
) -> pd.DataFrame:
    signals = joint.signals
    probabilities, strength = _owner_classes(joint), signals["explained"].to_numpy()
    totals = sample_variances(
        probabilities.to_numpy(), signals["near_gene"].to_numpy(), strength, background, n_variants
    )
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


def _owner_classes(joint: JointResults) -> pd.DataFrame:
    """Signals by classes: the probability that each is the cause. A gene's goes to its tissues."""
    signals, pairs, names = joint.signals, joint.pairs, list(contexts(joint.tissues))
    owners = joint.owners.merge(signals[["block", "signal"]].reset_index())
    pairs = pairs[among(pairs["gene"], owners["gene"])]
    by_tissue = pairs.groupby(["gene", contexts(pairs)])["pip"].sum().unstack()
    gene_pip = joint.genes.set_index("gene")["pip"].reindex(by_tissue.index)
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
