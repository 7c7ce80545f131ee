"""Colocalisation, against the coloc package and against counting every pair of variants."""

import numpy as np
import pytest

from twasflow.methods.coloc import colocalise

FIRST = np.array([[1, 9, 12, 11, 2, 0, 3], [14, 13, 0, 1, 0, -1, 0], [8, 9, 6, 1, 0, -1, 0]], float)
SECOND = np.array([[0, 7, 10, 10.5, 1, 0, np.nan], [0, 0, 1, 0, 9, 8, np.nan]])
# What coloc.bf_bf of coloc 6.0.1 prints for these.
PP3 = [[0.00274538822, 0.47700650984], [0.27202229232, 0.510537753], [0.06389284479, 0.27465229033]]
PP4 = [[0.9962177088, 0.0534421064], [0.6800458285, 0.0231492643], [0.8583713521, 0.0230460213]]


def test_the_coloc_package_agrees():
    found = colocalise(FIRST, SECOND)
    np.testing.assert_allclose(found[..., 3], PP3, rtol=1e-8)
    np.testing.assert_allclose(found[..., 4], PP4, rtol=1e-8)


def test_a_signal_at_a_variant_that_the_other_study_lacks_is_not_compared():
    first = FIRST.copy()
    first[0, -1] = 30
    found = colocalise(first, SECOND)
    assert np.isnan(found[0]).all()
    np.testing.assert_allclose(found[1:, :, 4], PP4[1:], rtol=1e-8)
    assert np.isnan(colocalise(first, SECOND * np.nan)).all()


@pytest.mark.parametrize("seed", range(5))
def test_counting_every_pair_agrees(seed):
    first, second = np.random.default_rng(seed).normal(3, 4, size=(2, 1, 12))
    pairs = np.exp(first.T + second)
    weights = [1, 1e-4 * np.exp(first).sum(), 1e-4 * np.exp(second).sum()]
    weights += [1e-8 * pairs[~np.eye(12, dtype=bool)].sum(), 5e-6 * pairs.trace()]
    np.testing.assert_allclose(colocalise(first, second)[0, 0], weights / np.sum(weights))


def test_huge_bayes_factors():
    peaks = 5000 * np.eye(2)
    np.testing.assert_allclose(colocalise(peaks, peaks)[..., 4], np.eye(2), atol=1e-12)
