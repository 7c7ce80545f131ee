import csv
import gzip
import io
import tracemalloc

import pyarrow as pa
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twasflow.data.chromosomes import normalise_chromosome
from twasflow.errors import InputError
from twasflow.io import batches
from twasflow.io.numbers import parse_numbers
from twasflow.io.text import Header, find_column, find_header, open_bytes, read_rows

ROWS = [["gene", "tissue", "weight"], ["NA", "=1+1", "007"], ["<b>", "Liver", "-0.5"]]
CLEAN = "".join("\t".join(row) + "\n" for row in ROWS)
SAVED = {
    "clean": CLEAN,
    "commas": CLEAN.replace("\t", ","),
    "semicolons": CLEAN.replace("\t", ";"),
    "bars": CLEAN.replace("\t", "|"),
    "spaces": CLEAN.replace("\t", " "),
    "padded": "  " + CLEAN.replace("\t", "   ").replace("\n", " \n  "),
    "spaces around tabs": CLEAN.replace("\t", " \t "),
    "crlf and bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "comments": "## a\n" * 100 + CLEAN + "# the end\n",
    "title": "Weights by gene\n\n" + CLEAN,
    "spreadsheet title": "sep=,\nMy table,,\n,,\n" + CLEAN.replace("\t", ","),
    "empty rows": CLEAN.replace("\n", "\n\t\t\n\n  \n"),
    "trailing separators": CLEAN.replace("\n", "\t\n"),
    "quoted": "".join(", ".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "quoted by R": "".join(" ".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "no last line end": CLEAN.strip(),
    "joined files": CLEAN.replace("<b>", "gene\ttissue\tweight\n<b>"),
}


def read_table(path, known=()):
    """Every column, by line number."""
    table = batches.TextTable(path, {name: [name] for name in known})
    table.columns = {name: name for name in table.header.names}
    cells = table.read().to_pandas()
    return cells.set_axis([line for line, _ in read_rows(path, table.header)])


def write(tmp_path, content):
    path = tmp_path / "table.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def batched_rows(path, header):
    return [
        list(row.values())
        for batch in batches.iter_batches(path, header, header.names)
        for row in pa.table(batch).to_pylist()
        if any(row.values())
    ]


@pytest.mark.parametrize("known", [(), ("gene", "weight")])
@pytest.mark.parametrize("form", SAVED)
def test_every_way_to_save_a_table_gives_the_same_cells(tmp_path, form, known):
    path = write(tmp_path, SAVED[form])
    table = read_table(path, known)
    assert [list(table.columns), *table.to_numpy().tolist()] == ROWS
    assert batched_rows(path, find_header(path, known)) == ROWS[1:]


def bgzip(tmp_path, text):
    pysam.tabix_compress(str(write(tmp_path, text)), str(tmp_path / "table.bgz"))
    return (tmp_path / "table.bgz").read_bytes()


def test_gzip_and_bgzip_are_told_by_content(tmp_path):
    for content in gzip.compress(CLEAN.encode()), bgzip(tmp_path, CLEAN):
        assert read_table(write(tmp_path, content)).to_numpy().tolist() == ROWS[1:]


def test_bgzip_cut_between_two_members_is_refused(tmp_path):
    with pytest.raises(InputError, match="truncated"):
        read_table(write(tmp_path, bgzip(tmp_path, CLEAN)[:-28]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a\tb\n", "no rows"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "truncated"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        (CLEAN.replace("Liver", "Leber, groß").encode("cp1252"), "UTF-8"),
        (CLEAN + "x\ty\n", "line 4 has 2 cells"),
        (CLEAN + "x\ty\tz\tmore\n", "line 4 has 4 cells"),
    ],
)
def test_bad_tables_are_refused_by_name(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"table\.txt: .*{message}"):
        read_table(write(tmp_path, content))


@pytest.mark.parametrize("start", ["", "a\tb\n" + "1\t2\n" * 100], ids=["first", "later"])
def test_an_endless_line_is_refused_before_it_is_held(tmp_path, start):
    path = write(tmp_path, gzip.compress(start.encode()) + gzip.compress(b"x" * 10**6) * 500)
    tracemalloc.start()
    with pytest.raises(InputError, match="a line of over 10,000,000"):
        read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 10**6


def test_names_with_spaces_and_cells_with_separators_stay_whole(tmp_path):
    path = write(tmp_path, "gene\ttissue name\na;b\tBrain, cortex\nc\tLiver\n")
    table = read_table(path, ["gene", "tissue"])
    assert table.to_dict("list") == {
        "gene": ["a;b", "c"],
        "tissue name": ["Brain, cortex", "Liver"],
    }


def test_a_header_typed_with_spaces_above_rows_with_tabs(tmp_path):
    table = read_table(write(tmp_path, CLEAN.replace("\t", " ", 2)), ["gene"])
    assert [list(table.columns), *table.to_numpy().tolist()] == ROWS


def test_columns_are_found_in_any_case_but_never_guessed_between_two():
    assert find_column("f", ["#CHROM", "P-value"], "p", "p_value") == "P-value"
    assert find_column("f", ["bmi", "BMI"], "BMI") == "BMI"
    with pytest.raises(InputError, match="2 columns"):
        find_column("f", ["bmi", "BMI"], "Bmi")


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(st.text('a1é ,;"\n', max_size=4), min_size=2, max_size=2), max_size=8),
    st.sampled_from("\t,;"),
    st.integers(1, 60),
)
def test_batches_of_any_size_return_what_the_csv_module_wrote(tmp_path_factory, rows, mark, size):
    rows = [["id", *(f"x{cell}x".replace("\n", "x\nx") for cell in row)] for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=mark).writerows([["a", "b", "c"], *rows])
    path = write(tmp_path_factory.getbasetemp(), text.getvalue())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_CHARACTERS", size)
        assert batched_rows(path, Header(["a", "b", "c"], mark, 1)) == rows


def test_numbers_missing_values_and_words_are_told_apart():
    numbers = parse_numbers(pa.array(["1,5", "\N{MINUS SIGN}2", "1E-3", "NA", "#DIV/0!", "(3)"]))
    assert numbers.values[:3].tolist() == [1.5, -2, 0.001]
    assert numbers.unreadable.tolist() == [False] * 5 + [True]
    whole = parse_numbers(pa.array(["1,234", "1.234.567", "1e+05", "12.0"]), whole=True)
    assert whole.values.tolist() == [1234, 1234567, 100000, 12]
    assert parse_numbers(pa.array(["12.000", "987"]), whole=True).values.tolist() == [12000, 987]


def test_chromosome_spellings():
    same = ["22", "chr22", "CHR22", " 22", "22.0", "2.2E+01"]
    assert {normalise_chromosome(name) for name in same} == {"22"}
    assert {normalise_chromosome(name) for name in ["X", "x", "chrX", "23"]} == {"X"}
    others = ["Y", "MT", "0", "25", "chr6_cox_hap2", "1_2", "", "nan"]
    assert {normalise_chromosome(name) for name in others} == {None}


@pytest.mark.parametrize("line", [b"ENSG1\tA\t22\t5\t900\n", b"\n"])
def test_a_gzip_of_five_gigabytes_is_refused_at_its_start(tmp_path, line):
    path = tmp_path / "table.gz"
    member = gzip.compress(line * (5_000_000 // len(line)))
    path.write_bytes(gzip.compress(b"gene\tname\tchrom\tstart\tstop\n") + member * 1000)
    with pytest.raises(InputError, match="limit"):
        read_table(path)
    with pytest.raises(InputError, match="expands over 100 times"), open_bytes(path) as stream:
        stream.read(40_000_000)


def test_a_table_too_large_to_hold_is_refused(tmp_path):
    (tmp_path / "table").write_text("a\tb\n" * 2_000_001)
    with pytest.raises(InputError, match="2,000,000 lines"):
        read_table(tmp_path / "table")


@pytest.mark.parametrize("filler", ["\t\t", "\t-\t-", "==\t==\t=="])
def test_a_table_read_by_role_has_no_filler_and_names_a_cells_line(tmp_path, filler):
    path = write(tmp_path, f"Symbol\tnote\tZSTAT\n{filler}\nA\tx\t1\n\nB\ty\tlow\n")
    table = batches.TextTable(path, {"gene": ["gene", "symbol"], "z": ["zstat"], "p": ["p"]})
    assert table.read().to_pydict() == {"gene": ["A", "B"], "z": ["1", "low"]}
    assert table.line_with("z", "low") == 5
