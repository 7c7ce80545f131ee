import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pgenlib
import pytest
from bgen import BgenReader, BgenWriter
from numpy.testing import assert_allclose, assert_array_equal

import genotype_files as files
from genotype_files import Calls, random_calls, scan
from twasflow.errors import InputError
from twasflow.io.genotypes import Genotypes, genotype_files, vcf
from twasflow.io.genotypes.bgen import BgenCalls
from twasflow.io.genotypes.files import find_fileset
from twasflow.io.genotypes.records import CallFile

DOSAGE_WRITERS = {
    "pgen": files.write_pgen,
    "pvar.zst": lambda *given: files.write_pgen(*given, ending=".pvar.zst"),
    "GT:DS": lambda *given: files.write_vcf(*given, keys="GT:DS"),
    "DS": lambda *given: files.write_vcf(*given, keys="DS"),
    "bcf DS": lambda *given: files.to_bcf(files.write_vcf(*given, keys="GT:DS")),
    "bgen 16 bits": lambda *given: files.write_bgen(*given, bits=16),
}
WRITERS = DOSAGE_WRITERS | {
    "bed": files.write_bed,
    "vcf": files.write_vcf,
    "gzip": lambda *given: files.to_gzip(files.write_vcf(*given)),
    "bgzip": lambda *given: files.to_bgzip(files.write_vcf(*given)),
    "bcf": lambda *given: files.to_bcf(files.write_vcf(*given)),
    "bgen": files.write_bgen,
    "bgen with ids": lambda *given: files.write_bgen(*given, sample=None),
    "bgen, no index": lambda *given: files.write_bgen(*given, "_s40.sample", index=False),
}


@pytest.fixture
def prefix(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in" / "study.v3"


def assert_holds(scanned, copies, tolerance=1e-12):
    mean = np.nanmean(copies, axis=1)
    imputed = np.where(np.isnan(copies), mean[:, None], copies)
    minor = np.minimum(np.nansum(copies, axis=1), np.nansum(2 - copies, axis=1))
    assert_allclose(scanned.copies(), copies, atol=tolerance)
    assert_allclose(scanned.variants["frequency"], mean / 2, atol=tolerance)
    assert_allclose(scanned.variants["sd"], imputed.std(axis=1), atol=tolerance)
    assert_allclose(scanned.variants["minor_count"], minor, atol=tolerance * copies.shape[1])


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_hard_calls(name, prefix, tmp_path):
    calls = random_calls(chrom="1")
    calls.people[3] = "-1"
    path = WRITERS[name](prefix, calls)
    inputs = {file: file.read_bytes() for file in prefix.parent.iterdir()}
    scanned = scan(tmp_path / "cache", prefix, ["1"])
    kept = calls.of_people(np.delete(np.arange(41), 3))
    assert_holds(scanned, kept.copies)
    assert scanned.genotypes.people == kept.people
    assert scanned.genotypes.read(np.array([2, 7])).dtype == np.int8
    columns = ("chrom", "pos", "id", "other_allele", "effect_allele")
    assert list(zip(*map(scanned.variants.get, columns), strict=True)) == calls.sites
    assert genotype_files(path) == genotype_files(prefix)
    assert {file: file.read_bytes() for file in prefix.parent.iterdir()} == inputs


@pytest.mark.parametrize("name", DOSAGE_WRITERS)
def test_every_format_gives_the_same_dosages(name, prefix, tmp_path):
    calls = random_calls()
    calls.copies[1:] = 0.13 + 0.9 * calls.copies[1:]
    scanned = scan(tmp_path, DOSAGE_WRITERS[name](prefix, calls))
    assert_holds(scanned, calls.copies, 1e-4)
    assert scanned.genotypes.read(np.array([0])).dtype == np.float32


PAIRS = np.random.default_rng(2).integers(3, size=(2, 30, 2))
PAIRS[1] %= 2
SITES = [("22", 5, "rs1", "A", "C,G"), ("22", 9, "rs2", "T", "C")]
MULTIALLELIC = Calls([f"p{i}" for i in range(30)], SITES, None)


def multiallelic_pgen(prefix):
    files.write_plink2_text(prefix, MULTIALLELIC)
    path = f"{prefix}.pgen".encode()
    with pgenlib.PgenWriter(path, 30, 2, allele_ct_limit=3, hardcall_phase_present=True) as writer:
        for pairs, n_alleles in zip(PAIRS, (3, 2), strict=True):
            writer.append_alleles(pairs.ravel().astype(np.int32), True, n_alleles)


def multiallelic_vcf(prefix):
    cells = [[f"{a}|{b}" for a, b in pairs] for pairs in PAIRS]
    files.write_vcf_cells(f"{prefix}.vcf", MULTIALLELIC, "GT", cells)


def multiallelic_dosages(prefix):
    cells = [
        [",".join(str((pair == allele).sum()) for allele in alts) for pair in pairs]
        for pairs, alts in zip(PAIRS, ([1, 2], [1]), strict=True)
    ]
    files.to_bcf(files.write_vcf_cells(f"{prefix}.vcf", MULTIALLELIC, "DS", cells))


def multiallelic_bgen(prefix, phased=False):
    with BgenWriter(f"{prefix}.bgen", 30, MULTIALLELIC.people) as writer:
        for (chrom, pos, name, ref, alt), pairs in zip(SITES, PAIRS, strict=True):
            alleles = [ref, *alt.split(",")]
            count, low, high = len(alleles), pairs.min(axis=1), pairs.max(axis=1)
            chances = np.eye(count * (count + 1) // 2)[high * (high + 1) // 2 + low]
            if phased:
                chances = np.eye(count)[pairs].reshape(30, -1)
            writer.add_variant(name, name, chrom, pos, alleles, chances, phased=phased)


def phased_bgen(prefix):
    multiallelic_bgen(prefix, phased=True)


@pytest.mark.parametrize(
    "write",
    [multiallelic_pgen, multiallelic_vcf, multiallelic_dosages, multiallelic_bgen, phased_bgen],
)
def test_multiallelic_sites_are_split(write, prefix, tmp_path):
    write(prefix)
    scanned = scan(tmp_path, prefix)
    assert scanned.variants["effect_allele"] == ["C", "G", "C"]
    assert scanned.variants["other_allele"] == ["A", "A", "T"]
    expected = [(PAIRS[site] == allele).sum(axis=1) for site, allele in ((0, 1), (0, 2), (1, 1))]
    assert_holds(scanned, np.array(expected, float))


ON_X = Calls(list("abcde"), [("X", 5_000_000, "rs1", "A", "G")], None)


@pytest.mark.parametrize(
    ("keys", "cells", "expected"),
    [
        ("GT", "1 0 . 0/1 ./1", [2, 0, np.nan, 1, np.nan]),
        ("GT:DS", "1:0.9 0:0.1 .:. 0/1:0.9 1/1", [1.8, 0.2, np.nan, 0.9, 2]),
        ("GT:DS", "1:1.8 0:0.2 . 0/1:0.9 1/1:.", [1.8, 0.2, np.nan, 0.9, 2]),
        # As PLINK 2 exports one variant in each of its modes.
        ("GT:DS", "1:0.98 .:0.7 1 .|.:0.7 0|1:0.95", [1.96, 1.4, 2, 0.7, 0.95]),
        ("GT:DS:HDS", "1:0.98:0.98 .:0.7:0.7 1 ./.:0.7:0.35,0.35 0/0", [1.96, 1.4, 2, 0.7, 0]),
        ("GT:GP", "1:0.02,0.98 .:0.3,0.7 1 ./.:0.3,0.7,0 1/1:0,0.1,0.9", [1.96, 1.4, 2, 0.7, 1.9]),
        ("HDS", "0.98 0.7 . 0.3,0.4 0,1", [1.96, 1.4, np.nan, 0.7, 1]),
        ("GT:GP", "1:50,0 0:0,40 0/1:30,0,35 1/1:0,0,0 0/0:.", [2, 0, 1, 2, 0]),
    ],
)
def test_haploid_men_count_twice_in_vcf(keys, cells, expected, prefix, tmp_path):
    path = files.write_vcf_cells(f"{prefix}.vcf", ON_X, keys, [cells.split()])
    assert_holds(scan(tmp_path, path, ["X"]), np.array([expected]), 1e-4)


@pytest.mark.parametrize(("keys", "top"), [("GT:DS", 1), ("GT:DS", 2), ("DS", 1), ("DS", 2)])
def test_other_lines_of_x_show_who_is_a_man(keys, top, prefix, tmp_path):
    rng, men = np.random.default_rng(1), np.arange(40) < 20
    haplotypes = np.abs((rng.random((2, 150, 40)) < 0.4) - 0.4 * rng.random((2, 150, 40))).round(2)
    copies = np.where(men, 2 * haplotypes[0], haplotypes.sum(axis=0))
    written = copies / np.where(men, 2 / top, 1)
    # This writer gives a bare dot to any uncertain call, a woman's too.
    calls = np.where(rng.random(copies.shape) < 0.3, ".:", np.where(men, "0:", "0/0:"))
    cells = np.char.add(calls if "GT" in keys else "", np.char.mod("%.2f", written))
    sites = [("X", 3_000_000 + 10**5 * k, f"rs{k}", "A", "G") for k in range(150)]
    people = Calls([f"p{k}" for k in range(40)], sites, None)
    path = files.write_vcf_cells(f"{prefix}.vcf", people, keys, cells)
    assert_holds(scan(tmp_path, path, ["X"]), copies, 1e-4)


def test_a_bare_dot_on_an_autosome_is_not_a_man(prefix, tmp_path):
    people = replace(ON_X, sites=[("22", 5, "rs1", "A", "G")])
    path = files.write_vcf_cells(f"{prefix}.vcf", people, "GT:DS", [[".:0.7", *["0/1:1"] * 4]])
    assert_holds(scan(tmp_path, path), np.array([[0.7, 1, 1, 1, 1]]), 1e-4)


@pytest.mark.parametrize("ploidy", [[1, 1, 2, 2, 2], [1, 1, 1, 1, 1]])
def test_haploid_men_count_twice_in_bgen(ploidy, prefix, tmp_path):
    chances = np.array([[0, 1, np.nan], [0.8, 0.2, np.nan], [0, 1, 0], [1, 0, 0], [np.nan] * 3])
    with BgenWriter(f"{prefix}.bgen", 5, ON_X.people) as writer:
        chances = chances[:, : max(ploidy) + 1].copy()
        writer.add_variant("rs1", "rs1", "X", 9, ["A", "G"], chances, np.array(ploidy, np.uint8))
    expected = [2, 0.4, 2 / ploidy[2], 0, np.nan]
    assert_holds(scan(tmp_path, prefix, ["X"]), np.array([expected]), 1e-6)


@pytest.mark.parametrize("index", [True, False])
def test_bgen_by_offset_is_the_librarys_own_reading(index, prefix):
    """Access by offset is not among the library's public interfaces."""
    path = files.write_bgen(prefix, random_calls(), index=index)
    with BgenReader(path) as reader:
        offsets, expected = zip(*((v.fileoffset, v.alt_dosage) for v in reader), strict=True)
    found = np.empty((12, 41), np.float32)
    calls = BgenCalls(CallFile(path, 41), np.arange(41))
    calls.read_into(np.array(offsets[::-1]), np.ones(12, int), found)
    assert_array_equal(found, expected[::-1])


def test_plink_text_may_have_spaces_and_windows_line_ends(prefix, tmp_path):
    calls = random_calls()
    files.write_bed(prefix, calls)
    for path in Path(f"{prefix}.bim"), Path(f"{prefix}.fam"):
        text = (
            path.read_text().replace("\t", "  ").replace("\n", " \r\n").replace(" 1000 ", " 1e+03 ")
        )
        path.write_bytes(b"\xef\xbb\xbf" + text.encode() + b"\r\n")
    scanned = scan(tmp_path, prefix)
    assert_holds(scanned, calls.copies)
    assert (scanned.genotypes.people, scanned.variants["pos"][0]) == (calls.people, 1000)


def test_unsorted_files_and_the_other_allele_give_the_same_rows(prefix, tmp_path):
    calls = random_calls()
    sites = [(c, pos, name, alt.lower(), ref.lower()) for c, pos, name, ref, alt in calls.sites]
    files.write_bed(prefix, replace(calls, sites=sites[::-1], copies=2 - calls.copies[::-1]))
    scanned = scan(tmp_path, prefix)
    assert scanned.variants["effect_allele"] == [site[3] for site in calls.sites]
    assert_holds(scanned, 2 - calls.copies)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("lost", [1, 11, 28, 100])
def test_a_file_cut_short_is_refused(name, lost, prefix, tmp_path):
    path = Path(WRITERS[name](prefix, random_calls(missing=0)))
    path.write_bytes(path.read_bytes().removesuffix(b"\n")[: -lost - (name == "DS") * 2])
    if name == "GT:DS" and lost == 1:
        path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(InputError, match=r"study\.v3.*([Cc]opy).* again"):
        scan(tmp_path / "cache", path)
    assert not list(tmp_path.glob("cache/**/*.*"))


@pytest.mark.parametrize("name", ["bed", "pgen", "vcf", "gzip", "bcf", "bgen"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>\n" * 9])
def test_a_file_of_another_kind_is_refused(name, content, prefix, tmp_path):
    path = Path(WRITERS[name](prefix, random_calls()))
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"study\.v3"):
        scan(tmp_path, path)


def test_missing_files_are_named(prefix):
    with pytest.raises(InputError, match=r"No genotypes at .*study\.v3\."):
        genotype_files(prefix)
    files.write_bed(prefix, random_calls())
    assert genotype_files(f"{prefix}.fam") == [f"{prefix}.{e}" for e in ("bed", "bim", "fam")]
    Path(f"{prefix}.bim").unlink()
    with pytest.raises(InputError, match=r"needs .*study\.v3\.bim"):
        genotype_files(prefix)


def test_one_sample_file_serves_all_autosomes(tmp_path):
    calls = random_calls()
    path = files.write_bgen(tmp_path / "ukb_c22_b0_v3", calls)
    sample = (tmp_path / "ukb_c22_b0_v3.sample").rename(tmp_path / "ukb_c1_b0_v3_s40.sample")
    files.write_sample(tmp_path / "ukb_cX_b0_v3_s30.sample", calls.people[:30])
    assert genotype_files(path) == [path, f"{path}.bgi", str(sample)]
    files.write_sample(tmp_path / "other.sample", calls.people[::-1])
    with pytest.raises(InputError, match="several different sample files"):
        genotype_files(path)


def test_a_sample_file_that_contradicts_the_bgen_is_refused(prefix, tmp_path):
    calls = random_calls()
    files.write_bgen(prefix, calls, sample=None)
    files.write_sample(f"{prefix}.sample", calls.people[::-1])
    with pytest.raises(InputError, match="another order"):
        scan(tmp_path, prefix)
    files.write_sample(f"{prefix}.sample", calls.people[1:])
    with pytest.raises(InputError, match="the 41 people"):
        scan(tmp_path, prefix)


def test_a_cache_can_move_and_reads_into_a_buffer(prefix, tmp_path):
    calls = random_calls(missing=0)
    scan(tmp_path / "cache", files.write_vcf(prefix, calls))
    genotypes = Genotypes((tmp_path / "cache").rename(tmp_path / "moved") / "manifest.json")
    buffer = np.empty((5, 41), genotypes.dtype)
    assert np.shares_memory(genotypes.read(np.array([1, 8]), buffer), buffer)
    assert_array_equal(buffer[:2], calls.copies[[1, 8]])
    assert genotypes.read(np.array([], int)).shape == (0, 41)


def test_reading_loads_no_table_library(prefix, tmp_path):
    scan(tmp_path, files.write_bed(prefix, random_calls()))
    code = (
        "import sys; from twasflow.io.genotypes import Genotypes;"
        "Genotypes(sys.argv[1]).read([0]); print({'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code, tmp_path / "manifest.json"])
        == b"set()\n"
    )


@pytest.mark.parametrize(("last", "cause"), [("", "it has 39 people"), ("\tA/G", "VCF's notation")])
def test_a_refused_vcf_leaves_no_writer_unfinished(tmp_path, last, cause):
    """pgenlib would keep its buffers."""
    path = Path(files.write_vcf(tmp_path / "a", random_calls(12, 40)))
    lines = path.read_text().splitlines()
    lines[-5] = lines[-5].rpartition("\t")[0] + last
    path.write_text("\n".join(lines) + "\n")
    rows, pgen = np.arange(12), tmp_path / "a.pgen"
    with pytest.raises(InputError, match=cause):
        vcf.convert(find_fileset(str(path)), rows, np.ones(12, int), np.arange(40), pgen)
    assert pgenlib.PgenReader(bytes(pgen)).get_variant_ct() == 12
