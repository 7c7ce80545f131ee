"""LD and X'WX, by bit counts and by BLAS, against dense float64 algebra."""

import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks import cohort_blocks as blocks
from twasflow.cohort.information import information_of_calls
from twasflow.cohort.probit import fit_null
from twasflow.ld import calls as call_ld
from twasflow.ld import factor as ld
from twasflow.ld.genotypes import GenotypeLd, WindowGenotypes


def random_calls(n_variants, n_people, rng):
    """Some variants are rare or nearly fixed, and every other one has missing calls."""
    frequencies = rng.choice([0.02, 0.2, 0.5, 0.98], (n_variants, 1))
    calls = rng.binomial(2, frequencies, (n_variants, n_people)).astype(np.int8)
    calls[::2][rng.random(calls[::2].shape) < 0.05] = -9
    means = np.ma.masked_less(calls, 0).mean(axis=1).data
    return calls, means, np.where(calls < 0, means[:, None], calls)


def scaled(covariance, by):
    return covariance / np.sqrt(np.outer(np.diag(by), np.diag(by)))


@pytest.mark.parametrize(("n_variants", "n_people"), [(1, 5), (6, 64), (131, 513), (70, 40_001)])
def test_bit_counts_give_the_exact_covariance(n_variants, n_people):
    calls, means, dense = random_calls(n_variants, n_people, np.random.default_rng(n_people))
    found = call_ld.covariance(np.array_split(calls, min(3, n_variants)), means)
    np.testing.assert_allclose(found, np.cov(dense, bias=True) * n_people, atol=1e-7)


@pytest.mark.parametrize("n_people", [150, 900, 10_050])
@pytest.mark.parametrize("dosages", [False, True])
def test_a_windows_factor_gives_the_correlations(n_people, dosages):
    rng = np.random.default_rng(1)
    calls, _, dense = random_calls(200, n_people, rng)
    calls, dense = calls[dense.std(axis=1) > 0], dense[dense.std(axis=1) > 0]
    if dosages:
        calls = np.where(calls < 0, np.nan, 0.9 * calls + rng.random(calls.shape) / 5).astype("f")
        dense = np.where(np.isnan(calls), np.nanmean(calls, axis=1, keepdims=True), calls)
    found = blocks.make_block(calls, np.ones((len(calls), 1))).ld
    np.testing.assert_allclose(found.factor.T @ found.factor, np.corrcoef(dense), atol=2e-4)
    np.testing.assert_allclose(found.factor @ found.factor.T, np.diag(found.eigenvalues), atol=1e-5)


def test_dosages_held_on_disk_give_the_same_and_leave_no_file(tmp_path, monkeypatch):
    values = np.random.default_rng(5).uniform(0, 2, (150, 5_000)).astype("f")
    values[3, :9] = np.nan
    genotypes, rows = blocks.HeldGenotypes(values, tmp_path), np.arange(150)
    source = GenotypeLd(genotypes, np.nanmean(values, axis=1))
    in_memory, groups = source.ld(rows).factor, list(WindowGenotypes(genotypes, rows))
    monkeypatch.setattr("twasflow.ld.genotypes.MOST_BYTES_HELD", 0)
    np.testing.assert_array_equal(source.ld(rows).factor, in_memory)
    on_disk = WindowGenotypes(genotypes, rows)
    assert not isinstance(on_disk.held[0], np.ndarray)
    np.testing.assert_array_equal(np.vstack(list(on_disk)), np.vstack(groups))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("case_share", [None, 0.02])
def test_information_has_weights_covariates_and_a_subset(case_share):
    rng = np.random.default_rng(2)
    calls, means, dense = random_calls(30, 20_000, rng)
    covariates = np.column_stack([dense[3] + rng.normal(size=20_000), rng.normal(size=20_000)])
    rows = np.flatnonzero(rng.random(20_000) < 0.7)
    people = blocks.draw_outcome(covariates @ [0.3, 0.5], case_share, rng, covariates, rows)
    null = fit_null(people)
    weighted = dense[:, rows].T * null.root_weights[rows, None]
    design = people.design * null.root_weights[rows, None]
    left = weighted - design @ np.linalg.lstsq(design, weighted)[0]
    truth = left.T @ left
    parts = np.array_split(calls, 4)
    by_blas = ld.cross_products(parts, means, null.root_weights, null.basis)
    assert np.abs(scaled(by_blas - truth, truth)).max() < 1e-5
    # Runs of 64 people share a weight.
    assert np.abs(scaled(information_of_calls(parts, means, null) - truth, truth)).max() < 3e-3


KERNEL_JOB = """
import numpy as np
from twasflow.ld.call_kernels import take_people
taken = np.zeros((1, 2), "i1")
take_people(np.array([[0, 1, 2]], "i1"), np.array([2, 1], "u4"), taken)
print(*taken[0])
"""


@pytest.mark.parametrize("writable", [True, False])
def test_jobs_compile_at_once_with_or_without_a_cache(tmp_path, writable):
    (tmp_path / "file").touch()
    cache = tmp_path / ("cache" if writable else "file/cache")
    only_place = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    environment = {**os.environ, **only_place, "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", KERNEL_JOB]
    jobs = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE)
        for _ in range(1 + writable)
    ]
    assert {job.communicate()[0].strip() for job in jobs} == {b"2 1"}
    assert bool(list(tmp_path.rglob("*.nbc"))) == writable
