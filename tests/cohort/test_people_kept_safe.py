"""A cohort whose people are also a panel's donors: who is in what, and what can be read of them."""

import json
import os
import shutil
import stat

import numpy as np
import pandas as pd
import pytest

from qtl_files import Study
from twasflow.cli import main
from twasflow.cohort.rounding import rounded_error, rounded_frequency, rounded_z
from twasflow.io.privacy import Privacy
from twasflow.io.qtl.donors import trained_in, training_people
from workflow_runs import once, read_result, run_to_end

PEOPLE = 600
# The cache's folders of the steps that work on a cohort's people.
OF_PEOPLE = [
    "scan_genotypes",
    "variants",
    "markers",
    "kinship",
    "structure",
    "null_model",
    "scores",
    "gwas",
]
CONFIG = {
    "chromosomes": [22],
    "cohorts": {
        "bank": {
            "genotypes": "donors",
            "build": "GRCh37",
            "blocks": "blocks.bed",
            "phenotypes": "phenotypes.tsv",
            "exclude": "withdrawn.txt",
            "relatives": "keep",
            "pcs": 0,
        }
    },
    "panels": {"own": {"expression": "expression.bed", "genotypes": "./donors.bed"}},
    "traits": {"noise": {"cohort": "bank"}, "fewer": {"cohort": "bank"}},
    "methods": [],
    "jobs_per_step": 1,
}
WITHDRAWN, LATER = "donors_123", "donors_124"


def build(folder):
    study, rng = Study(folder, PEOPLE), np.random.default_rng(1)
    ids = study.sample.ids
    # The trait has no genetic part, but is most of each gene's expression.
    noise = rng.normal(size=PEOPLE)
    study.levels += 2 * noise
    study.bed().to_csv(folder / "expression.bed", sep="\t", index=False)
    (folder / "withdrawn.txt").write_text(f"{WITHDRAWN}\n")
    cohort = [name for name in ids if name != WITHDRAWN]
    trained = trained_in([(str(folder / "expression.bed"), cohort)], cohort)
    tested = [ids.index(name) for at, name in enumerate(cohort) if at not in trained]
    table = pd.DataFrame({"IID": ids, "noise": noise, "fewer": noise})
    table.loc[tested[0], "fewer"] = np.nan
    table.to_csv(folder / "phenotypes.tsv", sep="\t", index=False)
    np.savez(folder / "truth.npz", copies=study.genotypes, tested=tested, noise=noise)
    for name in ("donors.bed", "expression.bed", "phenotypes.tsv"):
        (folder / name).chmod(0o600)
    run_to_end(folder, CONFIG, "tables")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return once(tmp_path_factory, "donors_run", build)


def gwas(folder, trait):
    return pd.read_csv(folder / "results" / trait / "gwas.tsv.gz", sep="\t")


def test_nobody_both_trains_weights_and_tests_them(folder):
    (n_trained,) = set(pd.read_csv(folder / "results/trained/own.tsv.gz", sep="\t")["n"])
    (n_tested,) = set(gwas(folder, "noise")["n"])
    assert n_trained + n_tested == PEOPLE - 1
    assert min(n_trained, n_tested) > 0.4 * PEOPLE
    twas = read_result(folder, "noise", "twas")
    assert twas["z"].notna().sum() >= 3
    assert not twas["bonferroni"].any()


def test_a_few_donors_all_train_and_are_all_left_out_of_the_tests(tmp_path):
    study = Study(tmp_path, 50)
    path, donors = str(tmp_path / "expression.bed"), study.sample.ids
    study.bed().to_csv(path, sep="\t", index=False)
    cohort = [f"other{n}" for n in range(200)] + [f"{name}_{name}" for name in donors[:40]]
    assert training_people(path, donors, cohort) == donors
    assert trained_in([(path, donors)], cohort) == list(range(200, 240))


def test_two_traits_one_person_apart_do_not_spell_out_that_person(folder):
    truth, (a, b) = np.load(folder / "truth.npz"), (gwas(folder, name) for name in CONFIG["traits"])
    copies, tested = truth["copies"], truth["tested"]
    assert len(a) == len(b) == len(copies)
    own = copies[:, tested[0]]
    guess = 2 * (a["n"] * a["effect_allele_frequency"] - b["n"] * b["effect_allele_frequency"])
    by_frequency_alone = np.rint(2 * a["effect_allele_frequency"])
    assert np.mean(np.rint(guess) == own) <= np.mean(by_frequency_alone == own)
    # And the statistics are still right.
    x, y = copies[:, tested], truth["noise"][tested]
    z = np.corrcoef(y, x)[0, 1:] * np.sqrt(len(y) - 1)
    np.testing.assert_allclose(a["beta"] / a["standard_error"], z, atol=0.04)
    np.testing.assert_allclose(a["effect_allele_frequency"], x.mean(axis=1) / 2, atol=0.0101)


@pytest.mark.parametrize("n", [100, 5000, 500_000])
def test_rounding_stays_within_the_sampling_error_and_hides_one_person(n):
    rng = np.random.default_rng(n)
    frequency, error = rng.uniform(5 / n, 0.5, 1000), 10 ** rng.uniform(-4, 1, 1000)
    spread = np.sqrt(frequency * (1 - frequency) / (2 * n))
    assert (abs(rounded_frequency(frequency, n) - frequency) <= spread / 2 + 1e-12).all()
    assert (
        np.mean(rounded_frequency(frequency, n) == rounded_frequency(frequency + 0.5 / n, n)) > 0.7
    )
    assert (abs(rounded_error(error, n) / error - 1) < (2 * n) ** -0.5).all()
    assert np.mean(rounded_error(error, n) == rounded_error(error * (1 + 0.5 / n), n)) > 0.7
    z = rng.normal(0, 5, 1000)
    assert abs(rounded_z(z, n) - z).max() <= min(n**-0.5, 0.025) + 1e-12


def test_the_cache_is_as_private_as_its_sources_and_the_results_are_not(folder):
    def is_open(path):
        return bool(path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH))

    patterns = (*OF_PEOPLE, "align_panel", "fit_panel", "linearise", "twas")
    files = [path for name in patterns for path in (folder / "cache" / name).rglob("*")]
    files = [path for path in files if path.is_file() and path.suffix != ".seal"]
    assert len(files) > 30
    assert not list(filter(is_open, files))
    assert is_open(folder / "results" / "noise" / "twas.tsv") == is_open(folder / "blocks.bed")


@pytest.mark.parametrize(
    ("file", "above", "expected"),
    [(0o644, 0o755, 0o644), (0o640, 0o755, 0o640), (0o644, 0o700, 0o600)],
)
def test_a_copy_follows_its_sources_group_and_folder(tmp_path, monkeypatch, file, above, expected):
    source = tmp_path / "private" / "people.fam"
    source.parent.mkdir()
    source.touch()
    source.chmod(file)
    source.parent.chmod(above)
    # The folders above tmp_path are pytest's, and private.
    real = os.stat
    monkeypatch.setattr(
        os, "stat", lambda p, **k: real("/" if tmp_path.is_relative_to(p) else p, **k)
    )
    (copy := tmp_path / "copy").touch()
    copy.chmod(0o644)
    Privacy.of([source], [source]).create(copy)
    assert stat.S_IMODE(copy.stat().st_mode) == expected


def holding(folder, name):
    files = (path for path in (folder / "cache").rglob("*") if path.is_file())
    return [path for path in files if name.encode() in path.read_bytes()]


@pytest.mark.parametrize("changed", ["withdrawn.txt", "expression.bed"])
def test_clean_removes_all_that_held_a_person_who_has_withdrawn(
    folder, tmp_path, monkeypatch, changed
):
    assert not holding(folder, WITHDRAWN)
    assert holding(folder, LATER)
    # Keys hold the inputs' paths, so the run stays where it is and the cache is copied.
    shutil.copytree(folder / "cache", tmp_path / "cache")
    (tmp_path / "config.yaml").write_text(
        json.dumps(CONFIG | {"cachedir": str(tmp_path / "cache")})
    )
    monkeypatch.chdir(tmp_path)

    def entries_after_clean():
        assert main(["clean", str(tmp_path / "config.yaml"), "-d", str(folder)]) == 0
        return {path.parent.name for path in tmp_path.glob("cache/*/*")}

    assert {"scan_genotypes", "variants", "align_panel", "null_model"} < entries_after_clean()
    status = (folder / changed).stat()
    try:
        (folder / changed).touch()
        left = entries_after_clean()
    finally:
        os.utime(folder / changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "align_panel" not in left
    if changed == "withdrawn.txt":
        assert not left & set(OF_PEOPLE)
        assert not holding(tmp_path, LATER)
