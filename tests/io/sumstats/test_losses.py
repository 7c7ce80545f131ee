"""What a GWAS loses on its way to the genotypes, and what is said of it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from twasflow.errors import InputError
from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.io.store import read_record, write_records
from twasflow.io.sumstats.matched import match_sumstats
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.qc import WARNING
from twasflow.settings import SumstatsSource

COUNT, PEOPLE = 1000, 50_000
RNG = np.random.default_rng(4)
ROW = np.arange(COUNT)
FREQUENCY, Z = RNG.uniform(0.03, 0.97, COUNT), RNG.normal(size=COUNT)
SEEN = RNG.binomial(1000, FREQUENCY) / 1000
SITES = pd.DataFrame({"CHR": "22", "POS": 10_000 * (ROW + 1), "SNP": [f"rs{i + 1}" for i in ROW]})
SITES = SITES.assign(A1="A", A2="G")


def gwas(n=PEOPLE, z=Z, **more):
    se = 1 / np.sqrt(2 * FREQUENCY * (1 - FREQUENCY) * n)
    return SITES.assign(AF1=FREQUENCY, BETA=z * se, SE=se).assign(**more)


@pytest.fixture
def match(tmp_path):
    def match(table, lacking=(), people=500, **keys):
        has = ~np.isin(ROW, lacking)
        names = ["chrom", "pos", "id", "effect_allele", "other_allele"]
        variants = SITES.set_axis(names, axis=1).assign(frequency=SEEN)[has]
        known = KnownVariants(pa.Table.from_pandas(variants))
        counts = Frequencies(SEEN[has], 2 * people * np.minimum(SEEN, 1 - SEEN)[has])
        table.to_csv(tmp_path / "gwas.tsv", sep="\t", index=False, na_rep="NA")
        source = SumstatsSource(str(tmp_path / "gwas.tsv"), **keys)
        return match_sumstats(
            source, lambda: iter_sumstats(source, ["22"]), known, counts, "GRCh37"
        )

    return match


def warnings(matched):
    return " ".join(row.reason for row in matched.qc if row.step == WARNING)


HALF = np.where(ROW % 2, 0.3, 1) * PEOPLE


@pytest.mark.parametrize(
    "sizes",
    [
        {"N": HALF},
        {"NEFF": HALF},
        {"NEFFDIV2": HALF / 2},
        {"Nca": HALF / 5, "Nco": 10 * PEOPLE},
        {"N": PEOPLE, "N_cases": HALF / 10},
        {"N": PEOPLE},
        {},
    ],
    ids=lambda sizes: "+".join(sizes),
)
def test_half_the_variants_in_fewer_people_are_found_under_any_name(match, sizes):
    matched = match(gwas(HALF, **sizes))
    assert_allclose(matched.z, Z)
    assert_allclose(matched.sampling.tested[0], HALF / PEOPLE, atol=0.03)
    assert not warnings(matched)


def test_the_genotypes_frequencies_imply_the_size_where_the_file_has_none(match):
    tested = match(gwas(HALF).drop(columns="AF1")).sampling.tested[0]
    assert np.mean(abs(tested - HALF / PEOPLE) < 0.08) > 0.95


def test_a_step_in_the_standard_errors_is_lost_people_but_a_smooth_tail_is_not(match):
    step = np.where(ROW % 2, 0.7, 1)
    assert_allclose(match(gwas(step * PEOPLE, N=PEOPLE)).sampling.tested[0], step, atol=0.01)
    tail = np.exp(-np.random.default_rng(0).exponential(0.17, COUNT))
    assert not match(gwas(tail * PEOPLE, N=PEOPLE)).sampling.tested.size


def test_only_a_twentieth_of_the_people_is_too_few_and_a_tenth_less_is_even(match):
    n = np.array([1000.0] * (COUNT - 3) + [np.nan, 60, 40])
    matched = match(gwas(N=n))
    assert np.flatnonzero(np.isnan(matched.z)).tolist() == [COUNT - 1]
    assert_allclose(matched.sampling.tested[0, -3:], [1, 0.06, 0])
    assert not match(gwas(N=np.where(ROW % 2, 910, 1000))).sampling.tested.size


@pytest.mark.parametrize(
    "table",
    [
        gwas(np.where(ROW % 2, 0.7, 1) * PEOPLE),
        gwas(np.where(ROW % 2, 0.7, 1) * PEOPLE, N=lambda g: np.where(ROW % 2, 7, 10)),
        gwas(4e5).round({"SE": 3, "AF1": 2}).assign(BETA=lambda g: Z * g.SE),
        gwas(SE=0.01, BETA=0.01 * Z),
        gwas(N=-9),
    ],
)
def test_enough_people_or_no_word_on_them_leave_every_z_as_it_is(match, table):
    matched = match(table)
    assert_allclose(matched.z, Z)
    assert not warnings(matched)


def test_a_sample_size_that_the_standard_errors_deny(match):
    table = gwas(N=np.where(ROW % 10, 1000, 3))
    assert "columns: {n: none}" in warnings(match(table))
    assert_allclose(match(table, columns={"n": "none"}).z, Z)


def test_the_full_sample_size_is_kept(match, tmp_path):
    assert np.isnan(match(gwas()).summary.n)
    assert match(gwas(), n=900).summary.n == 900
    summary = match(gwas(N=np.where(ROW % 3, 1000, 800), NEFF=700), n=5).summary
    write_records(tmp_path / "summary.rec", [summary])
    stored = read_record(tmp_path / "summary.rec", type(summary))
    assert (stored.n, stored.n_effective) == (1000, 700)


MOST = ROW % 10 < 7


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (gwas(N=np.where(MOST, 10, 1000)), r"700: tested in far fewer.*\{n: none\}"),
        (gwas(INFO=np.where(MOST, 0.1, 1)), "700: imputed with.*min_info"),
        (gwas(EXTRA=np.where(MOST, "TEST_FAIL", "NA")), "700: the GWAS program marks"),
        (gwas(SE=np.where(MOST, np.nan, 1)), "700: the statistics are missing"),
        (gwas(A1=np.where(MOST, ".", "A")), "700: no effect allele"),
        (gwas(CHR=np.where(MOST, "scaffold", "22")), "700: not on chromosomes"),
        (pd.concat([gwas(), gwas(z=Z + 1)[MOST]]), "1,400: different statistics.*several traits"),
    ],
)
def test_a_filter_that_takes_most_stops_the_run_and_is_named(match, table, cause):
    with pytest.raises(InputError, match=f"gwas.tsv: only 300 of .*{cause}"):
        match(table)


def test_no_stop_for_regions_or_for_losses_that_the_genotypes_lack_anyway(match):
    assert_allclose(match(gwas()[:150]).z[:150], Z[:150])
    matched = match(gwas(INFO=np.where(MOST, 0.1, 1)), lacking=ROW[MOST])
    assert_allclose(matched.z, Z[~MOST])
    assert not warnings(matched)
    assert_allclose(match(gwas(INFO=np.where(MOST, 0.1, 1)), min_info=0).z, Z)


def with_hits(**hits):
    z = Z.copy()
    z[[int(name[2:]) - 1 for name in hits]] = list(hits.values())
    return z


@pytest.mark.parametrize("shift", [0, 123_456])
def test_lost_hits_are_kept_with_their_places_and_reasons(match, shift, tmp_path):
    z = with_hits(rs101=-18, rs102=7, rs103=6, rs301=9, rs501=8, rs502=7.5, rs701=10, rs901=6.5)
    table = gwas(z=z, N=np.where(ROW == 700, 10, 1000), EXTRA=np.where(ROW == 100, "TEST_FAIL", ""))
    table = pd.concat([table, table[900:901]]).assign(POS=lambda g: g.POS + shift)
    matched = match(table, lacking=[102, 300, 500])
    write_records(tmp_path / "summary.rec", [matched.summary])
    hits = read_record(tmp_path / "summary.rec", type(matched.summary)).lost_hits
    assert hits.variant == ["rs101", "rs701", "rs301", "rs501", "rs103"]
    assert hits.pos.tolist() == [1_010_000, 7_010_000, 3_010_000, 5_010_000, 1_030_000]
    assert hits.chrom.tolist() == [22] * 5
    assert_allclose(hits.z, [-18, 10, 9, 8, 6])
    assert hits.leads.tolist() == [True, True, True, True, False]
    assert_allclose(hits.kept_z[[0, 3]], [7, 7.5])
    for reason, word in zip(
        hits.reason, ["failed", "fewer people", *["genotypes"] * 3], strict=True
    ):
        assert word in reason
    named = [name for name in hits.variant if f"{name} at 22:" in warnings(matched)]
    assert named == ["rs101", "rs701", "rs301"]
    assert "rs501 at 22:5010000" in matched.qc[-1].reason


def test_a_hit_whose_p_is_zero_is_not_lost_unseen(match):
    table = gwas(P=np.where(ROW == 7, 0, 0.5)).drop(columns="SE")
    assert "rs8 at 22:80000, with |z| = 38.5" in warnings(match(table))


def test_a_lost_hit_without_a_position_is_kept_too(match):
    hits = match(gwas(z=with_hits(rs5=9)).drop(columns=["CHR", "POS"]), [4]).summary.lost_hits
    assert (hits.variant, hits.pos.tolist(), hits.leads.tolist()) == (["rs5"], [0], [False])


MINOR = np.minimum(FREQUENCY, 1 - FREQUENCY)


def test_directions_are_unconfirmed_until_a_name_a_frequency_or_the_user_confirms_them(match):
    bare = gwas().drop(columns="AF1")
    for table in bare, bare.assign(FRQ=MINOR), bare.assign(FRQ=0.5):
        assert "unconfirmed" in warnings(match(table))
    assert not warnings(match(bare.assign(FRQ=FREQUENCY)))
    assert not warnings(match(bare.rename(columns={"A1": "effect_allele", "A2": "other_allele"})))
    assert not warnings(match(bare, columns={"effect_allele": "A1"}))


def test_a_header_like_mungesumstats_needs_a_frequency_that_tells_the_alleles_apart(match):
    table = gwas().rename(columns={"POS": "BP", "AF1": "FRQ"})
    table = table[["SNP", "CHR", "BP", "A1", "A2", "FRQ", "BETA", "SE"]]
    assert_allclose(match(table).z, Z)
    with pytest.raises(InputError, match=r"MungeSumstats.*effect_allele: A2"):
        match(table.assign(FRQ=MINOR))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (gwas(A1=1, A2=2), "'A1'.*does not hold bases"),
        (gwas(SNP=".", POS=[f"{1.2 + i / 7:.2f}E+07" for i in ROW % 50]), "'POS' were rounded"),
        (gwas(SNP=ROW, POS=np.nan), "'POS'.*is empty"),
        (gwas(SNP=ROW, POS=-9), "'POS'.*placeholder"),
        (gwas(SNP=ROW + 1).drop(columns="POS"), "'SNP' holds neither"),
    ],
)
def test_an_unreadable_column_is_blamed_rather_than_the_build(match, table, cause):
    with pytest.raises(InputError, match=f"cannot be matched: .*{cause}"):
        match(table)


def test_a_reference_too_small_to_serve_is_refused(match):
    assert_allclose(match(gwas(), people=100).z, Z)
    with pytest.raises(InputError, match="too small, with 50 people"):
        match(gwas(), people=50)
