import numpy as np
import pytest
from scipy import stats

from twasflow.methods.fdr import benjamini_hochberg, inflation, minus_log10_p, p_value, q_from_pips


def test_p_values_hold_past_the_range_of_floats():
    z = np.array([0, -1.96, 6, 30])
    np.testing.assert_allclose(p_value(z), stats.chi2.sf(z**2, 1))
    np.testing.assert_allclose(minus_log10_p(z), -np.log10(stats.chi2.sf(z**2, 1)), atol=1e-12)
    mills = (100**2 / 2 + np.log(100 * np.sqrt(np.pi / 2))) / np.log(10)
    assert minus_log10_p(np.array(100.0)) == pytest.approx(mills, abs=1e-3)


def test_benjamini_hochberg_equals_scipys_and_skips_untested_models():
    p = np.random.default_rng(0).beta(0.3, 1, 300).round(3)
    p[::5] = np.nan
    q, tested = benjamini_hochberg(p), ~np.isnan(p)
    np.testing.assert_allclose(q[tested], stats.false_discovery_control(p[tested]))
    assert np.isnan(q[~tested]).all()


def test_tied_pips_share_the_last_of_their_q():
    q = q_from_pips(np.array([0.5, 1, 0.8, 0.8 + 1e-13, 0]))
    np.testing.assert_allclose(q, [0.9 / 4, 0, 0.4 / 3, 0.4 / 3, 1.9 / 5])
    assert not len(q_from_pips(np.zeros(0)))


def test_q_is_the_false_share_where_pips_are_calibrated():
    rng = np.random.default_rng(1)
    pips = rng.beta(0.3, 0.3, 50_000)
    false = rng.random(len(pips)) > pips
    assert false[q_from_pips(pips) <= 0.05].mean() == pytest.approx(0.05, abs=0.005)


def test_inflation_is_the_variance_of_normal_scores():
    z = np.append(np.random.default_rng(2).normal(0, 2, 100_000), np.nan)
    assert inflation(z) == pytest.approx(4, rel=0.03)
