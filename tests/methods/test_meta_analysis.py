"""Separate studies, with known effects, scales and overlap."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2

from twasflow.errors import InputError
from twasflow.methods.meta_analysis import (
    StudyScores,
    estimates_of,
    heterogeneity_p,
    plan_pooling,
    pool,
)
from twasflow.qc import WARNING

COUNT = 20_000
RNG = np.random.default_rng(0)
SITES, VARIANCES = 20_000 * np.arange(COUNT), RNG.uniform(0.15, 0.5, (2, COUNT))
NOISE = RNG.standard_normal((3, COUNT))
# Polygenic enough to correlate the studies' z-scores, with a large effect here and there.
EFFECTS = RNG.normal(0, 0.004, COUNT) + 0.06 * (np.arange(COUNT) % 500 == 0)


def study(name, n, noise, reference=0, unit=1.0, effects=EFFECTS, **known):
    se = unit / np.sqrt(n * VARIANCES[reference])
    fields = {"se": se, "tested": np.ones(COUNT), "n": n, "implied_n": n / unit**2} | known
    return StudyScores(name, reference, effects * unit / se + noise, **fields)


def pooled(*studies):
    variances = VARIANCES[: max(own.reference for own in studies) + 1]
    pooling, qc = plan_pooling(studies, variances, SITES, "t")
    warnings = " ".join(row.reason for row in qc if row.step == WARNING)
    return pool(studies, pooling, variances)[0], pooling, warnings


ONE, TWO = study("one", 100_000, NOISE[0]), study("two", 50_000, NOISE[1], reference=1)


def test_it_is_the_inverse_variance_meta_analysis_whatever_the_polygenicity():
    has = np.arange(COUNT) % 3 > 0
    third = study("three", 80_000, np.where(has, NOISE[2], np.nan), tested=1.0 * has)
    z, _, warnings = pooled(ONE, TWO, third)
    weights = np.array([own.tested / own.se**2 for own in (ONE, TWO, third)])
    betas = np.nan_to_num([own.z * own.se for own in (ONE, TWO, third)])
    assert_allclose(z, (weights * betas).sum(0) / np.sqrt(weights.sum(0)))
    assert not warnings


def test_another_scale_changes_nothing_and_is_named():
    in_centimetres = study("two", 50_000, NOISE[1], reference=1, unit=7)
    z, pooling, warnings = pooled(ONE, in_centimetres)
    assert_allclose(z, pooled(ONE, TWO)[0])
    assert "two (by 7 times)" in warnings
    assert_allclose(estimates_of([ONE, in_centimetres], pooling, VARIANCES)[1, 1], TWO.se, 1e-6)
    with pytest.raises(InputError, match="scales differ"):
        pooled(ONE, replace(in_centimetres, n=np.nan))


def test_few_cases_among_many_people_are_not_taken_for_another_scale():
    z, _, warnings = pooled(ONE, replace(TWO, n=1_000_000))
    assert_allclose(z, pooled(ONE, TWO)[0])
    assert not warnings


def test_a_study_of_z_scores_alone_needs_its_size():
    bare = replace(TWO, se=np.full(COUNT, np.nan), implied_n=np.nan)
    assert_allclose(pooled(ONE, bare)[0], pooled(ONE, TWO)[0])
    with pytest.raises(InputError, match="two has none"):
        pooled(ONE, replace(bare, n=np.nan))


def test_a_study_of_the_other_allele_is_refused():
    with pytest.raises(InputError, match="two are mostly opposite"):
        pooled(ONE, replace(TWO, z=-TWO.z))


def test_shared_people_are_allowed_for_within_a_population_and_else_refused():
    noise = 0.4 * NOISE[0] + np.sqrt(1 - 0.4**2) * NOISE[1]
    assert pooled(ONE, study("two", 50_000, noise))[1].correlation[0, 1] == pytest.approx(
        0.4, abs=0.03
    )
    z, _, warnings = pooled(
        study("one", 1e5, NOISE[0], effects=0), study("two", 5e4, noise, effects=0)
    )
    assert z.var() == pytest.approx(1, abs=0.03)
    assert "one and two" in warnings
    with pytest.raises(InputError, match=r"one and two .* different references"):
        pooled(ONE, study("two", 50_000, noise, reference=1))
    with pytest.raises(InputError, match="the same people"):
        pooled(ONE, replace(ONE, name="again"))


def test_genomic_control_is_not_taken_for_shared_people():
    deflated = (study(str(at), 1e5, 0.85 * NOISE[at], effects=0) for at in range(2))
    assert not pooled(*deflated)[2]


def test_heterogeneity_is_cochrans_among_the_studies_that_have_the_variant():
    beta, se = np.array([0.1, 0.3, np.nan, 0.15]), np.array([0.05, 0.04, np.nan, 0.1])
    weights = np.nan_to_num(se**-2)
    cochran = np.nansum(weights * (beta - np.nansum(weights * beta) / weights.sum()) ** 2)
    assert heterogeneity_p(beta / se, se, np.eye(4)) == pytest.approx(chi2.sf(cochran, 2))
    assert np.isnan(heterogeneity_p((beta / se)[1:3], se[1:3], np.eye(2)))
