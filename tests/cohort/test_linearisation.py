"""The shortcuts of linearisation, against the fit that takes none."""

import numpy as np
import pytest
import statsmodels.api as sm

from benchmarks import cohort_blocks as blocks
from benchmarks.cohort_shortcuts import SCENARIOS, compare, simulate_cohort, simulate_trait


@pytest.fixture(scope="module")
def cohorts():
    rng = np.random.default_rng(1)
    return {mixed: simulate_cohort(20_000, mixed, rng) for mixed in (False, True)}


@pytest.mark.parametrize("name", SCENARIOS)
def test_shortcuts_keep_pips_within_a_hundredth(cohorts, name):
    scenario, rng = SCENARIOS[name], np.random.default_rng(2)
    block = cohorts[scenario.two_ancestries]
    for z in (4, 12):
        found = compare(block, simulate_trait(block, scenario, z, rng))
        assert found.converged
        assert found.pips.max() < 0.01


def test_a_window_without_signal_reads_no_genotypes(cohorts, monkeypatch):
    people = simulate_trait(cohorts[False], SCENARIOS["1:50"], 0, np.random.default_rng(3))
    monkeypatch.delattr(blocks.HeldGenotypes, "read")
    assert all(each.ld is cohorts[False].ld for each in blocks.linearised(cohorts[False], people))


@pytest.mark.parametrize("dosages", [False, True])
def test_a_rare_diseases_large_effect_settles_at_the_probit_estimate(cohorts, dosages):
    """The score at the null overshoots this effect by far."""
    rng, block = np.random.default_rng(4), cohorts[False]
    values = block.genotypes.values
    if dosages:
        values = (0.9 * values + rng.random(values.shape) / 5).astype(np.float32)
        block = blocks.make_block(values, block.window.weights(block.window.home))
    causal = np.abs(cohorts[False].window.means - 0.1).argmin()
    people = blocks.draw_outcome(1.2 * values[causal], 1 / 51, rng)
    exact = sm.Probit(people.values, sm.add_constant(values[causal].astype(float))).fit(disp=0)
    at_null, at_fit = (
        each.z[causal] / each.scale[causal] / block.window.sds[causal]
        for each in blocks.linearised(block, people)
    )
    assert abs(at_null) > 1.3 * abs(exact.params[1])
    assert at_fit == pytest.approx(exact.params[1], rel=0.01)


def test_a_window_with_nothing_to_test_passes_through():
    rng = np.random.default_rng(5)
    block = blocks.make_block(rng.binomial(2, 0.01, (5, 1_000)).astype(np.int8), np.eye(5, 2))
    _, window = blocks.linearised(block, blocks.draw_outcome(np.zeros(1_000), 1 / 51, rng))
    assert blocks.fit_mfabio(window) is None


@pytest.mark.parametrize("dosages", [False, True])
def test_a_sample_gives_a_biobanks_information_at_the_fitted_effects(dosages, monkeypatch):
    rng = np.random.default_rng(6)
    block = blocks.simulate_block(150_000, 40, 9, rng)
    if dosages:
        values = 0.9 * block.genotypes.values + rng.random((40, 150_000), np.float32) / 5
        block = blocks.make_block(values.astype("f"), block.window.weights(block.window.home))
    predictor = blocks.effect_for(10, 150_000, 1 / 51) * block.expression([0])[0]
    people = blocks.draw_outcome(predictor, 1 / 51, rng)
    exact = blocks.linearised(block, people, leniency=0)[1]
    monkeypatch.delattr("twasflow.cohort.linearisation._own_ld")
    quick = blocks.linearised(block, people)[1]
    ours, stored, truth = (ld.factor.T @ ld.factor for ld in (quick.ld, block.ld, exact.ld))
    assert np.abs(ours - truth).max() < np.abs(stored - truth).max() / 5
    np.testing.assert_allclose(
        blocks.fit_mfabio(quick).pip, blocks.fit_mfabio(exact).pip, atol=0.01
    )
