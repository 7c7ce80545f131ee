"""A window's likelihood, z ~ N(R (b + u), noise (R + nugget I)), with the ridge u integrated out.

A reference's LD is nearly singular in directions where a GWAS is not. Without the nugget, large
opposite effects on close proxies would fit those directions, and the likelihood have no bound.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from twasflow.constants import CONSTANTS
from twasflow.data.locus import Locus
from twasflow.methods.imputation import Completed, completed_of
from twasflow.methods.lapack import checked
from twasflow.methods.twas import Predictions, predict_models

_NUGGETS = np.geomspace(1e-4, 10, 100)
_ZERO_EIGENVALUE = 1e-5


@dataclass(frozen=True)
class Likelihood:
    """log L(b) = (score'b - |columns b|^2 / 2) / noise."""

    score: np.ndarray
    columns: np.ndarray


@dataclass(frozen=True)
class Spectrum:
    """z in the eigenbasis of its LD: `coordinates` ~ N(F b, inflation)."""

    eigenvalues: np.ndarray
    coordinates: np.ndarray
    nugget: float

    def inflation(self, ridge: float) -> np.ndarray:
        return 1 + ridge * self.eigenvalues + self.nugget / self.eigenvalues

    def likelihood(self, factor: np.ndarray, ridge: float) -> Likelihood:
        inflation = self.inflation(ridge)
        columns = factor * (inflation**-0.5).astype(factor.dtype)[:, None]
        whitened = (self.coordinates / np.sqrt(inflation)).astype(factor.dtype)
        return Likelihood((whitened @ columns).astype(float), columns)

    def log_background(self, ridge: float) -> float:
        """The log likelihood with no effect but the ridge, up to a constant."""
        inflation = self.inflation(ridge)
        return float(-(self.coordinates**2 / inflation + np.log(inflation)).sum() / 2)


def spectrum(
    z: np.ndarray,
    factor: np.ndarray,
    eigenvalues: np.ndarray,
    n_observed: int,
    reference_people: int | None,
) -> Spectrum:
    """The nugget is fitted where the LD is a reference's, and next to nothing in a study's own."""
    eigenvalues = np.maximum(eigenvalues, _ZERO_EIGENVALUE**2)
    projection = (factor @ z.astype(factor.dtype)).astype(float)
    real = eigenvalues > _ZERO_EIGENVALUE
    coordinates = np.where(real, projection / eigenvalues, 0)
    if reference_people is None:
        return Spectrum(eigenvalues, coordinates, _NUGGETS[0])
    energy = coordinates * projection
    quiet = real & (eigenvalues < CONSTANTS.quiet_eigenvalue)
    variances = eigenvalues[quiet] + _NUGGETS[:, None]
    deviance = (energy[quiet] / variances + np.log(variances)).sum(axis=1)
    n_outside = n_observed - int(real.sum())
    if n_outside > 0:
        deviance += max(z @ z - energy.sum(), 0) / _NUGGETS + n_outside * np.log(_NUGGETS)
    # The noise that a strong signal adds is counted apart, so it is taken out here.
    nugget = _NUGGETS[deviance.argmin()] / (1 + (z**2).max() / reference_people)
    return Spectrum(eigenvalues, coordinates, max(nugget, _NUGGETS[0]))


@dataclass(frozen=True)
class Evidence:
    """Tested models as unit columns in the eigenbasis of the variants' LD."""

    models: np.ndarray
    model_factor: np.ndarray
    spectrum: Spectrum


def evidence_of(locus: Locus, chosen: np.ndarray) -> Evidence:
    """`evidence.models` indexes the window's models in the mask `chosen`."""
    ld = locus.ld.diagonalised()
    locus = replace(locus, ld=ld)
    completed = completed_of(locus)
    predictions = predict_models(locus, completed, chosen)
    return gather(completed, ld.eigenvalues, predictions, locus.n_reference)


def gather(
    completed: Completed,
    eigenvalues: np.ndarray,
    predictions: Predictions,
    reference_people: int | None,
) -> Evidence:
    """`eigenvalues` belong to the factor as it was before completion."""
    models = np.flatnonzero(~np.isnan(predictions.z))
    model_factor = predictions.factor[:, models]
    z, factor = completed.z, completed.factor
    if not completed.observed.all():
        variance = np.einsum("ij,ij->j", factor, factor)
        variants = np.flatnonzero(variance >= CONSTANTS.least_imputed_variance)
        spread = np.sqrt(variance[variants])
        z, factor = z[variants] / spread, factor[:, variants] / spread
        eigenvalues, vectors = checked(scipy.linalg.lapack.ssyevd(factor @ factor.T))
        factor, model_factor = vectors.T @ factor, vectors.T @ model_factor
    n_observed = int(completed.observed.sum())
    rotated = spectrum(z, factor, eigenvalues.astype(float), n_observed, reference_people)
    return Evidence(models, model_factor, rotated)
