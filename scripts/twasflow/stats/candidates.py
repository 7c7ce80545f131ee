"""What one single effect can be, and each candidate's Bayes factor and posterior mean."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erf

# Prior variances of an effect on the scale of z. Each prior mixes over them.
VARIANCES = np.array([10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0])
# Near to an inverse gamma of shape 1/2: most effects are small, and none is ruled out.
VARIANCE_WEIGHTS = VARIANCES**-0.5 / (VARIANCES**-0.5).sum()
_EVIDENT_BAYES_FACTOR = 100


def by_variance(values: np.ndarray) -> np.ndarray:
    """Repeat for each variance. Candidates run along memory, which makes sums over them fast."""
    return np.tile(values, (len(VARIANCES), 1)).T


@dataclass(frozen=True)
class Weighed:
    """Candidates by variances: log Bayes factors, and the candidate's own mean effect."""

    log_bayes: np.ndarray
    own_mean: np.ndarray
    # For spreading a model's effect over its gene: scores and shrinkage in the gene's eigenbasis.
    rotated_score: np.ndarray
    shrinkage: np.ndarray

    def evident_share(self) -> np.ndarray:
        """Near one where the data point at the candidate, near zero where they only allow it."""
        return 1 / (1 + _EVIDENT_BAYES_FACTOR * np.exp(-np.minimum(self.log_bayes, 50)))


class Candidates:
    """The columns of a likelihood: first those that belong to a gene, then any variants.

    A model's effect has covariance V (e e' + spread I) over all the models of its gene.
    With no spread, it falls on that model alone, as a variant's does.
    """

    def __init__(self, columns: np.ndarray, genes: np.ndarray, spread: np.ndarray) -> None:
        self.count = columns.shape[1]
        self._information = np.einsum("ij,ij->j", columns, columns, dtype=np.float64)
        self._shared = len(genes) if spread.any() else 0
        self._spread = spread[: self._shared, None] * VARIANCES
        self._same_gene = np.equal.outer(genes[: self._shared], genes[: self._shared]).astype(float)
        self._rotation = np.zeros_like(self._same_gene)
        self._eigenvalues = np.zeros(self._shared)
        for gene in np.unique(genes[: self._shared]):
            members = np.flatnonzero(genes == gene)
            own = columns[:, members].astype(np.float64)
            values, self._rotation[np.ix_(members, members)] = np.linalg.eigh(own.T @ own)
            self._eigenvalues[members] = np.maximum(values, 0)
        self._noise = np.nan

    def _set_noise(self, noise: float) -> None:
        """Everything that does not depend on the score."""
        shared = self._shared
        self._noise = noise
        self._gene_information = self._eigenvalues[:, None] / noise
        self._shrinkage = 1 / (1 + self._spread * self._gene_information)
        information = by_variance(self._information / noise)
        information[:shared] = self._rotation**2 @ (self._gene_information * self._shrinkage)
        self._variance = VARIANCES / (1 + VARIANCES * information)
        self._occam = np.log(self._variance / VARIANCES) / 2
        self._occam[:shared] += self._same_gene @ np.log(self._shrinkage) / 2

    def weigh(self, score: np.ndarray, noise: float) -> Weighed:
        if noise != self._noise:
            self._set_noise(noise)
        shared = self._shared
        scores = by_variance(score / noise)
        rotated = self._rotation.T @ scores[:shared, :1]
        scores[:shared] = self._rotation @ (self._shrinkage * rotated)
        own_mean = self._variance * scores
        log_bayes = np.multiply(scores, own_mean, out=scores)
        log_bayes *= 0.5
        log_bayes += self._occam
        log_bayes[:shared] += self._same_gene @ (self._spread * self._shrinkage * rotated**2) / 2
        return Weighed(log_bayes, own_mean, rotated, self._shrinkage)

    def faint_chance(self) -> np.ndarray:
        """By candidate and variance, the chance that a real effect would not be evident."""
        signal = np.maximum(np.expm1(-2 * self._occam), 1e-9)
        return erf(np.sqrt((np.log(_EVIDENT_BAYES_FACTOR) - self._occam) / signal))

    def mean(self, weighed: Weighed, posterior: np.ndarray) -> np.ndarray:
        """The effect's mean on every column, given its posterior over candidates and variances."""
        shared = self._shared
        own = posterior * weighed.own_mean
        mean = own.sum(axis=1)
        left = (self._same_gene @ posterior[:shared]) * weighed.rotated_score
        left -= self._gene_information * (self._rotation.T @ own[:shared])
        mean[:shared] += self._rotation @ (self._spread * weighed.shrinkage * left).sum(axis=1)
        return mean

    def model_means(self, weighed: Weighed, n_models: int) -> np.ndarray:
        """A model's whole mean effect, by variance, given that it is the candidate."""
        means = weighed.own_mean[:n_models].copy()
        if self._shared:
            # Its own column also takes its part of the spread, whose variance is spread times V.
            means *= 1 + self._spread[:n_models] / VARIANCES
        return means
