from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from twasflow.compiled import decay
from twasflow.methods.eqtls.finemap import fine_map_gene
from twasflow.methods.eqtls.point_weights import eqtls_from_weights
from twasflow.methods.eqtls.prior import EqtlPrior

PRIOR = EqtlPrior()
LD = 0.8 ** np.abs(np.subtract.outer(np.arange(60), np.arange(60)))
FACTOR = np.linalg.cholesky(LD).T
FLAT = np.full(60, 1 / 60)


def drawn(effects, n, rng):
    return np.sqrt(n)[:, None] * effects @ LD + rng.standard_normal(effects.shape) @ FACTOR


def test_decay_is_the_exponential():
    points = np.linspace(0, 30, 200)
    assert [decay(x) for x in points] == pytest.approx(np.exp(-points), rel=2e-4)


def test_one_effect_equals_a_sum_over_every_pattern_of_tissues():
    prior, n = replace(PRIOR, n_effects=1, most_effects=1, untagged=0), np.array([150.0, 400, 300])
    effects = np.zeros((3, 60))
    effects[:2, 20] = 0.2
    z = drawn(effects, n, np.random.default_rng(1))
    mass, first = np.zeros(60), np.zeros((3, 60))
    for (size, weight), (active, share), sign, acts in product(
        zip(prior.sizes, prior.size_weights, strict=True),
        zip(prior.activities, prior.activity_weights, strict=True),
        (-1, 1),
        map(np.array, product([0, 1], repeat=3)),
    ):
        mean, variance = sign * size * acts[:, None], (prior.spread * size * acts[:, None]) ** 2
        root = np.sqrt(n)[:, None]
        ratio = norm.pdf(z, root * mean, np.sqrt(1 + root**2 * variance)) / norm.pdf(z)
        term = weight / 2 * share * np.where(acts, active, 1 - active).prod() * ratio.prod(axis=0)
        mass += term
        first += term * (mean + variance * root * z) / (1 + root**2 * variance)
    total = mass.sum() + 60 * (1 - prior.presence) / prior.presence
    fit = fine_map_gene(z, n, FACTOR, FLAT, np.inf, prior)
    assert fit.pip == pytest.approx(mass / total, abs=1e-4)
    assert fit.weights == pytest.approx(first / total, abs=1e-4)


def test_an_effect_of_one_tissue_among_many_is_found_there_alone():
    n, effects = np.full(49, 300.0), np.zeros((49, 60))
    effects[:, 10], effects[7, 45] = 0.2, -0.5
    z = drawn(effects, n, np.random.default_rng(2))
    eqtls = fine_map_gene(z, n, FACTOR, FLAT, np.inf, PRIOR).eqtls
    assert eqtls.probability[:, eqtls.variant == 10].sum(axis=1).min() > 0.5
    specific = eqtls.probability[:, abs(eqtls.variant - 45) < 3].sum(axis=1)
    assert specific[7] > 0.9
    assert np.delete(specific, 7).max() < 0.3


def test_swapping_alleles_swaps_the_weights_signs():
    rng = np.random.default_rng(3)
    n, effects, signs = np.array([200.0, np.nan]), np.zeros((2, 60)), rng.choice([-1, 1], 60)
    effects[:, [12, 40]] = 0.3, -0.2
    z = drawn(effects, np.array([200, 400]), rng)
    z[0, ::7] = np.nan
    first = fine_map_gene(z, n, FACTOR, FLAT, 500, PRIOR)
    second = fine_map_gene(z * signs, n, FACTOR * signs, FLAT, 500, PRIOR)
    assert first.pip.max() > 0.5
    assert second.weights == pytest.approx(first.weights * signs, abs=1e-4)


def test_the_scale_of_point_weights_does_not_matter():
    weights, unknown = np.zeros((1, 60)), np.array([np.nan])
    weights[0, [12, 40]] = 1, -0.8
    first, second = (
        eqtls_from_weights(weights * scale, unknown, unknown, FACTOR, FLAT, PRIOR)
        for scale in (1, 0.01)
    )
    assert first.variant[first.probability[0].argmax()] == 12
    assert second.probability == pytest.approx(first.probability, abs=1e-4)
