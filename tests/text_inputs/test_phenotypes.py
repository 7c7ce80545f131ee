import numpy as np
import pandas as pd
import pytest

from twasflow.errors import InputError
from twasflow.io.phenotypes import read as phenotypes
from twasflow.io.phenotypes.read import binary_phenotypes, read_phenotype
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
    def read(table, covariates=(), where=None, phenotype="y", **saving):
        path = tmp_path / "phenotypes.txt"
        table.to_csv(path, index=False, **{"sep": "\t"} | saving)
        source = PhenotypeSource(str(path), phenotype, list(covariates), where or {})
        result = read_phenotype(source, PEOPLE)
        assert binary_phenotypes(path, [phenotype]) == ({phenotype} if result.binary else set())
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


@pytest.mark.parametrize("name", ["IID", "#IID", "iid", "eid", "f.eid", "ID"])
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
        ("y", [2, 1, 1, *[0] * (N - 3)], "most people have 0"),
        ("y", [-3, -1, *CASES[2:]], "negative codes"),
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
    monkeypatch.setattr(phenotypes.coding, "MAX_COVARIATES", 5)
    with pytest.raises(InputError, match="limit of 5 columns"):
        read(table.assign(batch=[f"b{number % 7}" for number in range(N)]), ["batch"])
    monkeypatch.setattr(phenotypes, "MAX_ROWS", N - 1)
    with pytest.raises(InputError, match="limit of 59 rows"):
        read(table)


def test_the_job_graph_never_stops_at_bad_content(tmp_path):
    path = tmp_path / "phenotypes.txt"
    for content in b"", b"\xff\xfe", b"IID,y\n1,0\n2,1,5\n", b"IID,y,y\n1,0,1\n":
        path.write_bytes(content)
        assert binary_phenotypes(path, ["y"]) == set()
    path.write_text("IID,y,height,note\n1,0,1.8,a\n2,1,1.6,b\n")
    assert binary_phenotypes(path, ["y", "height", "note", "absent"]) == {"y"}
