from dataclasses import replace

import numpy as np
import pytest

from benchmarks import cohort_blocks as blocks
from twasflow.constants import CONSTANTS
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.ld import SampleLd
from twasflow.data.window import ModelEqtls
from twasflow.ld import thinning
from twasflow.ld.genotypes import GenotypeLd
from twasflow.ld.stored import PackedLd


@pytest.fixture(scope="module")
def block():
    return blocks.simulate_block(3_000, 900, 12, np.random.default_rng(3))


@pytest.fixture
def choose(block, monkeypatch):
    monkeypatch.setattr(thinning, "CONSTANTS", replace(CONSTANTS, ld_entries=500**2, most_leads=3))
    source = GenotypeLd(block.genotypes, block.window.means)
    return lambda window: thinning.choose_variants(window, source, 3_000)


def test_a_dense_window_keeps_its_weighted_variants_and_a_tag_for_the_rest(block, choose):
    whole = block.window
    thinned = thinning.trait_window(whole, choose(whole), np.zeros(900))
    assert 250 < len(thinned.variants) <= 500
    np.testing.assert_array_equal(thinned.variants[thinned.weighted], whole.weighted)
    tagging = (np.corrcoef(block.genotypes.values)[thinned.variants] ** 2).max(axis=0)
    assert tagging.min() > 0.35
    assert tagging.mean() > 0.85


def test_lead_variants_stay(block, choose):
    chosen = choose(block.window)
    gone, z = np.flatnonzero(~chosen.kept), np.zeros(900)
    z[gone[:5]], z[gone[-2:]] = [-30, 29, 28, 27, 26], [5, 6]
    back = np.setdiff1d(
        thinning.trait_window(block.window, chosen, z).variants, np.flatnonzero(chosen.kept)
    )
    assert back.tolist() == [*gone[:3], gone[-1]]


def test_an_eqtls_credible_set_stays(block, choose):
    gone = np.flatnonzero(~choose(block.window).kept)[::10][:6]
    chance = np.array([[0.5, 0.3, 0.15, 0.001, 0.1, 0.1]] * 2)
    effect, none = np.array([0, 0, 0, 0, 1, 1]), np.zeros(0, int)
    eqtls = GeneEqtls(effect, gone, np.zeros(6), chance, chance, chance, *[none] * 4)
    kept = choose(replace(block.window, eqtls=[ModelEqtls(np.array([0]), eqtls)])).kept
    assert kept[gone].tolist() == [True] * 3 + [False] * 3


def test_thinning_meets_its_limit_without_any_ld():
    rows = blocks.standardise(np.random.default_rng(4).normal(size=(700, 400))) / 20
    must_keep = np.arange(700) % 10 == 0
    kept = thinning.thin(lambda some, others: rows[some] @ rows[others].T, must_keep, 100)
    assert kept.sum() == 100
    assert kept[must_keep].all()


def test_stored_ld_takes_less_room_and_keeps_its_correlations(block):
    packed = PackedLd.of(block.ld)
    assert packed.weak.nbytes + packed.strong.nbytes < 0.7 * block.ld.factor.nbytes
    ld = packed.unpacked()
    factor = ld.factor.astype(float)
    np.testing.assert_allclose(factor.T @ factor, np.corrcoef(block.genotypes.values), atol=5e-6)
    np.testing.assert_allclose((factor**2).sum(axis=1), ld.eigenvalues, rtol=2e-3)


@pytest.mark.parametrize("missing", [0, 0.05])
def test_a_small_samples_genotypes_serve_as_its_factor(missing):
    rng = np.random.default_rng(5)
    calls = blocks.draw(blocks.population(300, rng), 100, rng)
    calls = calls[calls.std(axis=1) > 0.3]
    calls[rng.random(calls.shape) < missing] = -9
    means = np.array([row[row >= 0].mean() for row in calls])
    source, rows = GenotypeLd(blocks.HeldGenotypes(calls), means), np.arange(len(calls))
    expected = np.corrcoef(np.where(calls < 0, means[:, None], calls))
    factor = source.sample(rows)
    np.testing.assert_allclose(factor.T @ factor, expected, atol=2e-6)
    ld = SampleLd(factor, None).diagonalised()
    np.testing.assert_allclose(ld.scores, (expected**2).sum(axis=1), rtol=1e-5)
    assert source.sample(rows[:50]) is None


def test_a_windows_factor_is_the_same_whatever_window_came_before():
    rng = np.random.default_rng(6)
    calls = rng.integers(0, 3, (300, 50)).astype(np.int8)

    def fresh():
        return GenotypeLd(blocks.HeldGenotypes(calls), calls.mean(axis=1))

    source = fresh()
    for _ in range(40):
        start = rng.integers(200)
        rows = np.delete(np.arange(start, start + 100), rng.integers(100, size=rng.integers(3)))
        assert np.array_equal(source.sample(rows), fresh().sample(rows))
