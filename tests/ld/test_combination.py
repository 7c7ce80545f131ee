"""z ~ N(R D b, R) must hold of what the methods are given, as regressions in people show."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from three_ancestries import NAMES, PEOPLE, genotypes
from twasflow.data.sampling import Sampling
from twasflow.ld.combination import combine
from twasflow.ld.mixture import ReferenceColumns

COUNT, CAUSAL = 200, 140
RNG = np.random.default_rng(3)


class Cohorts:
    """`has` is, by ancestry, variants by people: whether the person counts for the variant."""

    def __init__(self, has, apart=False):
        self.has, self.apart = has, apart
        counts = [
            genotypes(name)[:COUNT, : own.shape[1]] for name, own in zip(NAMES, has, strict=False)
        ]
        self.centred = [own - own.mean(axis=1, keepdims=True) for own in counts]
        variances = np.array([own.var(axis=1) for own in counts])
        people = np.array([own.shape[1] for own in counts])
        lengths = np.sqrt(np.maximum(variances, 1e-9) * people[:, None])
        columns = [
            (own / length[:, None]).astype("f4")
            for own, length in zip(self.centred, lengths, strict=True)
        ]
        self.references = ReferenceColumns(columns, variances + 1e-12, variances > 0.01, people)
        self.shares = people / people.sum()
        self.tested = np.array([own.mean(axis=1) for own in has], "f4")

    def scores(self, traits):
        """By ancestry: variants' scores for each trait, and their information."""
        used = [own * has for own, has in zip(self.centred, self.has, strict=True)]
        scores = np.array([own @ trait for own, trait in zip(used, traits, strict=True)])
        return scores, np.array([(own**2).sum(axis=1) for own in used])

    def combined(self, scores, information):
        with np.errstate(invalid="ignore"):
            z, each = scores.sum(0) / np.sqrt(information.sum(0)), scores / np.sqrt(information)
        sampling = Sampling(self.shares, self.tested, *[each.astype("f4")] * self.apart)
        return combine(z, sampling, self.references), z

    def with_effects(self, effects):
        """With no noise. The effects are those of the causal variant, by ancestry."""
        return self.combined(
            *self.scores([b * own[CAUSAL] for b, own in zip(effects, self.centred, strict=False)])
        )

    def ld(self, combination):
        factor = combination.ld(self.references).factor
        return factor.T @ factor


def lacking(share, people):
    some = RNG.random(COUNT) < share
    some[CAUSAL] = True
    return ~(some[:, None] & people)


def by_study():
    lacks = RNG.choice(5, COUNT)
    lacks[CAUSAL] = 1
    return [np.repeat((lacks != at)[:, None], n // 4, axis=1) for at, n in enumerate(PEOPLE)]


CASES = {
    "one cohort lacks them": Cohorts([lacking(0.5, np.arange(1500) < 750)]),
    "unrelated people lack them": Cohorts([lacking(0.5, RNG.random((COUNT, 1500)) < 0.4)]),
    "pooled": Cohorts(by_study()),
    "apart": Cohorts(by_study(), apart=True),
}


@pytest.mark.parametrize("cohorts", CASES.values(), ids=CASES)
def test_an_effect_shows_in_each_z_as_the_ld_and_the_scale_say(cohorts):
    effect = 0.5
    combination, raw = cohorts.with_effects([effect] * 3)
    people = cohorts.references.n_people.sum()
    size = effect * combination.scale[CAUSAL] * np.sqrt(people)
    expected, ld = cohorts.ld(combination)[CAUSAL] * size, cohorts.ld(combination)
    assert_allclose(ld.diagonal()[~np.isnan(raw)], 1, atol=1e-4)
    linked = abs(expected) > 0.3 * size
    error, raw_error = (
        np.abs(own - expected)[linked].mean() / size for own in (combination.z, raw)
    )
    assert error < 0.02 < raw_error / 2
    assert np.nanargmax(abs(combination.z)) == CAUSAL


@pytest.mark.parametrize("cohorts", CASES.values(), ids=CASES)
def test_null_z_scores_have_the_ld_that_is_given(cohorts):
    rng = np.random.default_rng(0)
    noise = [rng.standard_normal((own.shape[1], 150)) for own in cohorts.has]
    scores, information = cohorts.scores(noise)
    draws = [cohorts.combined(scores[..., at], information)[0] for at in range(150)]
    seen = ~np.isnan(draws[0].z)
    z, ld = np.array([draw.z[seen] for draw in draws]), cohorts.ld(draws[0])[seen][:, seen]
    assert 0.92 < z.var() < 1.05
    # Differences of neighbours are what a wrong LD turns into signals.
    assert (np.diff(z) ** 2).mean() < 1.05 * (2 - 2 * ld.diagonal(1)).mean()


@pytest.mark.parametrize("effects", [(0.8, 0, 0), (0, 0, 1.2), (0.5, 0.5, -0.8)])
@pytest.mark.parametrize("apart", [True, False])
def test_effects_that_differ_by_ancestry_leave_no_second_signal(effects, apart):
    cohorts = Cohorts([np.ones((COUNT, n // 2), bool) for n in PEOPLE], apart)
    combination, raw = cohorts.with_effects(effects)
    shared = cohorts.ld(cohorts.with_effects([0.5] * 3)[0])[CAUSAL]
    assert np.nanmax(abs(raw - shared * raw[CAUSAL])) > 3
    z = combination.z
    assert np.nanargmax(abs(z)) == CAUSAL
    assert np.nanmax(abs(z - cohorts.ld(combination)[CAUSAL] * z[CAUSAL])) < 2


def test_a_wrong_z_is_left_for_the_check_and_is_not_passed_on():
    cohorts = CASES["one cohort lacks them"]
    scores, information = cohorts.scores([0.5 * cohorts.centred[0][CAUSAL]])
    right = cohorts.combined(scores, information)[0].z
    wrong = np.argmax(abs(scores[0]) * (cohorts.tested[0] == 1))
    scores[0, wrong] *= -1
    z = cohorts.combined(scores, information)[0].z
    assert z[wrong] == pytest.approx(-right[wrong], abs=1e-4)
    assert np.nanmax(np.delete(abs(z - right), wrong)) < 0.1 * abs(right[wrong])


@pytest.mark.parametrize("seed", range(12))
def test_any_gaps_and_sizes_give_unit_columns_and_the_other_allele_the_other_sign(seed):
    rng, whole = np.random.default_rng(seed), CASES["apart"].references
    rows = np.sort(rng.choice(COUNT, [1, 3, 40, COUNT][seed % 4], replace=False))
    variances = whole.variances[:, rows] * (whole.variances[:, rows] > 1e-9)
    columns = [own[rows] for own in whole.columns]
    z = np.array(
        [own @ (rng.normal(size=len(own.T)) + rng.normal(0, 40) * own[-1]) for own in columns]
    )
    z[(rng.random(z.shape) < rng.choice([0, 0.3, 1], (3, 1))) | (variances == 0)] = np.nan
    tested = np.where(rng.random(z.shape) < 0.5, 1, rng.uniform(0.05, 1, z.shape)) * ~np.isnan(z)
    pooled = np.where(tested.any(axis=0), np.nansum(z, axis=0) / np.sqrt(3), np.nan)

    def combined(signs):
        turned = [own * signs[:, None].astype("f4") for own in columns]
        references = ReferenceColumns(turned, variances, variances > 0.01, whole.n_people)
        sampling = Sampling(CASES["apart"].shares, tested, *[z * signs] * (seed < 8))
        found = combine(pooled * signs, sampling, references)
        assert_allclose(np.linalg.norm(found.ld(references).factor, axis=0), 1, atol=1e-3)
        assert (np.isfinite(found.z) == np.isfinite(pooled)).all()
        return found.z * signs, found.scale

    assert_allclose(
        combined(rng.choice([-1, 1], len(rows))), combined(np.ones(len(rows))), 1e-3, 1e-3
    )
