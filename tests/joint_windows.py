"""Small loci with a known truth, for the joint model's tests."""

from dataclasses import dataclass

import numpy as np

import twasflow

SPACING = 5000


def banded(count, r=0.7):
    return r ** np.abs(np.subtract.outer(np.arange(count), np.arange(count)))


@dataclass
class Toy:
    correlation: np.ndarray
    weights: np.ndarray
    genes: np.ndarray

    def model(self, index):
        """The variants' effects that give this model a z of one."""
        column = self.weights[:, index]
        return column / np.sqrt(column @ self.correlation @ column)

    def draw(self, effects, rng):
        noise = np.linalg.cholesky(self.correlation) @ rng.standard_normal(len(effects))
        return self.correlation @ effects + noise

    def locus(self, z, n_reference=None, **known):
        return twasflow.Locus.from_arrays(
            z=z,
            ld=self.correlation,
            weights=self.weights,
            genes=[f"gene{gene}" for gene in self.genes],
            positions=np.arange(len(z)) * SPACING,
            n_reference=n_reference,
            in_sample=n_reference is None,
            **known,
        )

    def fit(self, z, n_reference=None, **known):
        return twasflow.fine_map(self.locus(z, n_reference, **known), "joint")


def random_toy(rng, n_genes=4, n_tissues=2, n_variants=80):
    genes = np.repeat(np.arange(n_genes), n_tissues)
    weights = np.zeros((n_variants, len(genes)))
    width = n_variants // n_genes
    for model, gene in enumerate(genes):
        weights[gene * width + rng.choice(width, 4, replace=False), model] = rng.normal(size=4)
    return Toy(banded(n_variants), weights, genes)
