from dataclasses import replace

import numpy as np
import pytest

from benchmarks.cohort_blocks import HeldGenotypes
from in_memory import InMemory
from matrix_files import write_ctwas, write_polyfun
from small_study import even_study, random_models
from twasflow.data.ld import CombinedLd, from_covariance
from twasflow.data.leads import added_leads
from twasflow.io.store import write_records
from twasflow.ld.border import find_border
from twasflow.ld.genotypes import GenotypeLd
from twasflow.ld.stored import PackedLd, StoredLd
from twasflow.ld.thinning import Thinning, trait_window

START, STOP = 20_000_000, 26_000_000
WHOLE = [(START, STOP)]
SLIDING = [(start, start + 3_000_000) for start in range(START, STOP - 2_000_000, 1_000_000)]


@pytest.fixture(scope="module")
def study():
    study = even_study(300, 600, 20_000, np.random.default_rng(5), memory=0.98)
    # Twins make the LD singular.
    study.copies[1::10] = study.copies[::10]
    return study


def analysed(folder, study, write=None, bounds=WHOLE):
    """An analysis, its stored LD, and its one window as thinned for the trait."""
    rng = np.random.default_rng(2)
    models = random_models(6, 300, 4, rng)
    z = study.z_scores(rng.standard_normal(600) + 12 * study.prediction(models["ENSG00000000002"]))
    z[::17] = np.nan
    config = study.write(folder, [("22", START, STOP)], models, z)
    if write:
        table = study.variants.rename(columns={"variant": "id"})
        table = table.assign(frequency=study.copies.mean(axis=1) / 2, sd=study.copies.std(axis=1))
        study.variants.assign(z=z, eaf=table["frequency"]).dropna().to_csv(
            folder / "gwas.tsv", sep="\t", index=False
        )
        matrices = write(folder / "ld", table, lambda own: np.corrcoef(study.copies[own]), bounds)
        del config["references"]["ref"]["genotypes"]
        config["references"]["ref"] |= {"ld": matrices, "n": 600}
    analysis = InMemory(folder / "run", config)
    (stored,) = (folder / "run").rglob("*.ld")
    source = StoredLd(stored.with_suffix(".json"), next(stored.parent.glob("variants.parquet")))
    ((whole, _),) = analysis._windows
    kept = np.arange(300) % 2 == 0
    kept[whole.weighted] = True
    source.prepare(whole.variants[kept])
    return analysis, source, trait_window(whole, Thinning(kept, 0, 0), z)


@pytest.mark.parametrize("write", [None, write_ctwas, write_polyfun])
def test_results_are_those_of_ld_computed_afresh(tmp_path, study, write, monkeypatch):
    analysis, source, window = analysed(tmp_path, study, write)
    rows, added = window.variants, added_leads(window)
    assert added.sum() > 5

    def results(ld):
        analysis._windows = [(window, ld)]
        z = analysis.twas("trait", methods=["focus", "joint"])["z"]
        return z, *(analysis.result("trait", f"{m}.genes")["pip"] for m in ("focus", "joint"))

    with monkeypatch.context() as patch:
        patch.setattr("scipy.linalg.eigh", None)
        bordered = source.with_leads(rows, added)
        patch.setattr(source, "_source", None)
        np.testing.assert_array_equal(source.with_leads(rows, added).factor, bordered.factor)
    expected = np.corrcoef(study.copies[rows])
    np.testing.assert_allclose(bordered.factor.T @ bordered.factor, expected, atol=2e-5)
    np.testing.assert_allclose(bordered.scores, (expected**2).sum(axis=1), rtol=1e-4)
    for found, fresh in zip(results(bordered), results(source.ld(rows)), strict=True):
        assert fresh.max() > 0.5
        np.testing.assert_allclose(found, fresh, atol=1e-3)


def test_overlapping_files_are_bordered_with_every_published_correlation(tmp_path, study):
    _, source, window = analysed(tmp_path, study, write_polyfun, SLIDING)
    rows, added = window.variants, added_leads(window)
    ld = source.with_leads(rows, added)
    assert isinstance(ld, CombinedLd)
    found, positions = ld.factor.T @ ld.factor, study.variants["pos"].to_numpy()[rows]
    held = np.array([(positions >= start) & (positions < stop) for start, stop in SLIDING])
    published = held.T @ held
    assert not published[added].all()
    np.testing.assert_allclose(
        found[published], np.corrcoef(study.copies[rows])[published], atol=2e-5
    )
    # What no file holds stays as the variants that all traits share imply it.
    shared = source._source.correlation(rows[~added])
    np.testing.assert_allclose(found[np.ix_(~added, ~added)], shared, atol=2e-5)


def test_ld_that_no_border_fits_is_computed_afresh(tmp_path, study):
    def write_rounded(folder, table, _, bounds):
        # Rounding leaves the LD of so few people with negative eigenvalues.
        given = np.corrcoef(study.copies[:, :100]).round(2)
        return write_polyfun(folder, table, lambda own: given[np.ix_(own, own)], bounds)

    _, source, window = analysed(tmp_path, study, write_rounded)
    ld = source.with_leads(window.variants, added_leads(window))
    assert not isinstance(ld, CombinedLd)
    np.testing.assert_allclose(ld.factor, source._source.ld(window.variants).factor, atol=2e-5)


def test_a_biobanks_leads_are_correlated_in_batches_and_with_missing_calls(tmp_path, monkeypatch):
    calls = np.random.default_rng(1).integers(0, 3, (40, 300_000)).astype(np.int8)
    calls[::3, ::7] = -9
    known = np.ma.masked_less(calls, 0)
    means, added = known.mean(axis=1).data, np.arange(40) % 9 == 0
    monkeypatch.setattr("twasflow.ld.genotypes.MOST_BYTES_HELD", 2_500_000)
    found = GenotypeLd(HeldGenotypes(calls, tmp_path), means).with_added(np.arange(40), added)
    expected = np.corrcoef(np.where(known.mask, means[:, None], calls))
    np.testing.assert_allclose(found, expected[:, added], atol=2e-5)


def test_a_border_is_not_used_with_eigenvectors_of_other_signs(tmp_path, study):
    _, source, window = analysed(tmp_path, study)
    rows, added = window.variants, added_leads(window)
    source.with_leads(rows, added)
    shared = source.ld(rows[~added])
    write_records(source.path(rows[~added]), [PackedLd.of(replace(shared, factor=-shared.factor))])
    factor = source.with_leads(rows, added).factor
    np.testing.assert_allclose(factor.T @ factor, np.corrcoef(study.copies[rows]), atol=2e-5)


@pytest.mark.parametrize(("steps", "fits"), [(30_000, True), (100, False)])
def test_a_rounded_matrix_is_bordered_only_if_that_keeps_its_correlations(study, steps, fits):
    given = (np.rint(np.corrcoef(study.copies[:, :250]) * steps) / steps).astype(np.float32)
    added = np.arange(300) % 23 == 1
    shared = from_covariance(given[np.ix_(~added, ~added)].astype(float))
    border = find_border(shared, added, given[:, added])
    assert (border is not None) == fits
    if fits:
        factor = border.around(shared, added).factor
        np.testing.assert_allclose(factor.T @ factor, given, atol=2e-4)
