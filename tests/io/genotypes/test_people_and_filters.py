import logging
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import genotype_files as files
from genotype_files import random_calls, scan
from twasflow.errors import InputError
from twasflow.io.genotypes import index, listing, records

WRITERS = [files.write_bed, files.write_pgen, files.write_vcf, files.write_bgen]


def id_list(path, people):
    path.write_text("".join(f"{person}\n" for person in people))
    return [str(path)]


@pytest.mark.parametrize("write", WRITERS)
def test_statistics_are_of_the_kept_people_only(write, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    calls = random_calls(missing=0)
    calls.people[0] = "-7"
    calls.copies[0] = np.arange(41) >= 30
    calls.copies[1] = np.isin(np.arange(41), [1, 2, 3, 4, 5, 9])
    scanned = scan(
        tmp_path / "cache",
        write(tmp_path / "g", calls),
        samples=id_list(tmp_path / "keep", [*calls.people[:30], "stranger"]),
        exclude=id_list(tmp_path / "a", calls.people[1:4])
        + id_list(tmp_path / "b", calls.people[3:6]),
        min_maf=0.05,
    )
    assert scanned.genotypes.people == calls.people[6:30]
    assert_allclose(scanned.copies(), calls.copies[2:, 6:30])
    assert_allclose(scanned.variants["sd"], calls.copies[2:, 6:30].std(axis=1))
    people = {"withdrawn people": 1, "samples": 11, "exclude": 5}
    assert scanned.dropped == people | {"monomorphic": 1, "min_maf": 1}
    assert "person0" not in caplog.text + (tmp_path / "cache" / "qc.json").read_text()


@pytest.mark.parametrize("write", WRITERS)
def test_parts_with_other_people_are_reconciled(write, tmp_path):
    parts = {chrom: random_calls(chrom=chrom, seed=i) for i, chrom in enumerate(["2", "10", "X"])}
    shuffled = np.random.default_rng(0).permutation
    columns = {"X": shuffled(np.arange(35)), "10": shuffled(np.arange(2, 41)), "2": np.arange(40)}
    paths = {c: write(tmp_path / f"chr{c}", parts[c].of_people(columns[c])) for c in columns}
    scanned = scan(tmp_path / "cache", paths, parts)
    parts["X"].copies[:, 35:] = np.nan
    expected = np.vstack([calls.copies[:, 2:40] for calls in parts.values()])
    imputed = np.where(np.isnan(expected), np.nanmean(expected, axis=1)[:, None], expected)
    assert scanned.genotypes.people == parts["2"].people[2:40]
    assert scanned.variants["chrom"] == ["2"] * 12 + ["10"] * 12 + ["X"] * 12
    assert_allclose(scanned.copies(), expected)
    assert_allclose(scanned.variants["sd"], imputed.std(axis=1))
    assert scanned.dropped == {"shared people": 2, "people on X": 5}


def test_dosages_in_one_part_make_all_parts_dosages(tmp_path):
    hard, soft = random_calls(chrom="21"), random_calls()
    soft.copies[:] *= 0.75
    paths = {
        "21": files.write_bed(tmp_path / "a", hard),
        "22": files.write_pgen(tmp_path / "b", soft),
    }
    values = scan(tmp_path, paths, paths).genotypes.read(np.arange(24))
    assert_allclose(values, np.vstack([hard.copies, soft.copies]))


def test_parts_of_different_studies_are_refused(tmp_path):
    first = files.write_bed(tmp_path / "a", random_calls(chrom="21").of_people(range(25)))
    second = files.write_bed(tmp_path / "b", random_calls().of_people(range(20, 41)))
    with pytest.raises(InputError, match="too few people in common"):
        scan(tmp_path, {"21": first, "22": second})


@pytest.mark.parametrize("write", WRITERS)
def test_unusable_variants_are_dropped_and_counted(write, tmp_path):
    calls = random_calls()
    sites = calls.sites
    sites[0] = ("22_KI270731v1_random", *sites[0][1:])
    sites[1] = ("21", *sites[1][1:])
    calls.copies[2] = 1
    calls.copies[3, :25] = np.nan
    sites[4] = ("22", sites[5][1], "Affx-1", sites[5][4], sites[5][3])
    sites[6] = ("22", sites[7][1], "rs6", "TG", "T")
    sites[8] = ("22", 0, *sites[8][2:])
    scanned = scan(tmp_path, write(tmp_path / "g", calls))
    assert scanned.variants["id"] == [sites[row][2] for row in (5, 6, 7, 9, 10, 11)]
    assert_allclose(scanned.copies(), calls.copies[[5, 6, 7, 9, 10, 11]])
    once = ("chromosomes", "monomorphic", "missing calls", "duplicates")
    assert scanned.dropped == dict.fromkeys(once, 1) | {"contigs": 2}


@pytest.mark.parametrize(
    "write", [files.write_pgen, lambda *a, **k: files.write_vcf(*a, "DS", **k)]
)
def test_quality_is_the_stated_one_or_else_from_the_variance(write, tmp_path):
    calls = random_calls(6, 400)
    for row, shrink in ((2, 0.5), (3, 0.5), (4, 0.95)):
        mean = np.nanmean(calls.copies[row])
        calls.copies[row] = mean + shrink * (calls.copies[row] - mean)
    calls.copies[5] = np.arange(400) > 5
    info = ["AF=0.2;R2=0.59", "ER2=0.1;R2=.", "INFO=0.6", ".", ".", "."]
    scanned = scan(tmp_path, write(tmp_path / "g", calls, info=info), min_info=0.6)
    assert scanned.variants["id"] == [calls.sites[row][2] for row in (1, 2, 4, 5)]


def test_duplicate_ids_stop_only_what_joins_on_them(tmp_path):
    path = files.write_bed(tmp_path / "g", random_calls())
    (tmp_path / "g.fam").write_text("".join(f"family{i} child 0 0 0 -9\n" for i in range(41)))
    assert scan(tmp_path, path).genotypes.n_people == 41
    with pytest.raises(InputError, match=r"g\.fam has duplicate ids: 40") as error:
        scan(tmp_path, path, phenotypes="phenotypes.tsv")
    assert "child" not in str(error.value)


def test_an_exclusion_list_reaches_ids_doubled_by_plink(tmp_path):
    calls = random_calls()
    doubled = replace(calls, people=[f"{person}_{person}" for person in calls.people])
    path = files.write_vcf(tmp_path / "g", doubled)
    scanned = scan(tmp_path, path, exclude=id_list(tmp_path / "out", calls.people[:1]))
    assert scanned.genotypes.people == doubled.people[1:]


def test_nothing_left_is_a_clear_error(tmp_path):
    path = files.write_bed(tmp_path / "g", random_calls())
    with pytest.raises(InputError, match=r"no person is left of 41.*keep"):
        scan(tmp_path, path, samples=id_list(tmp_path / "keep", ["stranger"]))
    with pytest.raises(InputError, match="chromosome 21: it has '22'"):
        scan(tmp_path, {"21": path}, ["21", "22"])
    with pytest.raises(InputError, match=r"no variant is left.*12: imputation quality"):
        scan(tmp_path, path, min_info=1.1)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("module", "limit"),
    [(listing, "MAX_PEOPLE"), (records, "MAX_VARIANTS_IN_FILES"), (index, "MAX_VARIANTS_KEPT")],
)
def test_input_past_a_limit_is_refused(write, module, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(InputError, match="past the limit of 10"):
        scan(tmp_path, write(tmp_path / "g", random_calls()))
    assert not (tmp_path / "variants.parquet").exists()


def test_one_file_of_several_chromosomes_is_put_in_their_order(tmp_path):
    calls = random_calls()
    chroms = ["chrX", "chr10", "chr2", "chr3"] * 3
    sites = [(chrom, *site[1:]) for chrom, site in zip(chroms, calls.sites, strict=True)]
    calls.copies[3::4] = 0
    path = files.write_vcf(tmp_path / "g", replace(calls, sites=sites))
    scanned = scan(tmp_path, path, ["2", "3", "10", "X"])
    assert scanned.variants["chrom"] == ["2"] * 3 + ["10"] * 3 + ["X"] * 3
    assert_allclose(scanned.copies(), calls.copies[[2, 6, 10, 1, 5, 9, 0, 4, 8]])
