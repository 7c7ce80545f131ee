"""X'WX where a window's own effects move the weights, from the stored LD and a sample of people.

Covariates move people's weights too, but without regard to their genotypes. What is left is the
part of W that follows the genetic predictor. It is a small share of W, so a sample serves for it.
"""

from dataclasses import dataclass

import numpy as np

from twasflow.data.ld import Ld
from twasflow.ld.factor import filled, suits_kernels

_STRATA, _PER_STRATUM = 256, 64
# With fewer people, the whole cohort takes little longer than the sample.
LEAST_PEOPLE = 3 * _STRATA * _PER_STRATUM
_WEIGHT_LEVELS = 1 << 20


@dataclass(frozen=True)
class TiltSample:
    people: np.ndarray
    # For each stratum's sampled people: the weight that each stands for, beyond the mean.
    excess: np.ndarray
    total_weight: float

    def of(self, genotypes: np.ndarray) -> np.ndarray:
        from twasflow.ld.call_kernels import take_people

        taken = np.empty((len(genotypes), len(self.people)), genotypes.dtype)
        take_people(genotypes, self.people, taken)
        return taken


def draw_sample(rows: np.ndarray, predictor: np.ndarray, weights: np.ndarray) -> TiltSample:
    """As many people from each stratum of the predictor. It and `weights` follow `rows`."""
    order = np.argsort(predictor)
    edges = np.arange(_STRATA + 1) * len(rows) // _STRATA
    excess = np.add.reduceat(weights[order] - weights.mean(), edges[:-1]) / _PER_STRATUM
    size = _STRATA * _PER_STRATUM
    chosen = order[(2 * np.arange(size) + 1) * len(rows) // (2 * size)]
    return TiltSample(rows[chosen].astype(np.uint32), excess, float(weights.sum()))


def tilted_information(
    stored: Ld, means: np.ndarray, sds: np.ndarray, sample: TiltSample, genotypes: np.ndarray
) -> np.ndarray:
    """`genotypes` are the sample's, variants by people. Only the intercept is projected out."""
    products, sums = _excess_products(genotypes, means, sample.excess)
    scaled = stored.factor * (sds * np.sqrt(sample.total_weight)).astype(np.float32)
    products += scaled.T @ scaled
    products -= np.outer(sums / sample.total_weight, sums)
    return products


def _excess_products(
    genotypes: np.ndarray, means: np.ndarray, excess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted products and sums of the genotypes less their means."""
    if suits_kernels(genotypes.dtype, genotypes.shape[1]):
        from twasflow.ld.calls import weighted_products

        unit = np.abs(excess).max() / _WEIGHT_LEVELS
        total, sums, products = weighted_products([genotypes], means, np.rint(excess / unit))
        centred = sums - total * (means - 1)
        products -= np.outer(sums, means - 1) + np.outer(means - 1, centred)
        return unit * products, unit * centred
    weights = np.repeat(excess, _PER_STRATUM)
    products, sums = np.zeros((len(means), len(means))), np.zeros(len(means))
    for sign in (1, -1):
        own = np.flatnonzero(sign * weights > 0)
        roots = np.sqrt(sign * weights[own]).astype(np.float32)
        values = filled(genotypes.take(own, axis=1), means)
        values -= means.astype(np.float32)[:, None]
        values *= roots
        products += sign * (values @ values.T)
        sums += sign * (values @ roots)
    return products, sums
