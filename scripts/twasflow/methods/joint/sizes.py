"""The joint model's ladder of effect sizes, on the scale of z, and the likelihood of each rung.

A rung is a normal around plus or minus its centre. Mixed, the rungs give a bell around zero as well
as effects that are all large, so the shape of a trait's effects is learned and not assumed.
"""

import numpy as np
from scipy.special import ndtr

from twasflow.methods.candidates import EVIDENT_BAYES_FACTOR

CENTRES = np.array([0, 5, 7.5, 11, 17, 30, 0])
DEVIATIONS = np.array([3, 1.3, 1.7, 2.6, 4.5, 10, 80])
SQUARES = CENTRES**2 + DEVIATIONS**2
# Most effects are small, and none is ruled out.
SIZE_WEIGHTS = np.array([0.4, 0.2, 0.15, 0.1, 0.08, 0.05, 0.02])
# The share of a gene's effect, as a variance, that its causal model predicts.
ACCURACIES = np.array([0.96, 0.8, 0.55, 0.3])
ACCURACY_WEIGHTS = np.array([0.15, 0.35, 0.3, 0.2])
# The chance that a model of each accuracy is the causal tissue's, and no proxy for a missing one.
OWN_TISSUE = np.array([1, 0.99, 0.98, 0.9])

# The gene's size by a missed eQTL's: about a third of it, log-normally. The smallest are unseen.
_EDGES = np.array([2, 4, 6.3, 9.3, 14, 23, 45, np.inf])
MISSED_SIZES = np.diff(ndtr(np.log(_EDGES / (0.35 * np.sqrt(SQUARES)[:, None])) / 0.55), axis=1)


def evident_share(bayes: np.ndarray, nothing: float) -> np.ndarray:
    """Near one where the data point at a candidate, near zero where they only allow it."""
    return bayes / (bayes + EVIDENT_BAYES_FACTOR * nothing)


class Rungs:
    """One effect of known information. The arguments broadcast against each other."""

    def __init__(self, centres: np.ndarray, variances: np.ndarray, information: np.ndarray) -> None:
        shrinkage = 1 / (1 + variances * information)
        self._centres, self._information = centres, information
        self._shrinkage = shrinkage
        self._variance, self._centre = variances * shrinkage, centres * shrinkage
        self._constant = (np.log(shrinkage) - centres * self._centre * information) / 2 - np.log(2)

    def log_bayes(self, score: np.ndarray) -> np.ndarray:
        pull = self._centre * np.abs(score)
        # Either sign. The floor keeps out denormal numbers, which are slow.
        either = np.log(1 + np.exp(np.maximum(-2 * pull, -40)))
        return either + pull + self._variance * (score**2 / 2) + self._constant

    def mean(self, score: np.ndarray) -> np.ndarray:
        return self._variance * score + self._centre * np.tanh(self._centre * score)

    def faint_chance(self) -> np.ndarray:
        """The chance that a real effect would not be evident."""
        needed = np.log(EVIDENT_BAYES_FACTOR) - self._constant - np.log(2) * (self._centres == 0)
        centre, information = self._centre, np.maximum(self._information, 1e-9)
        least = 2 * needed / (centre + np.sqrt(centre**2 + 2 * self._variance * needed))
        expected, spread = self._centres * information, np.sqrt(information / self._shrinkage)
        return ndtr((least - expected) / spread) - ndtr((-least - expected) / spread)
