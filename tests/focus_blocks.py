"""Simulated blocks that are hard for FOCUS's bounded search."""

import numpy as np


def correlation_of(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit @ unit.T, unit


def tissue_block(rng, n_genes, n_tissues, within, between, dimensions=200):
    """Correlation, its square root and gene codes; neighbouring genes correlate by `between`."""
    shared = rng.normal(size=(n_genes, dimensions))
    for gene in range(1, n_genes):
        shared[gene] = between * shared[gene - 1] + np.sqrt(1 - between**2) * shared[gene]
    genes = np.repeat(np.arange(n_genes), n_tissues)
    own = rng.normal(size=(len(genes), dimensions))
    return *correlation_of(np.sqrt(within) * shared[genes] + np.sqrt(1 - within) * own), genes


def scores(rng, root, causal, effects):
    return root @ (np.asarray(effects, float) @ root[causal] + rng.normal(size=root.shape[1]))


def decoy_block(rng, n_models):
    """Five causal genes, and three that each mimic the sum of several of them."""
    n_tissues = rng.choice([1, 4]) if n_models >= 36 else 1
    vectors = rng.normal(size=(n_models // n_tissues, 400))
    vectors[6] = vectors[0] + vectors[1] + 0.4 * vectors[6]
    vectors[7] = vectors[2] + vectors[3] + 0.4 * vectors[7]
    vectors[8] += vectors[:5].sum(axis=0)
    genes = np.repeat(np.arange(len(vectors)), n_tissues)
    correlation, root = correlation_of(vectors[genes] + 0.03 * rng.normal(size=(len(genes), 400)))
    return scores(rng, root, np.arange(5) * n_tissues, [12] * 5), correlation, genes


def hard_block(kind, seed, n_models):
    """z, correlation and gene codes of about `n_models` models."""
    rng = np.random.default_rng(seed)
    if kind == "decoys":
        return decoy_block(rng, n_models)
    if kind == "low_rank":
        vectors = rng.normal(size=(n_models, 6)) @ rng.normal(size=(6, 200))
        correlation, root = correlation_of(vectors + 0.3 * rng.normal(size=vectors.shape))
        genes = np.arange(n_models) // 3
    elif kind in ("tissues", "masked_tissues"):
        n_genes = max(6, n_models // 49)
        within = rng.choice([0.98, 0.999, 1.0])
        correlation, root, genes = tissue_block(rng, n_genes, n_models // n_genes, within, 0.8)
    else:
        within, between = rng.choice([0.8, 0.95, 0.99]), rng.choice([0.6, 0.9, 0.97])
        correlation, root, genes = tissue_block(rng, n_models // 4, 4, within, between)

    count = {"null": 0, "crowded": 9, "polygenic": len(genes)}.get(kind, rng.integers(2, 6))
    causal = rng.choice(len(genes), count, replace=False)
    low, high = {"strong": (15, 40), "extreme": (50, 200), "polygenic": (0, 2)}.get(kind, (4, 10))
    effects = rng.uniform(low, high, count) * rng.choice([-1, 1], count)
    if kind.startswith("masked"):
        for first in range(0, count - 1, 2):
            similarity = np.where(genes == genes[causal[first]], -1, correlation[causal[first]])
            causal[first + 1] = similarity.argmax()
            effects[first] = rng.uniform(5, 9) / np.sqrt(2 - 2 * similarity.max())
            effects[first + 1] = -effects[first]
    return scores(rng, root, causal, effects), correlation, genes


KINDS = [
    "null",
    "several",
    "crowded",
    "masked",
    "strong",
    "extreme",
    "low_rank",
    "polygenic",
    "decoys",
    "tissues",
    "masked_tissues",
]
