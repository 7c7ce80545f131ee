import numpy as np
import pytest

from small_study import linked_genotypes, unit_rows
from twasflow.constants import CONSTANTS
from twasflow.data.tiling import Tiling, number_tiles
from twasflow.methods import imputation
from twasflow.methods.imputation import TileMemory, complete
from twasflow.methods.twas import predict


def tiling_of(positions):
    return Tiling(positions, number_tiles(positions), np.ones(len(positions), dtype=bool))


def window(seed, variants=150, people=500, spacing=6000):
    """A reference's factor, a larger sample's rows, and the tiling."""
    rng = np.random.default_rng(seed)
    copies = linked_genotypes(variants, people + 3000, rng, memory=0.99)
    tiling = tiling_of(spacing * np.arange(variants))
    return rng, unit_rows(copies[:, :people]).T, unit_rows(copies[:, people:]), tiling


def outliers(z, factor, tiling):
    return list(np.flatnonzero(complete(z, factor, tiling, len(factor)).outliers))


def test_a_missing_variant_is_its_ridge_regression_on_the_neighbours():
    rng, factor, _, tiling = window(0)
    z = np.where(rng.random(150) < 0.3, np.nan, rng.normal(size=150))
    untouched = factor.copy()
    completed, ld = complete(z, factor, tiling), factor.T @ factor
    for row in np.flatnonzero(np.isnan(z)):
        offsets = (
            tiling.positions - tiling.positions[row] // CONSTANTS.tile_bases * CONSTANTS.tile_bases
        )
        near = (
            ~np.isnan(z)
            & (offsets >= -CONSTANTS.flank_bases)
            & (offsets < CONSTANTS.tile_bases + CONSTANTS.flank_bases)
        )
        shares = np.linalg.solve(
            ld[np.ix_(near, near)] + CONSTANTS.ridge * np.eye(near.sum()), ld[near, row]
        )
        assert completed.z[row] == pytest.approx(shares @ z[near], abs=1e-5)
        np.testing.assert_allclose(completed.factor[:, row], factor[:, near] @ shares, atol=1e-6)
    np.testing.assert_array_equal(completed.z[~np.isnan(z)], z[~np.isnan(z)])
    np.testing.assert_array_equal(factor, untouched)


@pytest.mark.parametrize("missing", [0.3, 0.9, 1])
def test_completed_z_is_the_completed_factors_score(missing):
    """So that the test of any model is exact, however poor the imputation."""
    rng, factor, _, tiling = window(1, spacing=60_000)
    trait = rng.standard_normal(len(factor))
    z = np.where(rng.random(150) < missing, np.nan, trait @ factor)
    completed = complete(z, factor, tiling)
    np.testing.assert_allclose(completed.z, trait @ completed.factor, atol=1e-9)


def test_dense_stretches_are_cut_into_several_tiles():
    positions = np.concatenate([np.arange(600), [CONSTANTS.tile_bases, 9 * CONSTANTS.tile_bases]])
    assert list(np.bincount(number_tiles(positions))) == [256, 256, 88, 1, 1]


@pytest.mark.parametrize("effects", [[], [10], [40], [100], [15, -10, 12]])
@pytest.mark.parametrize("people", [100, 500])
def test_real_signals_are_no_outliers(effects, people):
    rng, factor, gwas, tiling = window(2, people=people)
    trait = rng.standard_normal(3000) + effects @ gwas[[60, 70, 85][: len(effects)]]
    assert outliers(gwas @ trait, factor, tiling) == []


@pytest.mark.parametrize("flipped", [[60], [60, 61], [3, 59, 72], [149]])
def test_flipped_signs_are_found_and_imputed(flipped):
    rng, factor, gwas, tiling = window(3)
    z = gwas @ (rng.standard_normal(3000) + 12 * gwas[[3, 60, 149]].sum(axis=0))
    spoiled = z.copy()
    spoiled[flipped] *= -1
    completed = complete(spoiled, factor, tiling, 500)
    assert list(np.flatnonzero(completed.outliers)) == flipped
    np.testing.assert_allclose(completed.z, z, rtol=0.35)


def test_a_lone_spurious_z_is_found_also_in_a_flank():
    rng, factor, gwas, tiling = window(4)
    z = gwas @ rng.standard_normal(3000)
    z[[35, 100]] = 7, 300
    flanked = Tiling(tiling.positions, np.where(tiling.tiles, tiling.tiles, -1), tiling.informative)
    assert outliers(z, factor, flanked) == [35, 100]


@pytest.mark.parametrize(
    ("r", "z", "expected"),
    [(0.99, [8, -8], [0, 1]), (0.99, [8, 0], [0]), (0.99, [8, 7.7], []), (0.1, [8, -8], [])],
)
def test_two_variants_alone(r, z, expected):
    factor = np.array([[1, r], [0, np.sqrt(1 - r**2)]])
    found = complete(np.array(z, dtype=float), factor, tiling_of(np.array([1, 2])), 500).outliers
    assert list(np.flatnonzero(found)) == expected


def test_recoding_alleles_changes_no_verdict():
    rng, factor, gwas, tiling = window(5)
    z = gwas @ (rng.standard_normal(3000) + 10 * gwas[50])
    z[[48, 52]] *= -1
    signs = rng.choice([-1, 1], 150)
    assert outliers(z * signs, factor * signs, tiling) == outliers(z, factor, tiling) == [48, 52]


def test_coverage_is_the_squared_correlation_before_and_after():
    rng, factor, _, tiling = window(6)
    z = np.where(np.arange(150) % 3, np.nan, rng.normal(size=150))
    completed, weights = complete(z, factor, tiling), rng.normal(size=(150, 3))
    present = np.array([1, 0.8, 0.4])
    found = predict(completed, factor, weights, present)
    before, after = factor @ weights, completed.factor @ weights
    squared = np.diag(np.corrcoef(before.T, after.T), 3) ** 2
    np.testing.assert_allclose(found.coverage, squared * present)
    assert list(np.isnan(found.z)) == [False, False, True]
    np.testing.assert_allclose(found.factor.T @ found.factor, np.corrcoef(after.T))


def test_z_ignores_the_scale_of_the_weights_but_not_their_sign():
    rng, factor, _, tiling = window(7)
    completed = complete(rng.normal(size=150), factor, tiling)
    weights = np.outer(rng.normal(size=150), [1, 1e-12, -1e9, 0])
    found = predict(completed, factor, weights, np.ones(4))
    np.testing.assert_allclose(found.z[:3] / found.z[0], [1, 1, -1])
    assert list(found.constant) == [False, False, False, True]


def test_tiles_recalled_from_an_overlapping_window_change_nothing(monkeypatch):
    rng, factor, rows, tiling = window(1, variants=500)
    z = rows @ rng.normal(size=rows.shape[1])
    z[rng.random(500) < 0.1], z[250] = np.nan, 9
    solved, solve = [], imputation._solve_tile
    monkeypatch.setattr(imputation, "_solve_tile", lambda *given: solved.append(1) or solve(*given))

    def second_window(memory):
        for part in np.arange(400), np.arange(100, 500):
            solved.clear()
            own = tiling_of(tiling.positions[part])
            found = complete(z[part], factor[:, part], own, 500, memory and memory.move_to(part))
        return found, len(solved)

    (plain, all_tiles), (recalled, new_tiles) = map(second_window, [None, TileMemory()])
    assert new_tiles < all_tiles
    assert plain.outliers[150]
    for name in ("z", "factor", "outliers"):
        assert np.array_equal(getattr(plain, name), getattr(recalled, name))


@pytest.mark.parametrize("spacing", [400, 6000, 200_000])
def test_tiles_that_take_products_from_the_one_before_give_the_same(spacing):
    rng, factor, rows, tiling = window(2, variants=900, spacing=spacing)
    z = rows @ rng.normal(size=rows.shape[1])
    z[rng.random(900) < 0.1], z[450] = np.nan, 9
    plain, slid = (complete(z, factor, tiling, 500, sliding=each) for each in (False, True))
    assert np.array_equal(plain.outliers, slid.outliers)
    np.testing.assert_allclose(slid.z, plain.z, atol=1e-4)
    np.testing.assert_allclose(slid.factor, plain.factor, atol=1e-5)
