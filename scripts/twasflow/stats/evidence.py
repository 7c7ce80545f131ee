"""A window's likelihood, z ~ N(R (b + u), noise R), with the ridge background u integrated out."""

from dataclasses import dataclass

import numpy as np

from twasflow.stats.imputation import Completed
from twasflow.stats.twas import Predictions

# An imputed variant with less variance than this says too little to stand as a candidate.
_LEAST_IMPUTED_VARIANCE = 0.1


@dataclass(frozen=True)
class Likelihood:
    """log L(b) = (score'b - |columns b|^2 / 2) / noise."""

    score: np.ndarray
    columns: np.ndarray
    # Each row's variance under the ridge, by which `columns` was whitened.
    inflation: np.ndarray


@dataclass(frozen=True)
class Evidence:
    """Variants and tested models as unit columns in the eigenbasis of the variants' LD."""

    variants: np.ndarray
    variant_z: np.ndarray
    variant_factor: np.ndarray
    models: np.ndarray
    model_z: np.ndarray
    model_factor: np.ndarray
    eigenvalues: np.ndarray
    # The factor times z: z along each eigenvector, times the root of its eigenvalue.
    projection: np.ndarray

    def likelihood(self, ridge: float, with_variants: bool) -> Likelihood:
        """Columns are the models, followed by the variants if those are wanted."""
        z, factor = self.model_z, self.model_factor
        if with_variants:
            z = np.concatenate([z, self.variant_z])
            factor = np.hstack([factor, self.variant_factor], dtype=self.variant_factor.dtype)
        inflation = 1 + ridge * self.eigenvalues
        background = (ridge * self.projection / inflation).astype(factor.dtype)
        whitened = factor * (inflation**-0.5).astype(factor.dtype)[:, None]
        return Likelihood(z - background @ factor, whitened, inflation)

    def log_background(self, ridge: float) -> float:
        """The log Bayes factor of the ridge background alone against nothing."""
        inflation = 1 + ridge * self.eigenvalues
        return float((ridge * self.projection**2 / inflation - np.log(inflation)).sum() / 2)

    def ld_scores(self, n_people: int | None) -> np.ndarray:
        """Each variant's sum of r squared, less what sampling `n_people` adds to it."""
        factor = self.variant_factor
        scores = (self.eigenvalues.astype(factor.dtype) @ (factor * factor)).astype(float)
        if n_people is not None:
            scores -= (len(scores) - scores) / max(n_people - 2, 1)
        return np.maximum(scores, 1)


def gather(completed: Completed, eigenvalues: np.ndarray, predictions: Predictions) -> Evidence:
    """`eigenvalues` belong to the factor as it was before completion."""
    models = np.flatnonzero(~np.isnan(predictions.z))
    model_factor = predictions.factor[:, models]
    z, factor, variants = completed.z, completed.factor, np.arange(len(completed.z))
    if not completed.observed.all():
        variance = np.einsum("ij,ij->j", factor, factor)
        variants = np.flatnonzero(variance >= _LEAST_IMPUTED_VARIANCE)
        spread = np.sqrt(variance[variants])
        z, factor = z[variants] / spread, factor[:, variants] / spread
        eigenvalues, vectors = np.linalg.eigh(factor @ factor.T)
        eigenvalues = np.maximum(eigenvalues, 0).astype(float)
        factor, model_factor = vectors.T @ factor, vectors.T @ model_factor
    projection = (factor @ z.astype(factor.dtype)).astype(float)
    return Evidence(
        variants, z, factor, models, predictions.z[models], model_factor, eigenvalues, projection
    )
