"""Tissues whose noise is correlated, as when they share donors."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from joint_windows import banded
from twasflow.methods.eqtls.finemap import fine_map_gene
from twasflow.methods.eqtls.learning import Marginals, learn_prior
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.summary import worth_a_model

VARIANTS, PEOPLE = 60, 400
LD = banded(VARIANTS, 0.8)
FACTOR = np.linalg.cholesky(LD).T
FLAT = np.full(VARIANTS, 1 / VARIANTS)


def alike(count, r):
    return r + (1 - r) * np.eye(count)


def drawn(effects, correlation, rng):
    noise = np.linalg.cholesky(correlation) @ rng.standard_normal(effects.shape) @ FACTOR
    return PEOPLE**0.5 * effects @ LD + noise


@pytest.mark.parametrize("size", [0.15, 0.6])
def test_one_effect_equals_a_sum_over_every_pattern_with_correlated_noise(size):
    noise, effects = alike(3, 0.5), np.zeros((3, VARIANTS))
    prior = EqtlPrior(n_effects=1, most_effects=1, untagged=0, noise_correlation=noise.tolist())
    effects[:2, 20] = size
    z = drawn(effects, noise, np.random.default_rng(1))
    mass, first = np.zeros(VARIANTS), np.zeros((3, VARIANTS))
    for (m, weight), active, sign, acts in product(
        zip(prior.sizes * PEOPLE**0.5, prior.size_weights, strict=True),
        prior.activities,
        (-1, 1),
        map(np.array, product([0, 1], repeat=3)),
    ):
        mean, spread = sign * m * acts, np.diag((prior.spread * m * acts) ** 2)
        log_ratio = multivariate_normal.logpdf(z.T, mean, noise + spread)
        log_ratio -= multivariate_normal.logpdf(z.T, cov=noise)
        term = weight / 6 * np.where(acts, active, 1 - active).prod() * np.exp(log_ratio)
        mass += term
        first += term * (mean + (z.T - mean) @ np.linalg.solve(noise + spread, spread)).T
    total = mass.sum() + VARIANTS * (1 - prior.presence) / prior.presence
    fit = fine_map_gene(z, np.full(3, PEOPLE), FACTOR, FLAT, np.inf, prior)
    assert fit.pip == pytest.approx(mass / total, abs=0.02)
    assert fit.weights == pytest.approx(first / total / PEOPLE**0.5, abs=0.01)


def modelled(noise):
    """The learned correlations, and how often genes without and with an eQTL get a model."""
    rng, n, genes = np.random.default_rng(0), np.full(8, PEOPLE), []
    for number in range(90):
        effects = np.zeros((8, VARIANTS))
        effects[:, rng.integers(VARIANTS)] = 0.25 * (number % 3 == 0)
        known = FACTOR, np.inf, np.arange(VARIANTS), np.nan, np.nan, np.arange(8)
        genes.append(Marginals(drawn(effects, noise, rng), n, *known))
    prior = learn_prior(genes, EqtlPrior(learning_steps=4), 8)
    explained = (((gene.fit(prior).weights @ FACTOR.T) ** 2).sum(axis=1) for gene in genes)
    kept = np.reshape([worth_a_model(r2, n).any() for r2 in explained], (-1, 3))
    return np.array(prior.noise_correlation), kept[:, 1:].mean(), kept[:, 0].mean()


@pytest.mark.parametrize("noise", [np.eye(8), alike(8, 0.5), np.kron(np.eye(2), alike(4, 0.5))])
def test_shared_noise_is_measured_and_makes_no_eqtls(noise):
    learned, null, real = modelled(noise)
    assert learned == pytest.approx(noise, abs=0.08)
    assert null < 0.05
    assert real > 0.9


def test_a_gene_gets_as_many_effects_as_it_has_eqtls():
    effects = np.zeros((1, 200))
    effects[0, 5::20] = 0.25
    factor = np.linalg.cholesky(banded(200)).T
    z = 30 * effects @ banded(200)
    fit = fine_map_gene(z, np.array([900]), factor, np.full(200, 1 / 200), np.inf, EqtlPrior())
    assert np.flatnonzero(fit.pip > 0.9).tolist() == list(range(5, 200, 20))
