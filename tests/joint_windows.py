"""Small windows with a known truth, for the joint model's tests."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.tiling import Tiling, number_tiles
from twasflow.ld.factor import from_covariance
from twasflow.methods import joint
from twasflow.methods.evidence import gather
from twasflow.methods.imputation import complete
from twasflow.methods.joint.competition import Layout
from twasflow.methods.twas import predict

SPACING = 5000


def banded(count, r=0.7):
    return r ** np.abs(np.subtract.outer(np.arange(count), np.arange(count)))


@dataclass
class Locus:
    correlation: np.ndarray
    weights: np.ndarray
    genes: np.ndarray
    tissues: np.ndarray

    def model(self, index):
        """The variants' effects that give this model a z of one."""
        column = self.weights[:, index]
        return column / np.sqrt(column @ self.correlation @ column)

    def draw(self, effects, rng):
        noise = np.linalg.cholesky(self.correlation) @ rng.standard_normal(len(effects))
        return self.correlation @ effects + noise

    def evidence(self, z, reference_people=None):
        ld, positions = from_covariance(self.correlation), np.arange(len(z)) * SPACING
        tiling = Tiling(positions, number_tiles(positions), np.ones(len(z), dtype=bool))
        completed = complete(z, ld.factor, tiling)
        predictions = predict(completed, ld.factor, self.weights, np.ones(len(self.genes)))
        return gather(completed, ld.eigenvalues, predictions, reference_people)

    def fit(self, z, priors, final=True, reference_people=None):
        return joint.fine_map(self.prepared(z, reference_people), priors, final)

    def prepared(self, z, reference_people=None):
        evidence = self.evidence(z, reference_people)
        weighted = [
            np.flatnonzero(self.weights[:, self.genes == gene].any(axis=1))
            for gene in np.unique(self.genes)
        ]
        layout = Layout(
            genes=self.genes,
            tissues=self.tissues,
            home_models=np.ones(len(self.genes), dtype=bool),
            home_variants=np.ones(len(evidence.variants), dtype=bool),
            positions=evidence.variants * SPACING,
            spans=np.array([[rows[0], rows[-1]] for rows in weighted]) * SPACING,
            centres=np.array([rows[len(rows) // 2] for rows in weighted]) * SPACING,
        )
        return joint.Locus.of(evidence, layout)


def random_locus(rng, n_genes=4, n_tissues=2, n_variants=80):
    genes = np.repeat(np.arange(n_genes), n_tissues)
    weights = np.zeros((n_variants, len(genes)))
    width = n_variants // n_genes
    for model, gene in enumerate(genes):
        weights[gene * width + rng.choice(width, 4, replace=False), model] = rng.normal(size=4)
    return Locus(banded(n_variants), weights, genes, np.tile(np.arange(n_tissues), n_genes))
