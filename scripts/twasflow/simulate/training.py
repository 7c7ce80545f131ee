"""Prediction models, trained on the noisy expression of a separate sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from twasflow.simulate.expression import HERITABILITY, Expression
from twasflow.simulate.founders import standardise
from twasflow.simulate.mosaic import Population, draw
from twasflow.simulate.susie import susie_mean

HELD_OUT_PEOPLE = 500
HERITABILITY_GRID = np.geomspace(0.01, 0.6, 20)
# The likelihood ratio statistic at p = 0.01, for a variance that cannot be negative.
HERITABILITY_THRESHOLD = 5.41
# Weights below this share of a model's largest are left out of the panel.
SMALLEST_WEIGHT = 0.005


@dataclass(frozen=True)
class Training:
    people: int = 500
    method: Literal["susie", "ridge"] = "susie"
    # The share of models that are only their top eQTL.
    one_variant_share: float = 0.0
    # The share of genes that the panel does not measure.
    left_out_share: float = 0.0


@dataclass(frozen=True)
class Panel:
    # The workflow's plain weight table. r2 is that of measured expression in held-out people.
    weights: pd.DataFrame
    # gene, tissue, n_variants, r2, and accuracy: the correlation with true genetic expression.
    models: pd.DataFrame


def train_panel(
    population: Population,
    expression: Expression,
    tissues: Sequence[str],
    training: Training,
    rng: np.random.Generator,
) -> Panel:
    """A model for each pair with evidence of heritability, whether or not it is truly heritable."""
    people = training.people
    genotypes = draw(population, people + HELD_OUT_PEOPLE, rng)
    columns = [expression.tissues.index(tissue) for tissue in tissues]
    noise_sd = np.sqrt(1 - HERITABILITY * expression.heritable[:, columns, None])
    genes = expression.genes
    one_variant = rng.random((len(genes), len(columns))) < training.one_variant_share
    measured = rng.random(len(genes)) >= training.left_out_share
    models, variants, weights = [], [], []
    for gene, (name, first, stop) in enumerate(genes[["gene_id", "cis_first", "cis_stop"]].values):
        # Drawn for every gene, so that a panel with genes left out keeps the same other models.
        noise = noise_sd[gene] * rng.standard_normal((len(columns), genotypes.shape[1]))
        if not measured[gene]:
            continue
        eqtls = genotypes[expression.eqtls[gene, columns]]
        genetic = np.einsum("te,tep->tp", expression.effects[gene, columns], eqtls)
        observed = genetic + noise
        cis = genotypes[first:stop]
        fitted = fit_weights(
            cis[:, :people], observed[:, :people], training.method, one_variant[gene]
        )
        predicted = standardise(fitted @ cis[:, people:])
        r2 = np.mean(predicted * standardise(observed[:, people:]), axis=1) ** 2
        accuracy = np.mean(predicted * standardise(genetic[:, people:]), axis=1)
        for tissue in np.flatnonzero(fitted.any(axis=1)).tolist():
            used = np.flatnonzero(fitted[tissue])
            models.append((name, tissues[tissue], len(used), r2[tissue], accuracy[tissue]))
            variants.append(first + used)
            weights.append(fitted[tissue, used].astype(np.float32))
    table = pd.DataFrame(models, columns=["gene", "tissue", "n_variants", "r2", "accuracy"])
    table = table.round(4)
    rows = table.loc[table.index.repeat(table["n_variants"]), ["gene", "tissue", "r2"]]
    sites = population.founders.variants.iloc[np.concatenate(variants)]
    sites = sites.rename(columns={"id": "variant"}).assign(weight=np.concatenate(weights))
    joined = pd.concat([rows.reset_index(drop=True), sites.reset_index(drop=True)], axis=1)
    return Panel(joined, table)


def fit_weights(
    genotypes: np.ndarray, observed: np.ndarray, method: str, one_variant: np.ndarray
) -> np.ndarray:
    """Tissues x variants, per copy of the allele. A tissue with no model gets zeros."""
    people = genotypes.shape[1]
    scaled = standardise(genotypes)
    ld = scaled @ scaled.T / people
    z = standardise(observed) @ scaled.T / np.sqrt(people)
    eigenvalues, eigenvectors = np.linalg.eigh(ld)
    rotated = z @ eigenvectors
    statistic, ridge_variance = _test_heritability(eigenvalues, rotated, people)
    weights = np.zeros_like(z)
    for tissue in np.flatnonzero(statistic > HERITABILITY_THRESHOLD):
        if one_variant[tissue]:
            top = np.argmax(np.abs(z[tissue]))
            weights[tissue, top] = z[tissue, top]
        elif method == "ridge":
            shrunk = rotated[tissue] / (eigenvalues + 1 / ridge_variance[tissue])
            weights[tissue] = eigenvectors @ shrunk
        else:
            weights[tissue] = susie_mean(ld, z[tissue])
    weights[np.abs(weights) < SMALLEST_WEIGHT * np.abs(weights).max(axis=1, keepdims=True)] = 0
    sd = genotypes.std(axis=1)
    return np.divide(weights, sd * np.sqrt(people), out=np.zeros_like(weights), where=sd > 0)


def _test_heritability(
    eigenvalues: np.ndarray, rotated: np.ndarray, people: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each tissue's likelihood ratio statistic, and its best ridge variance on the scale of z."""
    grid = people / len(eigenvalues) * HERITABILITY_GRID / (1 - HERITABILITY_GRID)
    inflation = 1 + np.outer(eigenvalues, grid)
    unexplained = 1 - rotated**2 @ (grid / inflation) / people
    statistic = -(people - 1) * np.log(unexplained) - np.log(inflation).sum(axis=0)
    return statistic.max(axis=1), grid[statistic.argmax(axis=1)]
