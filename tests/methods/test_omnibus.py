import numpy as np
import pytest
from scipy import stats

from twasflow.methods.omnibus import omnibus_p


@pytest.mark.parametrize(("tissues", "own"), [(2, 1), (5, 0), (5, 0.3), (49, 0.5), (49, 3)])
def test_uniform_under_the_null(tissues, own):
    rng = np.random.default_rng(tissues)
    factor = rng.normal(size=(60, 1)) + own * rng.normal(size=(60, tissues))
    factor /= np.linalg.norm(factor, axis=0)
    p = [omnibus_p(z, factor.T @ factor) for z in rng.normal(size=(1000, 60)) @ factor]
    assert stats.kstest(p, "uniform").pvalue > 0.001


def test_one_model_keeps_its_own_p_however_often_it_is_copied():
    for copies in (1, 4):
        p = omnibus_p(np.full(copies, -9.0), np.ones((copies, copies)))
        assert p == pytest.approx(2 * stats.norm.sf(9), rel=1e-6, abs=0)


def test_stacked_genes_each_get_their_own_p():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(6, 1, 30)) + rng.random((6, 1, 1)) * rng.normal(size=(6, 4, 30))
    correlations, z = np.array(list(map(np.corrcoef, factors))), rng.normal(size=(6, 4))
    np.testing.assert_allclose(omnibus_p(z, correlations), list(map(omnibus_p, z, correlations)))
