import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from in_memory import InMemory
from matrix_files import write_ctwas, write_polyfun, write_prscs
from small_study import even_study, random_models
from twasflow.errors import InputError
from twasflow.io.config.read import load_settings
from twasflow.io.matrices import find_matrices
from twasflow.io.matrices.index import index_matrices, write_index
from twasflow.ld.opening import open_source
from twasflow.workflow.check import check_inputs
from workflow_runs import read_result, run_to_end

START, STOP = 20_000_000, 26_000_000
WHOLE = [(START, STOP)]
# As UK Biobank's: three megabases long, and one apart.
SLIDING = [(start, start + 3_000_000) for start in range(START, STOP - 2_000_000, 1_000_000)]


@pytest.fixture(scope="module")
def study():
    return even_study(300, 400, 20_000, np.random.default_rng(5))


@pytest.fixture(scope="module")
def table(study):
    known = study.variants.rename(columns={"variant": "id"})
    return known.assign(frequency=study.copies.mean(axis=1) / 2, sd=study.copies.std(axis=1))


def correlations(study):
    return lambda inside: np.corrcoef(study.copies[inside])


def opened(folder, chromosomes=("22",)):
    index = index_matrices(find_matrices(str(folder), chromosomes), "ref", 400, 0)
    files = [f"{folder}.index/{name}" for name in ("manifest.json", "variants.parquet")]
    write_index(index, 400, "", *files)
    return open_source(*files), index.variants.to_pandas()


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("most_in_floats", [15_000, 10])
def test_a_window_across_files_keeps_every_given_correlation(
    tmp_path, study, table, layout, most_in_floats, monkeypatch
):
    monkeypatch.setattr("twasflow.io.matrices.read._ENTRIES_AT_ONCE", 1000)
    monkeypatch.setattr("twasflow.io.matrices.read._MOST_IN_FLOATS", most_in_floats)
    folder = write_polyfun(tmp_path / "ld", table, correlations(study), SLIDING, layout)
    source, variants = opened(folder)
    assert variants["id"].tolist() == table["id"].tolist()
    rows = np.flatnonzero(np.arange(300) % 7)
    factor, positions = source.ld(rows).factor, study.pos[rows]
    near = np.abs(positions[:, None] - positions) < 2_000_000
    error = np.abs(factor.T @ factor - np.corrcoef(study.copies[rows]))
    assert error[near].max() < (2e-6 if most_in_floats > 300 else 3e-5)


def test_files_that_count_different_alleles_agree(tmp_path, study, table):
    flipped = np.arange(300) % 3 == 0
    other, sign = table.copy(), np.where(flipped, -1, 1)[:, None]
    other.loc[flipped, ["effect_allele", "other_allele"]] = ["A", "G"]
    write_polyfun(tmp_path / "ld", table, correlations(study), SLIDING[:1])
    write_polyfun(
        tmp_path / "b", other, lambda i: np.corrcoef((sign * study.copies)[i]), SLIDING[1:2]
    )
    shutil.copytree(tmp_path / "b", tmp_path / "ld", dirs_exist_ok=True)
    source, variants = opened(tmp_path / "ld")
    rows = np.arange(60, 200)
    counted = np.where(variants["effect_allele"][rows] == "G", 1, -1)[:, None] * study.copies[rows]
    np.testing.assert_allclose(source.correlation(rows), np.corrcoef(counted), atol=1e-6)


def test_blocks_are_independent_and_rounding_is_borne(tmp_path, study, table):
    few = type(study)(study.chrom, study.pos, study.copies[:, :90])
    halves = [(START, 23_000_000), (23_000_000, STOP)]
    folder = write_prscs(tmp_path / "ld", table, lambda i: correlations(few)(i).round(2), halves)
    source, _ = opened(folder)
    assert np.linalg.eigvalsh(source.correlation(np.arange(300)))[0] < -0.01
    factor = source.ld(np.arange(300)).factor
    found = factor.T @ factor
    assert np.abs(found[:150, 150:]).max() < 1e-6
    assert np.abs(found[:150, :150] - np.corrcoef(few.copies[:150])).max() < 0.02
    quick, _ = source.factor(np.arange(150))
    assert np.abs(quick.T @ quick - np.corrcoef(few.copies[:150])).mean() < 0.01


def test_ctwas_own_example(real_data, tmp_path):
    shutil.copytree(real_data / "ld", tmp_path / "ld", copy_function=shutil.copyfile)
    source, variants = opened(tmp_path / "ld", ["1"])
    listed = pd.read_csv(next((real_data / "ld").glob("*.Rvar")), sep="\t")
    assert variants["effect_allele"].tolist() == listed["alt"].tolist()
    correlation = source.correlation(np.arange(len(listed)))
    assert np.linalg.eigvalsh(correlation)[0] > -1e-5
    assert np.abs(correlation - np.eye(len(listed))).max() > 0.01


@pytest.fixture
def config(tmp_path, study, table):
    """With weights per allele, and a GWAS that has frequencies."""
    rng = np.random.default_rng(2)
    models = random_models(6, 300, 4, rng)
    trait = rng.standard_normal(400) + 9 * study.prediction(models["ENSG00000000002"])
    z = study.z_scores(trait)
    config = study.write(tmp_path, [("22", START, STOP)], models, z)
    study.variants.assign(z=z, eaf=table["frequency"]).to_csv(
        tmp_path / "gwas.tsv", sep="\t", index=False
    )
    return config


def with_matrices(config, folder):
    reference = {key: config["references"]["ref"][key] for key in ("build", "blocks")}
    return config | {"references": {"ref": reference | {"ld": folder, "n": 400}}}


def test_each_format_gives_the_genotypes_z_scores_and_calls(tmp_path, study, table, config):
    def results(name, own):
        analysis = InMemory(tmp_path / name, own)
        z = analysis.twas("trait", methods=["focus", "joint"])["z"]
        calls = analysis.result("trait", "joint.genes").query("q <= 0.05")
        return z, analysis.result("trait", "focus.genes")["pip"], calls

    z, pip, calls = results("genotypes", config)
    assert pip.max() > 0.99
    # Only cTWAS's files have variances. Those that frequencies imply differ by chance.
    for write, bounds, tolerance in (
        (write_ctwas, WHOLE, 1e-5),
        (write_prscs, WHOLE, 0.1),
        (write_polyfun, SLIDING, 0.1),
    ):
        folder = write(tmp_path / f"{write.__name__}_ld", table, correlations(study), bounds)
        own = with_matrices(config, folder)
        assert check_inputs(load_settings(own, tmp_path)).problems == []
        own_z, own_pip, own_calls = results(write.__name__, own)
        np.testing.assert_allclose(own_z, z, atol=tolerance)
        np.testing.assert_allclose(own_pip, pip, atol=tolerance / 5)
        assert own_calls["gene"].tolist() == calls["gene"].tolist()


def test_the_workflow_takes_frequencies_from_the_gwas(tmp_path, study, table, config):
    folder = write_polyfun(tmp_path / "ld", table, correlations(study), SLIDING)
    own = with_matrices(config, folder) | {"methods": []}
    run_to_end(tmp_path / "run", own, "results/trait/twas.tsv")
    expected = InMemory(tmp_path / "genotypes", config).twas("trait")["z"]
    np.testing.assert_allclose(
        read_result(tmp_path / "run", "trait", "twas")["z"], expected, atol=0.1
    )


def test_weights_per_allele_stop_without_any_frequencies(tmp_path, study, table, config):
    study.write_gwas(
        tmp_path / "gwas.tsv", study.z_scores(np.random.default_rng(0).normal(size=400))
    )
    folder = write_ctwas(tmp_path / "ld", table, correlations(study), WHOLE, spreads=False)
    with pytest.raises(InputError, match="needs allele frequencies"):
        InMemory(tmp_path / "run", with_matrices(config, folder))


def _cut(path):
    path.write_bytes(path.read_bytes()[:3000])


def _shorten(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


@pytest.mark.parametrize(
    ("write", "pattern", "spoil", "cause"),
    [
        (write_polyfun, "*.npz", _cut, "cannot be read"),
        (write_ctwas, "*.RDS", _cut, "cannot be read"),
        (write_prscs, "*.hdf5", _cut, "cannot be read"),
        (write_polyfun, "*.gz", Path.unlink, "lacks the list of its variants"),
        (write_ctwas, "*.Rvar", _shorten, "299 variants are listed"),
        (write_prscs, "snpinfo*", _shorten, "1 of its variants are not in"),
        (write_ctwas, "*.RDS", Path.unlink, "holds no LD matrices"),
    ],
)
def test_a_broken_set_is_named(tmp_path, study, table, write, pattern, spoil, cause):
    folder = Path(write(tmp_path / "ld", table, correlations(study), WHOLE))
    spoil(next(folder.glob(pattern)))
    with pytest.raises(InputError, match=cause):
        opened(folder)[0].ld(np.arange(10))


def test_a_matrix_with_another_diagonal_is_refused(tmp_path, study, table):
    folder = write_polyfun(tmp_path / "ld", table, lambda i: 0.7 * correlations(study)(i), WHOLE)
    with pytest.raises(InputError, match="diagonal"):
        opened(folder)[0].ld(np.arange(10))


def test_a_listing_that_changes_is_read_again_in_the_same_process(tmp_path, study, table):
    for shift in (0, 7):
        moved = table.assign(pos=table["pos"] + shift)
        folder = write_prscs(tmp_path / "ld", moved, correlations(study), WHOLE)
        assert opened(folder)[1]["pos"].tolist() == moved["pos"].tolist()
        shutil.rmtree(folder)
