import numpy as np
import pandas as pd
import pytest

from benchmarks.result_tables import read_result
from twasflow.io.results import write_result

NAMES = ["NA", "=1+1", "-x", "@a", "+1", "<b>", "a;b", "007", 'a"b', "a\tb", "é", "true"]


def test_missing_values_flags_and_numbers_are_spelled_as_documented(tmp_path):
    table = pd.DataFrame(
        {
            "gene": ["=1+1", None],
            "z": [-1 / 3, np.nan],
            "p": [1e-300, 1],
            "in_set": pd.array([True, None], dtype="boolean"),
            "called": [False, True],
            "count": pd.array([None, 3], dtype="Int64"),
        }
    )
    write_result(tmp_path / "t.tsv", table)
    assert (tmp_path / "t.tsv").read_bytes().split(b"\n") == [
        b"gene\tz\tp\tin_set\tcalled\tcount",
        b"'=1+1\t-0.3333333333\t1e-300\ttrue\tfalse\tNA",
        b"NA\tNA\t1\tNA\ttrue\t3",
        b"",
    ]


@pytest.mark.parametrize("name", ["t.tsv", "t.tsv.gz"])
def test_odd_names_are_read_back_unchanged(tmp_path, name):
    write_result(tmp_path / name, pd.DataFrame({"gene": NAMES, "z": np.nan}))
    table = read_result(tmp_path / name)
    assert list(table["gene"]) == NAMES
    assert table["z"].isna().all()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_same_table_is_the_same_gzip_in_any_process(tmp_path, monkeypatch):
    written = []
    for process in (1, 2):
        monkeypatch.setattr("os.getpid", lambda process=process: process)
        write_result(tmp_path / "t.tsv.gz", pd.DataFrame({"gene": NAMES}))
        written.append((tmp_path / "t.tsv.gz").read_bytes())
    assert written[0] == written[1]


def test_an_empty_table_keeps_its_header(tmp_path):
    write_result(tmp_path / "t.tsv", pd.DataFrame({"gene": ["a"], "pip": [1.0]})[:0])
    assert list(read_result(tmp_path / "t.tsv")) == ["gene", "pip"]


def test_a_long_table_is_written_as_pandas_writes_it(tmp_path):
    rng, count = np.random.default_rng(0), 200_003
    z = np.where(rng.random(count) < 0.1, np.nan, rng.lognormal(0, 30, count))
    names = rng.choice(["a", 'a"b', "a\tb", "a\nb", "é", ""], count)
    table = pd.DataFrame({'odd\t"name"': names, "z": z, "pos": np.arange(count)})
    write_result(tmp_path / "t.tsv", table)
    expected = table.to_csv(sep="\t", index=False, na_rep="NA", float_format="%.10g")
    assert (tmp_path / "t.tsv").read_bytes() == expected.encode()
