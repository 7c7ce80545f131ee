"""Traits from a logistic or linear model on the true genetic expression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from twasflow.errors import InputError
from twasflow.simulate.expression import TrueExpression, contact_odds
from twasflow.simulate.founders import Founders
from twasflow.simulate.plink import Sample

# Of the direct effects inside genes, those that act on the transcript that they lie in.
TRANSCRIPT_SHARE = 0.3
TRUTH_COLUMNS = ["trait", "kind", "gene", "symbol", "tissue", "variant", "effect"]


@dataclass(frozen=True)
class Architecture:
    """Effects are per standard deviation: log odds, or units of a linear trait's noise."""

    causal_pairs: int = 0
    # The pairs' effects are spaced geometrically between these two sizes, with random signs.
    pair_effects: tuple[float, float] = (0.08, 0.08)
    direct_variants: int = 0
    direct_effect: float = 0.08
    # The variance due to small direct effects of all variants.
    dense_variance: float = 0.0
    # eQTLs that act on the trait on their own, and not through their gene.
    direct_eqtls: int = 0
    # Each pair's and variant's size is multiplied by a log-normal draw.
    log_size_sd: float = 0.0


@dataclass(frozen=True)
class Causes:
    # A row per causal pair (kind "pair") and per large direct effect ("variant", "eqtl" or
    # "coding"). A direct effect has a gene too, but does not follow its measured expression.
    truth: pd.DataFrame
    # Every variant's total effect, per copy of its effect allele.
    effects: np.ndarray


def choose_causes(
    name: str,
    founders: Founders,
    expression: TrueExpression,
    odds: np.ndarray,
    architecture: Architecture,
    rng: np.random.Generator,
    variant_odds: np.ndarray | None = None,
) -> Causes:
    """Causal pairs are of distinct genes, drawn from the heritable ones by `odds`."""
    odds = odds * expression.heritable
    # Sorting exponential draws over their odds samples without replacement.
    order = np.argsort(rng.exponential(size=np.count_nonzero(odds)) / odds[odds > 0])
    genes, tissues = np.argwhere(odds)[order].T
    distinct = np.sort(np.unique(genes, return_index=True)[1])[: architecture.causal_pairs]
    if len(distinct) < architecture.causal_pairs:
        raise InputError(
            f"{architecture.causal_pairs} causal genes were asked for, but only {len(distinct)} "
            "can be causal: ask for fewer, or simulate more blocks."
        )

    def draw_effect(size: float) -> float:
        return float(size * rng.choice([-1, 1]) * rng.lognormal(0, architecture.log_size_sd))

    sd = founders.sd
    effects = rng.normal(0, np.sqrt(architecture.dense_variance / len(sd)), len(sd)) / sd
    sizes = np.geomspace(*architecture.pair_effects, len(distinct))
    truth: list[tuple[object, ...]] = []
    for gene, tissue, size in zip(genes[distinct], tissues[distinct], sizes, strict=True):
        effect = draw_effect(size)
        slope = effect / np.sqrt(expression.heritability[gene, tissue])
        np.add.at(effects, expression.eqtls[gene, tissue], slope * expression.effects[gene, tissue])
        gene_id, symbol = expression.genes.loc[gene, ["gene_id", "gene_name"]]
        truth.append((name, "pair", gene_id, symbol, expression.tissues[tissue], "NA", effect))
    probabilities = None if variant_odds is None else variant_odds / variant_odds.sum()
    direct = {"variant": rng.choice(len(sd), architecture.direct_variants, False, probabilities)}
    if architecture.direct_eqtls:
        direct["eqtl"] = rng.choice(expression.active_eqtls, architecture.direct_eqtls, False)
    # A stream of their own, so that the effects do not depend on how their genes are drawn.
    (contacts,) = rng.spawn(1)
    for kind, variants in direct.items():
        for variant in variants:
            effect = draw_effect(architecture.direct_effect)
            effects[variant] += effect / sd[variant]
            variant_id = founders.variants.at[variant, "id"]
            gene_id, symbol = _target_gene(
                founders.variants.loc[variant], expression.genes, contacts
            )
            truth.append((name, kind, gene_id, symbol, "NA", variant_id, effect))
    return Causes(pd.DataFrame(truth, columns=TRUTH_COLUMNS).astype({"effect": float}), effects)


def _target_gene(variant: pd.Series, genes: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    """A variant alters a gene that holds it, or an element that touches a gene's start."""
    own = genes[genes["chrom"] == variant["chrom"]]
    inside = own[(own["start"] <= variant["pos"]) & (variant["pos"] <= own["stop"])]
    if len(inside) and rng.random() < TRANSCRIPT_SHARE:
        return inside[["gene_id", "gene_name"]].iloc[rng.integers(len(inside))]
    odds = contact_odds(abs(own["start"] - variant["pos"]).to_numpy())
    return own[["gene_id", "gene_name"]].iloc[rng.choice(len(own), p=odds)]


def with_allelic_series(
    causes: Causes,
    founders: Founders,
    gene: pd.Series,
    sizes: Sequence[float],
    rng: np.random.Generator,
) -> Causes:
    """Add unlinked variants in one gene that alter its protein, and so need no eQTL."""
    variants = founders.variants
    inside = (variants["chrom"] == gene["chrom"]) & variants["pos"].between(
        gene["start"], gene["stop"]
    )
    rows = np.flatnonzero(inside)
    r2, picked = np.corrcoef(founders.alleles[rows]) ** 2, [int(rng.integers(len(rows)))]
    while len(picked) < len(sizes):
        picked.append(int(r2[picked].max(axis=0).argmin()))
    chosen = rows[picked]
    signed, effects = sizes * rng.choice([-1, 1], len(sizes)), causes.effects.copy()
    effects[chosen] += signed / founders.sd[chosen]
    names = causes.truth["trait"].iloc[0], "coding", gene["gene_id"], gene["gene_name"], "NA"
    added = [(*names, *own) for own in zip(variants["id"].iloc[chosen], signed, strict=True)]
    return Causes(pd.concat([causes.truth, pd.DataFrame(added, columns=TRUTH_COLUMNS)]), effects)


def genetic_values(sample: Sample, causes: Sequence[Causes]) -> np.ndarray:
    """Traits x people, centred. Traits with dense effects share one pass over the genotypes."""
    effects = np.array([cause.effects for cause in causes], dtype=np.float32)
    values = np.zeros((len(causes), sample.people))
    dense = effects.all(axis=1)
    if dense.any():
        for rows, genotypes in sample.chunks():
            values[dense] += effects[dense, rows] @ genotypes
    for trait in np.flatnonzero(~dense & effects.any(axis=1)):
        variants = np.flatnonzero(effects[trait])
        values[trait] = effects[trait, variants] @ sample.read(variants)
    return values - values.mean(axis=1, keepdims=True)


def draw_phenotype(
    predictor: np.ndarray, case_share: float | None, rng: np.random.Generator
) -> np.ndarray:
    """Cases (1) and controls (0) from a logistic model, or with no share a linear trait."""
    if case_share is None:
        return predictor + rng.standard_normal(len(predictor))
    intercept = brentq(lambda value: expit(value + predictor).mean() - case_share, -30, 30)
    return (rng.random(len(predictor)) < expit(intercept + predictor)).astype(np.int8)


def effect_for_z(z: float, people: int, case_share: float | None) -> float:
    """The effect whose expected z-score is `z`, were it the trait's only cause."""
    information = 1.0 if case_share is None else case_share * (1 - case_share)
    return float(z / np.sqrt(people * information))
