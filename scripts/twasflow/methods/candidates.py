"""What one single effect can be, and each candidate's Bayes factor and posterior mean."""

from dataclasses import dataclass

import numpy as np

# Prior variances of an effect on the scale of z. A prior mixes over them.
VARIANCES = np.array([10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0])
# Near to an inverse gamma of shape 1/2: most effects are small, and none is ruled out.
VARIANCE_WEIGHTS = VARIANCES**-0.5 / (VARIANCES**-0.5).sum()
EVIDENT_BAYES_FACTOR = 100


@dataclass(frozen=True)
class Weighed:
    """Candidates by variances: log Bayes factors, and the candidate's own mean effect.

    Candidates run along memory, which makes sums over them fast.
    """

    log_bayes: np.ndarray
    own_mean: np.ndarray

    def evident_share(self) -> np.ndarray:
        """Near one where the data point at the candidate, near zero where they only allow it."""
        return 1 / (1 + EVIDENT_BAYES_FACTOR * np.exp(-np.clip(self.log_bayes, -50, 50)))


class Candidates:
    """Each column of a likelihood is a candidate, with a normal effect on that column alone."""

    def __init__(self, columns: np.ndarray) -> None:
        information = np.einsum("ij,ij->j", columns, columns, dtype=np.float64)
        shrinkage = 1 / (1 + np.outer(VARIANCES, information))
        self._variance, self._occam = VARIANCES[:, None] * shrinkage, np.log(shrinkage) / 2

    def weigh(self, score: np.ndarray) -> Weighed:
        own_mean = self._variance * score
        return Weighed((own_mean * (score / 2) + self._occam).T, own_mean.T)
