import gzip

import numpy as np
import pyarrow as pa
import pytest
from liftover import ChainFile

from twasflow.data.sites import CHROMOSOME_BASES
from twasflow.errors import InputError
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.harmonise.matching import Matcher, match_variants
from twasflow.io.chain import read_chain
from weight_files import COMPLEMENT, make_variants

ALLELES = ["effect_allele", "other_allele"]
EVERY = list(range(200))


@pytest.fixture
def known():
    return make_variants()


def as_query(known, **changes):
    query = known.rename(columns={"id": "variant"}).assign(chrom=22, frequency=None)
    return query.assign(**changes)


def match(query, known, lift=None):
    return match_variants(
        pa.table(query), KnownVariants(pa.table(known)), "gwas.tsv", lift, "GRCh37"
    )


def swap(table, rows):
    table.loc[rows, ALLELES] = table.loc[rows, ALLELES[::-1]].to_numpy()
    if table["frequency"].notna().any():
        table.loc[rows, "frequency"] = 1 - table.loc[rows, "frequency"]


def flip(table, rows):
    for name in ALLELES:
        table.loc[rows, name] = table.loc[rows, name].str.translate(COMPLEMENT).str[::-1]


def spelled(known, form):
    return [form.format(**row) for row in known.to_dict("records")]


ID_STYLES = [
    "22:{pos}:{other_allele}:{effect_allele}",
    "chr22_{pos}_{other_allele}_{effect_allele}_b38",
    "CHR22:{pos}",
    "22-{pos}-{effect_allele}-{other_allele}",
]


@pytest.mark.parametrize("form", ID_STYLES)
def test_ids_that_spell_a_position_join_on_either_side(known, form):
    ids = spelled(known, form)
    assert match(as_query(known, variant=ids, chrom=None, pos=None), known).row.tolist() == EVERY
    assert match(as_query(known), known.assign(id=ids)).row.tolist() == EVERY


@pytest.mark.parametrize("blank", [".", "", None, "NA", "snp"])
def test_variants_without_ids_join_by_position(known, blank):
    assert (
        match(as_query(known, variant=blank), known.assign(id=blank or ".")).row.tolist() == EVERY
    )


@pytest.mark.parametrize("form", ["rs77777777,{id}", "{id};rs88888888", " {id}:5:A:C", "{id}|{id}"])
def test_any_rsid_of_a_cell_matches_in_any_case(known, form):
    ids = [cell.upper() for cell in spelled(known, form)]
    assert match(as_query(known, variant=ids, chrom=None, pos=None), known).row.tolist() == EVERY
    assert match(as_query(known, chrom=None, pos=None), known.assign(id=ids)).row.tolist() == EVERY


def test_other_names_match_as_text(known):
    known["id"] = [f"Affx-{'long' * (number % 7)}{number}" for number in range(200)]
    query = as_query(known, chrom=None, pos=None, variant=known["id"].str.upper())
    query.loc[3, "variant"] = "Affx-nowhere"
    assert match(query, known).row.tolist() == [*EVERY[:3], -1, *EVERY[4:]]


def test_rsids_on_another_build_match_but_positions_there_do_not(known):
    query = as_query(known, pos=known["pos"] + 7)
    query.loc[5, ["variant", "pos", *ALLELES]] = [".", *known.loc[6, ["pos", *ALLELES]]]
    found = match(query, known)
    assert found.row.tolist() == [*EVERY[:5], -1, *EVERY[6:]]
    assert "another build" in found.qc[0].reason


@pytest.mark.parametrize("side", ["gwas", "genotypes", "both"])
@pytest.mark.parametrize("lone", [False, True])
def test_positions_alone_on_another_build_stop_though_some_coincide(side, lone):
    known = make_variants(5000)
    query = as_query(known, pos=known["pos"] + np.where(known.index % 100, 12_345, 0))
    if side != "genotypes":
        query["variant"] = spelled(query, ID_STYLES[2])
    if side != "gwas":
        known["id"] = spelled(known, ID_STYLES[2])
    if lone:
        query["other_allele"] = None
    with pytest.raises(InputError, match=r"gwas.tsv.*build \(GRCh37\).*22:\d+.*liftover:"):
        match(query, known)


def test_positions_that_coincide_on_a_grid_are_told_by_their_alleles(known):
    known["pos"] = 1000 * (known.index + 1)
    with pytest.raises(InputError, match="build"):
        match(as_query(known, variant=".", pos=known["pos"] + 5000), known)


def test_a_few_rsids_do_not_hide_a_wrong_build(known):
    query = as_query(known, pos=known["pos"] + 7)
    query.loc[30:, "variant"] = "."
    with pytest.raises(InputError, match="0 of 30 shared ids"):
        match(query, known)


def test_alleles_are_swapped_flipped_and_checked(known):
    known.loc[3, ALLELES] = ["A", "G"]
    query = as_query(known)
    swap(query, [0, 2])
    flip(query, [1, 2])
    query.loc[3, ALLELES] = ["A", "C"]
    query.loc[4, ALLELES] = query.loc[4, ALLELES].str.lower()
    found = match(query, known)
    assert found.row[:5].tolist() == [0, 1, 2, -1, 4]
    assert found.sign[[0, 1, 2, 4]].tolist() == [-1, 1, -1, 1]
    assert [(row.step, row.kept, row.dropped) for row in found.qc][1] == ("alleles", 199, 1)


def test_alleles_that_belong_to_other_ids_stop(known):
    with pytest.raises(InputError, match="alleles match the genotypes' at only 0 of the 200"):
        match(as_query(known, effect_allele="1", other_allele="2"), known)


@pytest.fixture
def palindromes(known):
    known.loc[:3, ALLELES] = ["A", "T"]
    known.loc[:3, "frequency"] = [0.1, 0.1, 0.45, 0.8]
    return known


@pytest.mark.parametrize("other_strand", [False, True])
def test_palindromes_follow_the_files_strand(palindromes, other_strand):
    query = as_query(palindromes)
    swap(query, [1])
    flip(query, EVERY if other_strand else [])
    found = match(query, palindromes)
    assert found.row.tolist() == EVERY
    assert found.sign[:4].tolist() == [1, -1, 1, 1]


def test_on_mixed_strands_only_a_clear_frequency_settles_a_palindrome(palindromes):
    query = as_query(palindromes, frequency=palindromes["frequency"])
    flip(query, EVERY[1::2])
    swap(query, [3])
    found = match(query, palindromes)
    assert found.row[:4].tolist() == [0, 1, -1, 3]
    assert found.sign[[0, 1, 3]].tolist() == [1, 1, -1]
    assert (match(query.assign(frequency=None), palindromes).row[:4] == -1).all()
    minor = np.minimum(query["frequency"], 1 - query["frequency"])
    assert (match(query.assign(frequency=minor), palindromes).row[:4] == -1).all()


def test_a_palindrome_whose_frequency_contradicts_the_strand_is_dropped(palindromes):
    query = as_query(palindromes, frequency=palindromes["frequency"])
    flip(query, [0])
    assert match(query, palindromes).row[:2].tolist() == [-1, 1]


def test_a_palindrome_in_an_inverted_stretch_does_not_follow_the_file():
    known = make_variants(1000)
    known.loc[[500, 700], ALLELES] = ["C", "G"]
    query = as_query(known)
    flip(query, range(498, 503))
    assert match(query, known).row[[500, 700]].tolist() == [-1, 700]


@pytest.fixture
def indel(known):
    known.loc[0, [*ALLELES, "frequency"]] = ["TG", "T", 0.1]
    return known


@pytest.mark.parametrize("turned", [[], [0], EVERY, EVERY[::2], EVERY[1::2]])
def test_an_indel_with_an_rsid_matches_whichever_allele_either_side_lists_first(indel, turned):
    query = as_query(indel)
    swap(indel, turned)
    found = match(query, indel)
    assert (found.row[0], found.sign[0]) == (0, -1 if 0 in turned else 1)


@pytest.mark.parametrize("turned", [[], EVERY])
def test_an_indel_against_the_files_order_of_alleles_is_another_variant(indel, turned):
    query = as_query(indel, variant=".")
    swap(query, [0])
    swap(indel, turned)
    assert match(query, indel).row[0] == -1


def test_a_file_that_lists_effect_alleles_in_any_order_keeps_its_indels(indel):
    query = as_query(indel, variant=".")
    swap(query, EVERY[::2])
    found = match(query, indel)
    assert (found.row[0], found.sign[0]) == (0, -1)


@pytest.mark.parametrize("clue", ["frequency", "rsid", "spelling"])
def test_a_deletion_is_not_taken_for_the_insertion_at_its_position(indel, clue):
    query = as_query(
        indel, variant=".", frequency=indel["frequency"] if clue == "frequency" else None
    )
    swap(query, EVERY[::2])
    if clue == "frequency":
        query.loc[0, "frequency"] = 0.1
    elif clue == "rsid":
        query.loc[0, "variant"] = "rs987654"
    else:
        query.loc[0, "variant"] = f"22:{indel['pos'][0]}:TG:T"
        indel.loc[0, "id"] = f"chr22_{indel['pos'][0]}_T_TG"
    assert match(query, indel).row[0] == -1


@pytest.mark.parametrize("ids", ["rsid", "spelled", "none"])
def test_an_insertion_and_a_deletion_at_one_position_are_kept_apart(indel, ids):
    indel.loc[1, ["pos", *ALLELES]] = [indel["pos"][0], "T", "TG"]
    if ids != "rsid":
        indel["id"] = spelled(indel, ID_STYLES[0]) if ids == "spelled" else "."
    query = as_query(indel)
    assert match(query, indel).row[:2].tolist() == [0, 1]
    swap(query, EVERY[::2])
    assert match(query, indel).row[:2].tolist() == ([-1, -1] if ids == "none" else [0, 1])


def test_i_and_d_are_the_longer_and_the_shorter_allele(indel):
    query = as_query(indel)
    query.loc[:1, ALLELES] = ["D", "I"]
    found = match(query, indel)
    assert (found.row[:2].tolist(), found.sign[0]) == ([0, -1], -1)


@pytest.fixture
def two_alternates(known):
    known.loc[1, ["pos", "id"]] = known.loc[0, ["pos", "id"]]
    known.loc[:1, ALLELES] = [["C", "A"], ["G", "A"]]
    return known


@pytest.mark.parametrize("changes", [{}, {"variant": "."}, {"pos": None}])
def test_a_multi_allelic_site_matches_on_alleles(two_alternates, changes):
    query = as_query(two_alternates, **changes).iloc[::-1]
    assert match(query, two_alternates).row.tolist() == EVERY[::-1]


def test_an_effect_allele_alone_matches_only_where_it_can_mean_one_thing(two_alternates):
    query = as_query(two_alternates)
    swap(query, [0, 2])
    flip(query, [3])
    found = match(query.assign(other_allele=None), two_alternates)
    assert found.row[:5].tolist() == [-1, 1, 2, -1, 4]
    assert found.sign[[1, 2]].tolist() == [1, -1]


def test_an_id_supplies_the_missing_other_allele(two_alternates):
    query = as_query(two_alternates, variant=spelled(two_alternates, ID_STYLES[0]))
    swap(query, [0, 1])
    assert match(query.assign(other_allele=None), two_alternates).row.tolist() == EVERY


@pytest.mark.parametrize("seed", range(8))
def test_matches_are_right_and_do_not_depend_on_order_or_batches(seed):
    rng = np.random.default_rng(seed)
    known = make_variants(300, seed=seed)
    known.loc[::7, ALLELES] = ["C", "G"]
    known.loc[::11, ALLELES] = ["C", "CAA"]
    query = as_query(known, frequency=known["frequency"])
    swapped = rng.random(300) < 0.5
    swap(query, swapped)
    flip(query, rng.random(300) < seed % 3 / 2)
    query.loc[rng.random(300) < 0.3, "variant"] = "."
    order = rng.permutation(300)
    matcher = Matcher(KnownVariants(pa.table(known)), "gwas.tsv")
    for batch in np.array_split(order, 7):
        matcher.add(pa.table(query.iloc[batch]))
    found = matcher.finish()
    assert found.row.tolist() == order.tolist()
    assert ((found.sign < 0) == swapped[order]).all()
    assert found.qc == match(query, known).qc


def test_no_rows_and_no_shared_chromosome_match_nothing(known):
    assert len(match(as_query(known).iloc[:0], known).row) == 0
    assert (match(as_query(known, chrom=3), known).row == -1).all()


SIZE = 1_000_000


def write_chain(path, strand):
    start = 7 if strand == "+" else 0
    header = (
        f"chain 1 chr22 {SIZE} + 0 {SIZE - 7} chr22 {SIZE} {strand} {start} {start + SIZE - 7} 1"
    )
    path.write_text(f"{header}\n{SIZE - 7}\n\n")
    return read_chain(path)


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("ids", [{}, {"variant": "."}])
def test_a_chain_lifts_positions_and_strands(palindromes, tmp_path, strand, ids):
    pos = palindromes["pos"] - 7 if strand == "+" else SIZE + 1 - palindromes["pos"]
    query = as_query(palindromes, pos=pos, **ids)
    swap(query, [1, 9])
    flip(query, EVERY if strand == "-" else [])
    found = match(query, palindromes, write_chain(tmp_path / "a.chain", strand))
    assert found.row.tolist() == EVERY
    assert np.flatnonzero(found.sign < 0).tolist() == [1, 9]


def test_a_chain_is_ignored_where_not_needed_and_named_where_wrong(known, tmp_path):
    chain = write_chain(tmp_path / "a.chain", "+")
    assert match(as_query(known, variant="."), known, chain).row.tolist() == EVERY
    with pytest.raises(InputError, match=r"after liftover.*direction"):
        match(as_query(known, variant=".", pos=known["pos"] + 7), known, chain)


CHAINS = """\
chain 9 chr1 900 + 10 130 chr1 800 + 50 165 1
40\t10\t0
30\t0\t5
40

chain 8 chr1 900 + 100 220 chr2 700 - 20 150 2
60\t0\t10
60

chain 7 chr1 900 + 20 25 chrX 600 + 0 5 3
5

"""


def test_lifting_agrees_with_the_liftover_package(tmp_path):
    path = tmp_path / "a.chain.gz"
    path.write_bytes(gzip.compress(CHAINS.encode()))
    peer = ChainFile(str(path))
    sites, reverse = read_chain(path)(CHROMOSOME_BASES + np.arange(1, 301))
    expected = []
    for hits in (peer["chr1"][offset] for offset in range(300)):
        chrom, offset, strand = hits[0] if len(hits) == 1 else ("chr0", -1, "+")
        expected.append((int(chrom[3:]) * CHROMOSOME_BASES + offset + 1, strand == "-"))
    assert list(zip(sites.tolist(), reverse.tolist(), strict=True)) == expected
    assert reverse.any()


@pytest.mark.parametrize("text", ["", "not a chain\n", CHAINS[:60], CHAINS[:20]])
def test_a_broken_chain_is_refused(tmp_path, text):
    (tmp_path / "a.chain").write_text(text)
    with pytest.raises(InputError, match=r"a\.chain: not a whole chain file"):
        read_chain(tmp_path / "a.chain")


def test_one_misplaced_rsid_does_not_outvote_every_position(known):
    query = as_query(known)
    query.loc[1:, "variant"] = "."
    query.loc[0, "pos"] -= 1
    assert match(query, known).row.tolist() == EVERY
