"""Who is in a pooled file, as found from its frequencies and sizes."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from three_ancestries import (
    COUNT,
    NAMES,
    PEOPLE,
    PRIVATE,
    REFERENCE,
    ROW,
    VARIANTS,
    gwas,
    pooled,
    table_of,
)
from twasflow.errors import InputError
from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.harmonise.references import unite
from twasflow.io.sumstats.matched import match_sumstats
from twasflow.io.sumstats.pooled import PooledReferences
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.settings import SumstatsSource

SHARES = np.array(PEOPLE) / sum(PEOPLE)
HAS = np.array([(at != ROW % 7) | PRIVATE for at in range(3)])


@pytest.fixture(scope="module")
def studies():
    found = (gwas(name, np.zeros(COUNT)) for name in NAMES)
    return [own[has[own.index]] for own, has in zip(found, HAS, strict=True)]


@pytest.fixture
def match(tmp_path):
    def match(table, tables=None, shares=None):
        union, members, _ = unite(tables or {name: table_of(name) for name in NAMES})
        VARIANTS.join(table, how="inner").to_csv(tmp_path / "meta.tsv", sep="\t", index=False)
        source = SumstatsSource(str(tmp_path / "meta.tsv"), {"variant": "id"})
        references = PooledReferences(members, np.full(len(members.names), REFERENCE), shares)
        counts = Frequencies(union["frequency"].to_numpy(), union["minor_count"].to_numpy())
        known = KnownVariants(union)
        return match_sumstats(
            source, lambda: iter_sumstats(source, ["22", "X"]), known, counts, "GRCh37", references
        )

    return match


@pytest.mark.parametrize(("dropped", "least_right"), [([], 0.96), (["n"], 0.9)])
def test_the_shares_and_who_lacks_each_variant_are_found(match, studies, dropped, least_right):
    matched = match(pooled(studies).drop(columns=dropped))
    assert_allclose(matched.sampling.shares, SHARES, atol=0.025)
    assert not np.isnan(matched.z).any()
    assert (abs(matched.sampling.tested - HAS)[:, ~PRIVATE] < 0.25).mean() > least_right
    assert (matched.sampling.tested[2, PRIVATE] > 0.75).all()
    assert "eur" in matched.notes[-1]


def test_frequencies_may_be_averaged_as_metal_does(match, studies):
    weights = pooled(studies)["se"] ** -2
    frequency = sum((own["eaf"] / own["se"] ** 2).reindex(ROW, fill_value=0) for own in studies)
    matched = match(pooled(studies).assign(eaf=frequency / weights))
    assert_allclose(matched.sampling.shares, SHARES, atol=0.025)


@pytest.mark.parametrize("dropped", [[], ["n"]])
def test_an_ancestry_with_few_cases_counts_by_its_information(match, studies, dropped):
    table = pooled([studies[0].assign(se=2 * studies[0]["se"]), *studies[1:]]).drop(columns=dropped)
    information = SHARES * [0.25, 1, 1] / (SHARES @ [0.25, 1, 1])
    assert_allclose(match(table).sampling.shares, information, atol=0.05)
    assert_allclose(match(table, shares=list(information)).sampling.shares, information)


def test_without_frequencies_the_shares_must_be_given(match, studies):
    bare = pooled(studies).drop(columns="eaf")
    with pytest.raises(InputError, match="Give each its share"):
        match(bare)
    assert_allclose(match(bare, shares=list(SHARES)).sampling.shares, SHARES)


def test_a_missing_population_wrong_shares_and_the_wrong_allele_each_stop_the_run(match, studies):
    table = pooled(studies)
    with pytest.raises(InputError, match="A population is missing"):
        match(table, {name: table_of(name) for name in ("eur", "afr")})
    with pytest.raises(InputError, match=r"the frequencies say \d+% eur.*Correct the shares"):
        match(table, shares=[0.1, 0.1, 0.8])
    with pytest.raises(InputError, match="fit the other allele"):
        match(table.assign(eaf=1 - table["eaf"]))


def test_a_variant_that_a_reference_merely_left_untyped_is_dropped(match, studies):
    tables = {name: table_of(name) for name in NAMES}
    untyped = HAS.all(axis=0) & (ROW % 50 == 3)
    tables["eur"] = tables["eur"].filter(~untyped[~PRIVATE])
    assert (np.isnan(match(pooled(studies), tables).z) == untyped).all()


def test_references_are_joined_across_builds_and_alleles():
    tables = {name: table_of(name) for name in NAMES}
    union, members, _ = unite(tables)
    moved = tables["afr"].to_pandas().assign(effect_allele="G", other_allele="A")
    moved = moved.assign(pos=moved["pos"] + 1234, frequency=1 - moved["frequency"])
    again, turned, _ = unite(tables | {"afr": pa.Table.from_pandas(moved, tables["afr"].schema)})
    assert again["pos"].to_pylist() == union["pos"].to_pylist() == VARIANTS["pos"].tolist()
    assert (turned.signs[2] == np.where(PRIVATE, 1, -1)).all()
    assert_allclose(turned.frequencies[:, ~PRIVATE], members.frequencies[:, ~PRIVATE], atol=1e-6)
    assert (members.rows[0] < 0).tolist() == PRIVATE.tolist()


def test_beside_a_reference_of_fewer_sites_only_its_variants_are_used():
    tables = {name: table_of(name) for name in NAMES}
    tables["eas"] = tables["eas"].take(np.arange(0, 700, 2))
    union, _, qc = unite(tables)
    on_22 = union.filter(pa.compute.equal(union["chrom"], "22"))
    assert on_22["id"].to_pylist() == tables["eas"]["id"].to_pylist()
    assert len(union) - len(on_22) == 400
    assert qc[-1].input == "eas"
