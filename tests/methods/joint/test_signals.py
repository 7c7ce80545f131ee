"""Signals, their variants and the background, with a reference's LD."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2, zscore

import twasflow
from joint_windows import Toy, banded
from twasflow.data.background import Peaks
from twasflow.methods.background import learn_background, with_background
from twasflow.methods.joint import Joint
from twasflow.methods.posterior import credible_set
from twasflow.methods.twas import associate

PEOPLE = 500


def sampled(correlation, rng):
    people = rng.standard_normal((PEOPLE, len(correlation))) @ np.linalg.cholesky(correlation).T
    return zscore(people).T @ zscore(people) / PEOPLE


def listed(locus):
    return Joint().learn([Joint().fit(locus)], locus.tissues, None).results[0].signals


@pytest.mark.parametrize("sizes", [(7,), (30,), (30, 12), (12, -9)])
def test_credible_sets_hold_their_variants_with_a_references_ld(sizes):
    rng, correlation, held, pips = np.random.default_rng(0), banded(120, 0.96), [], []
    toy = Toy(correlation, np.eye(120)[:, :1], np.zeros(1, int))
    for _ in range(30):
        causal, effects = rng.choice(120, len(sizes), replace=False), np.zeros(120)
        effects[causal] = sizes
        reference = replace(toy, correlation=sampled(correlation, rng))
        for signal in listed(reference.locus(toy.draw(effects, rng), PEOPLE)):
            held.append(np.isin(causal, signal.fit.variants[credible_set(signal.fit.pip)]).any())
            pips.append(signal.fit.pip.max())
    assert len(held) > 20 * len(sizes)
    assert np.mean(held) >= 0.9
    assert np.median(pips) > 0.3


def test_every_independent_hit_is_listed_whatever_the_background():
    effects = np.zeros(200)
    effects[[30, 90, 150]] = 9, -6, 6
    toy = Toy(banded(200), np.eye(200)[:, :1], np.zeros(1, int))
    background = np.where(np.arange(200) < 10, 1.0, 8.0)
    signals = listed(replace(toy.locus(toy.correlation @ effects), background=background))
    assert sorted(signal.fit.lead for signal in signals) == [30, 90, 150]
    assert min(signal.probability for signal in signals) > 0.9


@pytest.mark.parametrize("own_effect", [0, 9])
def test_a_peak_beyond_the_window_casts_no_shadow(own_effect):
    """The gene's one eQTL has a correlation of 0.4 with a variant outside, whose z is 25."""
    correlation = np.eye(61)
    correlation[:60, :60] = banded(60)
    correlation[60, :60] = correlation[:60, 60] = 0.4 * correlation[30, :60]
    z = 25 * correlation[60] + own_effect * correlation[30]
    toy = Toy(correlation[:60, :60], np.eye(60)[:, [30]], np.zeros(1, int))
    locus = replace(
        toy.locus(z[:60], PEOPLE, n=500, r2=0.2),
        nearby=lambda rows: lambda some, others: correlation[np.ix_(rows[some], rows[others])],
    )
    sums = associate(locus, z).background

    def signals(position):
        peaks = Peaks(np.array([60]), np.array([position]), z[60:])
        return listed(with_background(locus, replace(learn_background([]), peaks=peaks), sums))

    assert signals(1_000_000_000)[0].fit.strength > 80
    near = [signal.fit.strength**0.5 for signal in signals(2_000_000)]
    assert near == pytest.approx([own_effect] if own_effect else [], rel=0.2)


def test_a_signal_that_two_windows_see_is_listed_once():
    toy = Toy(banded(60, 0.98), np.eye(60)[:, :1], np.zeros(1, int))
    locus = toy.locus(7 * toy.correlation[30])
    halves = [(0, 0, 30), (1, 30, 60)]
    windows = [replace(locus.window, block=b, first_row=i, stop_row=j) for b, i, j in halves]
    fits = [Joint().fit(replace(locus, window=window)) for window in windows]
    assert [len(fit.signals) for fit in fits] == [1, 1]
    blocks = Joint().learn(fits, locus.tissues, None).results
    assert [len(block.signals) for block in blocks] == [0, 1]


@pytest.mark.parametrize("n_reference", [None, PEOPLE])
def test_adjusted_p_values_are_uniform_under_a_polygenic_null(n_reference):
    rng, loci = np.random.default_rng(1), []
    weights = np.kron(np.eye(40), [[1], [0.6], [0], [0], [0]])
    toys = [Toy(banded(200, r), weights, np.arange(40)) for r in (0.3, 0.8, 0.95)]
    seen = [replace(t, correlation=sampled(t.correlation, rng)) if n_reference else t for t in toys]
    empty = [toy.locus(np.zeros(200), n_reference) for toy in seen]
    for number in range(450):
        z = toys[number % 3].draw(rng.normal(0, 0.4, 200), rng)
        loci.append(replace(empty[number % 3], z=z))
    tested = [associate(locus, locus.z) for locus in loci]
    background = learn_background(block.background for block in tested)
    z = np.array([block.z for block in tested])
    adjusted = z / np.sqrt([background.variance(block.ld_scores) for block in tested])
    assert np.nanmedian(z**2) / chi2.median(1) > 1.5
    assert np.nanmedian(adjusted**2) / chi2.median(1) == pytest.approx(1, abs=0.05)
    assert np.mean(adjusted[2::3] ** 2 > chi2.isf(0.05, 1)) < 0.07

    origin = replace(loci[0].origin, z=loci[0].z, background=background)
    table = twasflow.twas(replace(loci[0], origin=origin))
    assert table["p_adjusted"].to_numpy() == pytest.approx(chi2.sf(adjusted[0] ** 2, 1))


def test_a_peak_with_many_proxies_is_found_behind_a_higher_one_that_is_no_signal():
    correlation = np.eye(80)
    correlation[:40, :40] = 0.98 + 0.02 * np.eye(40)
    toy = Toy(correlation, np.eye(80)[:, [79]], np.zeros(1, int))
    z = 3.1 * correlation[20]
    with_higher = z + 3.3 * correlation[55]
    leads = [[s.lead for s in Joint().fit(toy.locus(each)).signals] for each in (z, with_higher)]
    assert leads == [[20], [20]]


def test_a_peak_at_an_eqtl_that_the_gwas_lacks_has_rivals():
    """Twelve unlinked variants each tag the eQTL a little, and none of them is a signal."""
    correlation = np.eye(60)
    correlation[30, 18:30] = correlation[18:30, 30] = 0.25
    toy = Toy(correlation, np.eye(60)[:, [30]], np.zeros(1, int))
    z = 10 * correlation[30]
    typed = toy.fit(z, n=1000, r2=0.2).genes["pip"][0]
    z[30] = np.nan
    assert toy.fit(z, n=1000, r2=0.2).genes["pip"][0] == pytest.approx(typed, abs=0.1)


def test_a_far_peak_in_the_same_window_changes_no_pip():
    """The two halves are unlinked and 3 Mb apart, and only the reference's sampling joins them."""
    rng, correlation = np.random.default_rng(0), np.kron(np.eye(2), banded(150, 0.9))
    weights = np.zeros((300, 1))
    weights[[50, 100], 0] = 1, -0.8
    positions = np.arange(300) * 2000 + np.repeat([0, 3_000_000], 150)
    z = correlation @ (4.2 * Toy(correlation, weights, np.zeros(1, int)).model(0))
    for _ in range(10):
        known = {"ld": sampled(correlation, rng), "weights": weights, "positions": positions}
        known |= {"genes": ["gene"], "n_reference": PEOPLE, "n": 1000, "r2": 0.2}
        alone, beside = (
            twasflow.fine_map(twasflow.Locus.from_arrays(z=each, **known)).genes["pip"][0]
            for each in (z, z + 30 * correlation[225])
        )
        assert 0.1 < alone < 0.9
        assert beside == pytest.approx(alone, abs=0.15)


def test_a_peak_at_a_variant_that_the_gwas_lacks_shares_its_pip_with_tested_ones():
    correlation = np.eye(60)
    correlation[30, 18:30] = correlation[18:30, 30] = 0.25
    z = 10 * correlation[30]
    z[30] = np.nan
    (signal,) = listed(Toy(correlation, np.eye(60)[:, [30]], np.zeros(1, int)).locus(z))
    pips = dict(zip(signal.fit.variants, signal.fit.pip, strict=True))
    assert set(pips) == set(range(18, 31))
    # By (18): they explain at most d = 12 / 16 of it, and their r² with it sum to one.
    assert pips[30] <= 0.75 + 0.25 * 0.75 / 1.75
