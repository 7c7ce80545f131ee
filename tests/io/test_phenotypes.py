import numpy as np
import pandas as pd
import pytest

from twasflow.errors import InputError
from twasflow.io.phenotypes import coding
from twasflow.io.phenotypes import table as people_table
from twasflow.io.phenotypes.read import binary_sources, read_phenotype
from twasflow.io.phenotypes.stray_codes import stray_codes
from twasflow.settings import PhenotypeSource

N = 60
PEOPLE = [f"{number:03}" for number in range(N)]
CASES = (np.arange(N) % 3 == 0).astype(int)
AGE = np.random.default_rng(1).uniform(40, 70, N).round(1)
SEX = np.arange(N) % 2 + 1


@pytest.fixture
def table():
    return pd.DataFrame({"IID": PEOPLE, "y": CASES, "age": AGE, "sex": SEX}).astype(object)


@pytest.fixture
def read(tmp_path):
    def read(table, covariates=(), where=None, phenotype="y", keys=None, **saving):
        path = tmp_path / "phenotypes.txt"
        table.to_csv(path, index=False, **{"sep": "\t"} | saving)
        source = PhenotypeSource(str(path), phenotype, list(covariates), where or {}, **keys or {})
        result = read_phenotype(source, PEOPLE)
        assert binary_sources([source]) == [source] * result.binary
        return result

    return read


def dropped(result):
    return {row.step: row.dropped for row in result.qc if row.dropped}


@pytest.mark.parametrize(
    ("control", "case", "missing"),
    [
        ("0", "1", ["NA", ""]),
        ("0.0", "1.0", ["-9", "nan"]),
        ("1", "2", ["0", "-9"]),
        ("FALSE", "true", ["NA", "."]),
        ("no", "Yes", ["", "-9"]),
        ("Control", "case", ["#N/A", "NA"]),
    ],
)
def test_every_coding_of_cases_gives_the_same(read, table, control, case, missing, caplog):
    caplog.set_level("INFO")
    table["y"] = [*missing, *np.where(CASES, case, control)[2:]]
    result = read(table)
    assert result.binary
    assert result.rows.tolist() == list(range(2, N))
    assert result.values.tolist() == CASES[2:].tolist()
    assert result.covariates.shape == (N - 2, 0)
    assert dropped(result) == {"phenotype": 2}
    assert "19 cases and 39 controls" in caplog.text


@pytest.mark.parametrize(
    "name", ["IID", "#IID", "iid", "eid", "f.eid", "ID", "participant.eid", "Participant ID"]
)
def test_rows_are_joined_on_ids_as_text(read, table, name):
    table.loc[N] = ["7", 1, 99.0, 1]
    table = table.drop(5).sample(frac=1, random_state=1).rename(columns={"IID": name})
    result = read(table, ["age"])
    assert result.rows.tolist() == [row for row in range(N) if row != 5]
    assert result.values.tolist() == CASES[result.rows].tolist()
    assert result.covariates[:, 0].tolist() == AGE[result.rows].tolist()
    assert dropped(result) == {"genotyped": 1, "in the table": 1}


@pytest.mark.parametrize("saving", [{"sep": " "}, {"sep": ";", "decimal": ","}, {"quoting": 1}])
def test_a_wide_table_with_family_ids_however_it_is_saved(read, table, saving):
    wide = pd.DataFrame("free text", table.index, [f"{field}-0.0" for field in range(500)])
    table.insert(0, "#FID", "family")
    result = read(table.infer_objects().join(wide), phenotype="AGE", **saving)
    assert not result.binary
    assert result.values.tolist() == AGE.tolist()


def test_missing_covariates_drop_people_and_text_is_dummy_coded(read, table):
    table["centre"] = ["Bath", "leeds", "None", "Leeds"] * (N // 4)
    table.loc[0, "centre"], table.loc[1, "age"], table.loc[2, "age"] = "NA", "", -9
    result = read(table, ["age", "centre"])
    assert result.rows.tolist() == list(range(3, N))
    assert result.covariate_names == ["age", "centre[2]", "centre[3]"]
    expected = np.column_stack([AGE, np.arange(N) % 2 == 1, np.arange(N) % 4 == 2])
    np.testing.assert_array_equal(result.covariates, expected[3:])


def test_minus_nine_is_a_value_among_its_like(read, table):
    table["y"] = np.arange(N) - 30
    assert read(table).values.tolist() == table["y"].tolist()


def test_redundant_covariates_are_dropped_and_counted(read, table):
    table["birth"], table["constant"], table["age2"] = 2010 - AGE, 0.1, AGE**2
    table["sex_word"] = np.where(SEX == 1, "M", "F")
    result = read(table, ["age", "birth", "constant", "age2", "sex", "sex_word"])
    assert result.covariate_names == ["age", "age2", "sex"]
    assert dropped(result) == {"covariate columns": 3}


@pytest.mark.parametrize(
    ("kept", "other", "wanted"),
    [("1.0", "2.0", "1"), ("1", "2", "1.0"), ("Male", "Female", "male"), ("1", "0", "True")],
)
def test_a_trait_of_one_sex_loses_sex_as_a_covariate(read, table, kept, other, wanted):
    table["sex"] = np.where(SEX == 1, kept, other)
    result = read(table, ["sex", "age"], {"sex": wanted})
    assert result.rows.tolist() == np.flatnonzero(SEX == 1).tolist()
    assert result.covariate_names == ["age"]


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("y", [1] * N, "one class only"),
        ("y", [0, 2] * (N // 2), "one class only"),
        ("y", [2, 1, 1, *[0] * (N - 3)], "`case:` and `control:`"),
        ("y", [-3, -1, *CASES[2:]], r"the codes -3 \(2%\), -1"),
        ("y", [3.5] * N, "same value"),
        ("y", ["NA"] * N, "nobody is left"),
        ("y", ["secret", *CASES[1:]], "1 cells that are not numbers"),
        ("y", ["1,234", *range(N - 1)], "thousands or decimals"),
        ("age", ["secret", *AGE[1:]], "'age' has 1 cells that are not numbers"),
        ("age", [f"{age} years" for age in AGE], "not numbers"),
        ("age", 2 * CASES, "predict 'y' exactly"),
        ("IID", ["secret", "secret", *PEOPLE[2:]], "duplicate ids"),
        ("IID", [f"secret{number}" for number in range(N)], "none of its 60 ids"),
        ("IID", [*range(10), *PEOPLE[10:]], "leading zeros"),
    ],
)
def test_bad_tables_are_refused_without_anyones_data(read, table, column, cells, message):
    table[column] = cells
    with pytest.raises(InputError, match=message) as refusal:
        read(table, ["age"])
    assert "phenotypes.txt" in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_wrong_names_are_refused(read, table):
    with pytest.raises(InputError, match=r"no column 'ages'\. Did you mean 'age'"):
        read(table, ["ages"])
    with pytest.raises(InputError, match="sex is not 3"):
        read(table, where={"sex": "3"})
    with pytest.raises(InputError, match="no column IID"):
        read(table, header=False)


def test_limits(read, table, monkeypatch):
    monkeypatch.setattr(coding, "MAX_COVARIATES", 5)
    with pytest.raises(InputError, match="limit of 5 columns"):
        read(table.assign(batch=[f"b{number % 7}" for number in range(N)]), ["batch"])
    monkeypatch.setattr(people_table, "MAX_ROWS", N - 1)
    with pytest.raises(InputError, match="limit of 59 rows"):
        read(table)


def test_the_job_graph_never_stops_at_bad_content(tmp_path):
    path = tmp_path / "phenotypes.txt"
    for content in b"", b"\xff\xfe", b"IID,y\n1,0\n2,1,5\n", b"IID,y,y\n1,0,1\n":
        path.write_bytes(content)
        assert binary_sources([PhenotypeSource(str(path), "y")]) == []
    path.write_text("IID,y,height,note\n1,0,1.8,a\n2,1,1.6,b\n")
    sources = [PhenotypeSource(str(path), name) for name in ("y", "height", "note", "absent")]
    assert binary_sources(sources) == sources[:1]


def drawn(shares, size=N):
    """Each code in its share of the people."""
    counts = [round(share * size) for share in shares.values()]
    return np.resize(np.repeat(list(shares), counts), size)


@pytest.mark.parametrize(
    "shares",
    [
        {0: 0.28, 1: 0.7, 2: 0.02},
        {0: 0.55, 1: 0.3, 2: 0.15},
        {0: 0.67, 1: 0.3, 9: 0.03},
        {0: 0.5, 1: 0.2, 99: 0.3},
        {0: 0.6, 1: 0.3, 7: 0.05, 9: 0.05},
        {0: 0.68, 1: 0.3, -1: 0.02},
        {0: 0.65, 1: 0.3, 3: 0.05},
    ],
)
def test_a_stray_code_never_changes_a_binary_trait(read, table, shares):
    table["y"] = codes = drawn(shares)
    with pytest.raises(InputError, match=r"(?s)(?=.*`case:`)(?=.*`missing:`)"):
        read(table)
    strays = [str(code) for code in shares if code not in (0, 1)]
    for keys in {"case": ["1"], "control": ["0"]}, {"missing": strays}, {"own_missing": strays}:
        result = read(table, keys=keys)
        assert result.binary
        assert result.values.tolist() == [code for code in codes if code in (0, 1)]
    count = read(table, keys={"quantitative": ["y"]})
    assert not count.binary
    assert count.values.tolist() == codes.tolist()


def test_cases_in_words_of_the_users_own(read, table):
    table["y"] = np.where(CASES, "Gout", "healthy")
    assert read(table, keys={"case": ["gout"]}).values.tolist() == CASES.tolist()
    assert read(table, keys={"control": ["gout"]}).values.tolist() == (1 - CASES).tolist()
    table.loc[0, "y"] = "Do not know"
    with pytest.raises(InputError, match="both `case:` and `control:`"):
        read(table, keys={"case": ["gout"]})
    result = read(table, keys={"case": ["gout"], "missing": ["do not know"]})
    assert result.values.tolist() == CASES[1:].tolist()


@pytest.mark.parametrize("column", ["y", "age"])
@pytest.mark.parametrize(
    ("values", "codes"),
    [(np.arange(N) % 7 + 4, [-1, -3]), (AGE, [-3]), (AGE.round(), [999]), (np.arange(N) % 8, [-1])],
)
def test_codes_for_no_answer_are_not_measurements(read, table, column, values, codes):
    table["age"] = np.random.default_rng(2).normal(size=N)
    table[column] = [*np.resize(codes, 6), *values[6:]]
    with pytest.raises(InputError, match=rf"'{column}' has .*{codes[0]}.* 6 people.*`missing:`"):
        read(table, ["age"])
    result = read(table, ["age"], keys={"missing": list(map(str, codes))})
    assert result.rows.tolist() == list(range(6, N))
    assert len(read(table, ["age"], keys={"quantitative": [column]}).rows) == N


@pytest.mark.parametrize("size", [300, 3000, 100_000])
def test_true_measurements_have_no_stray_codes(size):
    rng = np.random.default_rng(size)
    for _ in range(20):
        for values in (
            rng.normal(size=size),
            rng.normal(0, 2, size).round(),
            rng.normal(100, 40, size).round(),
            rng.normal(57, 8, size).round(),
            rng.lognormal(2, 1, size).round(1),
            rng.poisson(2, size),
            rng.integers(-3, 4, size),
            rng.integers(1, 10, size),
            rng.choice([-1, 1], size),
        ):
            assert stray_codes(values.astype(float)) == []


def test_covariates_from_a_file_of_their_own_with_declared_categories(
    read, table, tmp_path, caplog
):
    caplog.set_level("INFO")
    centre = 11001 + np.arange(N) % 4
    others = pd.DataFrame({"#FID": 0, "IID": PEOPLE, "age": AGE, "centre": centre})
    others.drop(3)[::-1].to_csv(tmp_path / "c.csv", index=False)
    keys = {"covariates_file": str(tmp_path / "c.csv"), "categorical": ["centre"]}
    result = read(table.drop(columns="age"), ["age", "centre", "sex"], keys=keys)
    expected = np.column_stack([AGE, *(centre == 11001 + k for k in (1, 2, 3))])
    np.testing.assert_array_equal(result.covariates, np.delete(expected, 3, axis=0))
    assert dropped(result) == {"covariates_file": 1, "covariate columns": 1}
    assert "age (a number), centre (4 categories), sex (a number)" in caplog.text


def test_a_covariate_that_most_people_lack_stops_the_run(read, table):
    table.loc[20:, "age"] = "NA"
    with pytest.raises(InputError, match=r"only 20 of its 60 people.*age is missing"):
        read(table, ["age"])


def test_another_id_column_is_named(read, table):
    table = table.rename(columns={"IID": "barcode"})
    with pytest.raises(InputError, match="`id_column`"):
        read(table)
    table["ID"] = range(N)
    assert read(table, keys={"id_column": "barcode"}).values.tolist() == CASES.tolist()


def test_an_oxford_sample_file_is_a_phenotype_table(read, table):
    table = table.rename(columns={"IID": "ID_2"})
    table.insert(0, "ID_1", "family")
    types = pd.DataFrame([["0", "0", "B", "C", "D"]], columns=table.columns)
    result = read(pd.concat([types, table]), ["age"], sep=" ")
    assert result.binary
    assert result.values.tolist() == CASES.tolist()


def test_a_transposed_table_shows_no_id(read, table):
    with pytest.raises(InputError, match="a row for each person") as refusal:
        read(table.set_index("IID").T.rename_axis("IID").reset_index())
    assert "059" not in str(refusal.value)
