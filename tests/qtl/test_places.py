import numpy as np
import pytest
from scipy import stats

from twasflow.methods.eqtls.places import unseen_places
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


def test_a_genes_body_gets_its_share_and_the_rest_may_lie_beyond_the_variants():
    ends = START + np.array([[400_000, 480_000, 480_000], [-90_000, -50_000, np.nan]])
    shares = unseen_places(POSITIONS, ends, *PRIOR.distances, 0.3)
    body, expected = np.abs(POSITIONS - START - 440_000) < 43_000, []
    for starts in (ends[0, 2:], ends[1, :2]):
        below = stats.laplace.cdf(POSITIONS[[0, -1], None, None], starts[:, None], PRIOR.reaches)
        inside = (below[1] - below[0]).mean(axis=0) @ PRIOR.reach_weights
        expected.append(inside * laplace_mixture(POSITIONS, *starts))
    expected[0] = 0.7 * expected[0] + 0.3 * body / body.sum()
    np.testing.assert_allclose(shares, expected, rtol=1e-4)
