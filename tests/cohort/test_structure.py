"""Relatives and ancestry, against known truth, plain formulas and PLINK 2."""

import itertools
import shutil
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse.linalg import svds

from benchmarks.families import Cohort, family_cohort
from genotype_files import Calls, write_bed
from twasflow.cohort.ancestry import find_components
from twasflow.cohort.kinship import THIRD_DEGREE, chance_kinship, find_pairs, kinships
from twasflow.cohort.markers import choose_markers, pack_chunk
from twasflow.cohort.probit import Scorer
from twasflow.cohort.structure import Structure
from twasflow.cohort.trait import prepare_trait
from twasflow.cohort.unrelated import unrelated
from twasflow.data.phenotype import Pairs, Phenotype
from twasflow.errors import InputError
from twasflow.io.kinship import read_kinship
from twasflow.io.people import People
from twasflow.qc import WARNING
from twasflow.settings import PhenotypeSource, StructureSettings

needs_plink = pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")


def marked(calls, chromosomes=4):
    count, n_people = calls.shape
    values = np.where(calls < 0, np.nan, calls)
    table = {
        "chrom": [str(1 + chromosomes * row // count) for row in range(count)],
        "pos": 5000 * np.arange(1, count + 1),
        "frequency": np.nanmean(values, axis=1) / 2,
        "sd": np.nanstd(values, axis=1),
    }
    read = calls.__getitem__
    markers = choose_markers(pa.table(table), read, n_people)
    chunks = [pack_chunk(markers, chunk, read, n_people) for chunk in range(markers.n_chunks)]
    return markers, np.stack(chunks)


def structure_of(calls):
    markers, planes = marked(calls)
    pairs = find_pairs(markers, planes, chance_kinship(markers, planes))
    found = Structure.none(calls.shape[1]).with_search("c", markers, planes, pairs)
    return found.with_components("c", markers, planes, "auto")


def as_set(pairs):
    return set(map(frozenset, zip(pairs.first.tolist(), pairs.second.tolist(), strict=True)))


@pytest.fixture(scope="module")
def mixed() -> Cohort:
    rng = np.random.default_rng(1)
    cohort = family_cohort(900, 16_000, rng, related_share=0.5, fst=0.03)
    cohort.calls[rng.random(cohort.calls.shape) < 0.02] = -9
    return cohort


@pytest.fixture(scope="module")
def found(mixed):
    return structure_of(mixed.calls)


def test_relatives_to_the_third_degree_are_found_and_no_others(mixed, found):
    assert set(mixed.pairs.kinship) == {0.5, 0.25, 0.125, 0.0625}
    assert as_set(found.pairs) <= as_set(mixed.pairs)
    close = mixed.pairs.kinship > 0.1
    assert as_set(Pairs(*(v[close] for v in vars(mixed.pairs).values()))) <= as_set(found.pairs)
    assert len(as_set(mixed.pairs) - as_set(found.pairs)) < 0.1 * (~close).sum()
    assert WARNING not in [row.step for row in found.qc]


def test_the_screen_and_its_packs_lose_no_pair(mixed):
    markers, planes = marked(mixed.calls)
    first, second = np.tril_indices(planes.shape[1], -1)
    related = kinships(planes, first, second)[0] > THIRD_DEGREE
    packs = [find_pairs(markers, planes, 0.0, pack, 3) for pack in range(3)]
    assert as_set(Pairs.joined(packs)) == as_set(Pairs(first[related], second[related], None))
    assert len(Pairs.joined(packs).first) == related.sum()


def run_plink(folder, calls, *arguments):
    sites = [("1", row + 1, f"rs{row}", "A", "G") for row in range(len(calls))]
    people = [str(number + 1) for number in range(calls.shape[1])]
    write_bed(folder / "g", Calls(people, sites, np.where(calls < 0, np.nan, calls)))
    command = ["plink2", "--bfile", "g", "--threads", "1", "--memory", "1000", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@needs_plink
def test_kinship_is_plinks(mixed, tmp_path):
    markers, planes = marked(mixed.calls[:, :200])
    run_plink(tmp_path, mixed.calls[markers.variants, :200], "--make-king-table")
    theirs = pd.read_csv(tmp_path / "plink2.kin0", sep="\t").rename(columns=lambda c: c[-3:])
    ids = theirs[["ID1", "ID2"]].to_numpy()[:, [1, 3]] - 1
    np.testing.assert_allclose(kinships(planes, *ids.T)[0], theirs["HIP"], atol=1e-6)


@needs_plink
def test_components_are_plinks(tmp_path):
    calls = family_cohort(500, 3000, np.random.default_rng(2), 0, fst=0.03, ancestries=3).calls
    markers, planes = marked(calls)
    run_plink(tmp_path, calls[markers.variants], "--pca", "2")
    theirs = pd.read_csv(tmp_path / "plink2.eigenvec", sep="\t")[["PC1", "PC2"]].to_numpy()
    for wanted in ("auto", 2):
        ours = find_components(markers, planes, np.ones(500, bool), wanted).scores
        assert ours.shape == theirs.shape
        assert np.abs(np.diag(np.corrcoef(ours.T, theirs.T), 2)).min() > 0.999


def test_a_region_of_long_ld_is_no_component():
    rng = np.random.default_rng(3)
    cohort = family_cohort(1500, 3000, rng, 0, fst=0.005)
    # An inversion whose variants are each too weakly linked to be pruned.
    inverted = rng.binomial(2, 0.5, 1500)
    cohort.calls[1000:1200] = rng.binomial(2, 0.25 + 0.25 * inverted, (200, 1500))
    markers, planes = marked(cohort.calls)
    scores = find_components(markers, planes, np.ones(1500, bool)).scores
    centred = (cohort.calls.T - cohort.calls.mean(axis=1))[:, markers.variants]
    leading = svds(centred, 1, random_state=0)
    assert abs(np.corrcoef(leading[0][:, 0], inverted)[0, 1]) > 0.9
    assert scores.shape[1] == 1
    assert abs(np.corrcoef(scores[:, 0], cohort.ancestry)[0, 1]) > 0.9
    assert abs(np.corrcoef(scores[:, 0], inverted)[0, 1]) < 0.1


@pytest.mark.parametrize(("n_people", "n_variants"), [(60, 5000), (2000, 400), (800, 3000)])
def test_a_clean_cohort_is_left_as_it_is(n_people, n_variants):
    found = structure_of(family_cohort(n_people, n_variants, np.random.default_rng(4), 0).calls)
    assert not len(found.pairs.first)
    assert not found.components.scores.size


@pytest.mark.parametrize(("n_variants", "degrees"), [(60, set()), (300, {0.5})])
def test_few_markers_drop_only_the_certain_and_say_so(n_variants, degrees):
    cohort = family_cohort(600, n_variants, np.random.default_rng(5), related_share=0.5)
    found = structure_of(cohort.calls)
    assert as_set(found.pairs) <= as_set(cohort.pairs)
    certain = np.isin(cohort.pairs.kinship, list(degrees))
    assert as_set(Pairs(*(v[certain] for v in vars(cohort.pairs).values()))) <= as_set(found.pairs)
    assert any(row.step == WARNING and "`kinship`" in row.reason for row in found.qc)


def test_ancestry_that_is_measured_only_roughly_is_warned_of():
    found = structure_of(family_cohort(1500, 600, np.random.default_rng(8), 0, fst=0.01).calls)
    assert any(row.step == WARNING and "only roughly" in row.reason for row in found.qc)


def trait_of(cohort, structure, values, covariates=None, **settings):
    n_people = len(values)
    covariates = np.empty((n_people, 0)) if covariates is None else covariates
    phenotype = Phenotype(np.arange(n_people), values, len(set(values)) == 2, covariates, [], [])
    source = PhenotypeSource("p.tsv", "y", structure=StructureSettings(**settings))
    return prepare_trait(source, phenotype, structure, n_people)


@pytest.mark.parametrize("binary", [False, True])
def test_a_null_trait_is_not_inflated_by_families_and_ancestry(mixed, found, binary):
    rng, means = np.random.default_rng(6), np.where(mixed.calls < 0, np.nan, mixed.calls)
    values = mixed.ancestry + 1.5 * rng.normal(size=900)[mixed.families] + rng.normal(size=900)
    values = (values > 1).astype(float) if binary else values

    def inflation(structure):
        scores = Scorer(trait_of(mixed, structure, values).null).score(
            mixed.calls, np.nanmean(means, axis=1)
        )
        return np.mean(scores.score**2 / scores.information)

    assert inflation(Structure.none(900)) > 1.5
    assert inflation(found) < 1.05


def test_components_that_the_covariates_span_are_not_added(mixed, found):
    values = np.random.default_rng(7).normal(size=(2, 900))
    assert trait_of(mixed, found, values[0], values[1][:, None]).people.design.shape[1] == 3
    assert trait_of(mixed, found, values[0], mixed.ancestry[:, None]).people.design.shape[1] == 2
    kept = trait_of(mixed, found, values[0], relatives="keep")
    assert len(kept.people.rows) == 900
    assert WARNING in [row.step for row in kept.qc]


@pytest.mark.parametrize("seed", range(30))
def test_the_kept_set_is_a_largest_with_the_most_cases(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(10, size=(2, 14))
    eligible, cases = rng.random(10) < 0.9, rng.random(10) < 0.3
    subsets = np.array(list(itertools.product([False, True], repeat=10))) & eligible
    subsets = subsets[~(subsets[:, first] & subsets[:, second] & (first != second)).any(axis=1)]
    keep = unrelated(Pairs(first, second, None), eligible, cases)
    assert (subsets == keep).all(axis=1).any()
    assert (keep.sum(), (keep & cases).sum()) == max((s.sum(), (s & cases).sum()) for s in subsets)


def test_a_huge_family_loses_its_hubs():
    children = np.arange(2, 500)
    pairs = Pairs(np.r_[children, children], np.repeat([0, 1], 498), None)
    assert unrelated(pairs, *np.ones((2, 500), bool)).tolist() == [False] * 2 + [True] * 498


@pytest.mark.parametrize(
    "text",
    [
        "ID1 ID2 HetHet IBS0 Kinship\n101 102 0.1 0 0.25\n103 104 0.1 0 0.03\n-5 103 0.1 0 0.1\n",
        "#FID1\tIID1\tFID2\tIID2\tNSNP\tKINSHIP\nf\t101\tg\t102\t9\t0.0442\nf\t101\tg\t103\t9\t-0.2\n",
        "FID\tID1\tID2\tN_SNP\tPhi\tKinship\nf\t101\t102\t9\t0\t0.25\nf\t103\t104\t9\t0.25\t0\n",
        "  FID1 IID1 FID2 IID2 RT  PI_HAT\n  f  101 g  102 UN 0.1\n  f  103 g  104 UN 0.08\n",
        "i.s,j.s,kin\n101.0,102.0,0.2\n",
        "ID1,ID2\n101,102\n",
        "ID1,ID2,Kinship\n101,102,NA\n",
    ],
)
def test_each_programs_table_of_relatives(text, tmp_path):
    (tmp_path / "k").write_text(text)
    assert as_set(read_kinship(tmp_path / "k", People(["101", "102", "103", "104"]))) == {
        frozenset([0, 1])
    }


@pytest.mark.parametrize(
    "text",
    ["101 102 0.25\n", "ID1 ID2 Kinship\n701 702 0.25\n", "ID1 ID2 Kinship\n0101 102 0.25\n"],
)
def test_a_table_that_would_remove_nobody_is_refused(text, tmp_path):
    (tmp_path / "k").write_text(text)
    with pytest.raises(InputError) as refusal:
        read_kinship(tmp_path / "k", People(["101", "102"]))
    assert "102" not in str(refusal.value).replace(str(tmp_path), "")
