import pytest

from twasflow.errors import InputError
from twasflow.io.people import People, listed_people

IDS = ["1000000", "1000001", "1000002", "0070", "ID2", "1", "2"]
PEOPLE = People(IDS, ["f1", "f1", "f2", "f3", "f4", "f5", "f6"])


@pytest.fixture
def read(tmp_path):
    def read(text, people=PEOPLE, **keys):
        (tmp_path / "list.txt").write_bytes(text.encode())
        return listed_people(tmp_path / "list.txt", people, **keys)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1000000\n1000002\n",
        "IID\n1000000\n1000002\n",
        "#IID\tSEX\n1000000\t1\n1000002\t2\n",
        "eid\r\n1000000\r\n\r\n1000002",
        "f1 1000000\nf2\t1000002\n",
        "#FID\tIID\nf1\t1000000\nf2\t1000002\n",
        "Withdrawn in May\nFID,IID\nf1,1000000\nf2,1000002\n",
        "# withdrawn\nf1 1000000 0 0 1 -9\nf2 1000002 0 0 2 -9\n",
        "1000000.0\n1000002.0\n",
        ",0\n0,1000000.0\n1,1000002.0\n",
        "1e+06\n1000002\n",
        "1.000000E+06\n1.000002E+06\n",
        '"x"\n"1" 1e+06\n"2" 1000002\n',
        '"eid"\n"1" 1e+06\n"2" 1000002\n',
        "1.000000000000000000e+06\n1.000002000000000000e+06\n",
        "1,000,000\n1,000,002\n",
        "1000000,withdrew\n1000002,died\n",
        "1000000;2023-04-01\n1000002;2024-01-31\n",
        "1000000\tasked to leave\n1000002\t\n",
        "barcode,reason\n1000000,withdrew\n1000002,died\n",
        "1000000_1000000\n1000002_1000002\n",
        "participant.eid\n1000000\n1000002\n",
    ],
)
def test_a_list_names_the_same_people_however_it_is_saved(read, text):
    assert read(text)[0] == {"1000000", "1000002"}


def test_ids_joined_to_their_family_by_plink(read):
    assert read("f1 a\nf2 b\nf3 z\n", People(["f1_a", "f2_b", "f3_c"])) == ({"f1_a", "f2_b"}, 1)


def test_absent_people_are_counted(read):
    assert read("") == read("FID IID\n") == (set(), 0)
    assert read("2000001\n2000002\n") == read("f7 2000001\nf8 2000002\n") == (set(), 2)
    assert read("2000001,withdrew\n1000001,died\n") == ({"1000001"}, 1)
    assert read("row,code\n2,1000001\n", id_column="code") == ({"1000001"}, 0)


@pytest.mark.parametrize(
    "text",
    [
        "70\n",
        "70.0\n1000001.0\n",
        "id2\n",
        "01000001\n",
        "1.00E+06\n",
        "UKB1000001\n",
        "1000000\n1000001*\n",
        "'1000001'\n",
        "1000001:withdrew\n",
        "1000000,1000001,1000002\n",
        "1000000,2000001,2000002\n",
        "1000001\nf2 1000002\nf3 1000000\n",
        "1000001\n1000002\nf3 1000000\n",
        "1000001,1\n1000002,2\n",
        "ID,participant\n7,1000001\n",
        "1000001\nIID\n1000002\n",
    ],
)
def test_a_list_that_could_lose_a_person_is_refused(read, text):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert "100000" not in str(refusal.value)
