import numpy as np
import pytest
from scipy import stats

from twasflow.methods.eqtls.places import near_genes
from twasflow.methods.eqtls.prior import EqtlPrior

PRIOR = EqtlPrior()
# As on the last chromosome, where single precision would lose the bases.
START = 23_000_000_000
POSITIONS = START + np.sort(np.random.default_rng(0).integers(0, 1_000_000, 300))


def laplace_mixture(positions, *ends):
    parts = stats.laplace.pdf(positions[:, None, None], np.c_[list(ends)], PRIOR.reaches)
    density = parts.sum(axis=1) @ PRIOR.reach_weights
    return density / density.sum()


@pytest.mark.parametrize("length", [0, 80_000])
def test_eqtls_lie_at_a_mixture_of_exponential_distances(length):
    ends = START + 400_000, START + 400_000 + length
    expected = laplace_mixture(POSITIONS, *ends)
    np.testing.assert_allclose(PRIOR.place_weights(POSITIONS, *ends), expected, rtol=1e-4)


def test_a_genes_body_gets_its_share_and_nothing_leaves_the_span():
    ends = START + np.array([[400_000, 480_000, 480_000], [-90_000, -50_000, np.nan]])
    spans = np.array([[50, 250], [0, 100]])
    shares = near_genes(POSITIONS, spans, ends, *PRIOR.distances, 0.3)
    body = np.abs(POSITIONS - START - 440_000) < 43_000
    expected = np.array([0.3 * body / body.sum(), np.zeros(300)])
    expected[0, 50:250] += 0.7 * laplace_mixture(POSITIONS[50:250], ends[0, 2])
    expected[1, :100] = laplace_mixture(POSITIONS[:100], *ends[1, :2])
    np.testing.assert_allclose(shares, expected, rtol=1e-4)
