"""Prediction models, trained on the noisy expression of an eQTL study's donors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

from twasflow.simulate.donors import HELD_OUT_PEOPLE, SimulatedDonors
from twasflow.simulate.founders import standardise
from twasflow.simulate.susie import susie_mean

# A pair gets a model if this heritability, spread over its variants, fits better than none by
# this likelihood ratio statistic. As in FUSION, about 1% of pairs with no heritability pass.
TESTED_HERITABILITY = 0.1
HERITABILITY_THRESHOLD = 3.0
# Weights below this share of a model's largest are left out of the panel.
SMALLEST_WEIGHT = 0.005


@dataclass(frozen=True)
class Training:
    method: Literal["susie", "ridge"] = "susie"
    # The share of models that are only their top eQTL.
    one_variant_share: float = 0.0


@dataclass(frozen=True)
class SimulatedPanel:
    # The workflow's plain weight table. r2 is that of measured expression in held-out people.
    weights: pd.DataFrame
    # gene, tissue, n, n_variants, r2, and accuracy: the correlation with true genetic expression.
    models: pd.DataFrame


def train_panel(
    donors: SimulatedDonors, training: Training, rng: np.random.Generator
) -> SimulatedPanel:
    """A model for each pair with evidence of heritability, whether or not it is truly heritable."""
    names, tissues = donors.expression.genes["gene_id"].tolist(), list(donors.people.items())
    one_variant = rng.random((len(names), len(tissues))) < training.one_variant_share
    by_size = donors.by_size()
    models, variants, weights = [], [], []
    for gene in np.flatnonzero(donors.measured).tolist():
        cis = donors.cis(gene)
        if not len(cis):
            continue
        genotypes = donors.genotypes[cis].astype(np.float32)
        genetic, observed = donors.levels(gene)
        fitted = np.zeros((len(tissues), len(cis)), dtype=np.float32)
        for people, group in by_size.items():
            used, levels = genotypes[:, :people], observed[group, :people]
            fitted[group] = fit_weights(used, levels, training.method, one_variant[gene, group])
        predicted = standardise(fitted @ genotypes[:, -HELD_OUT_PEOPLE:])
        r2 = np.mean(predicted * standardise(observed[:, -HELD_OUT_PEOPLE:]), axis=1) ** 2
        accuracy = np.mean(predicted * standardise(genetic[:, -HELD_OUT_PEOPLE:]), axis=1)
        for tissue in np.flatnonzero(fitted.any(axis=1)).tolist():
            kept = np.flatnonzero(fitted[tissue])
            models.append((names[gene], *tissues[tissue], len(kept), r2[tissue], accuracy[tissue]))
            variants.append(cis[kept])
            weights.append(fitted[tissue, kept])
    table = pd.DataFrame(models, columns=["gene", "tissue", "n", "n_variants", "r2", "accuracy"])
    table = table.round(4)
    rows = table.loc[table.index.repeat(table["n_variants"]), ["gene", "tissue", "r2", "n"]]
    sites = donors.variants.iloc[np.concatenate(variants)]
    sites = sites.rename(columns={"id": "variant"}).assign(weight=np.concatenate(weights))
    joined = pd.concat([rows.reset_index(drop=True), sites.reset_index(drop=True)], axis=1)
    return SimulatedPanel(joined, table)


def fit_weights(
    genotypes: np.ndarray, observed: np.ndarray, method: str, one_variant: np.ndarray
) -> np.ndarray:
    """Tissues x variants, per copy of the allele. A tissue with no model gets zeros."""
    count, people = genotypes.shape
    scaled = genotypes - genotypes.mean(axis=1, keepdims=True, dtype=np.float32)
    norms = np.sqrt(np.vecdot(scaled, scaled))
    per_allele = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    scaled *= per_allele[:, None]
    ld, z = scaled @ scaled.T, standardise(observed).astype(np.float32) @ scaled.T
    ridge = people / count * TESTED_HERITABILITY / (1 - TESTED_HERITABILITY)
    factor = cho_factor(np.eye(count, dtype=np.float32) + ridge * ld, check_finite=False)
    shrunk = ridge * cho_solve(factor, z.T, check_finite=False).T
    statistic = -(people - 1) * np.log(1 - np.vecdot(z, shrunk) / people)
    statistic -= 2 * np.log(factor[0].diagonal()).sum()
    weights = np.zeros_like(z)
    for tissue in np.flatnonzero(statistic > HERITABILITY_THRESHOLD):
        if one_variant[tissue]:
            top = np.argmax(np.abs(z[tissue]))
            weights[tissue, top] = z[tissue, top]
        elif method == "ridge":
            weights[tissue] = shrunk[tissue]
        else:
            weights[tissue] = susie_mean(ld, z[tissue].astype(float))
    weights[np.abs(weights) < SMALLEST_WEIGHT * np.abs(weights).max(axis=1, keepdims=True)] = 0
    return weights * per_allele
