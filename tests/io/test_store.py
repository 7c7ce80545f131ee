from dataclasses import dataclass, make_dataclass

import numpy as np
import pytest

from twasflow.io.store import (
    DamagedFile,
    atomic,
    read_array,
    read_record,
    read_records,
    sealing,
    verify,
    write_array,
    write_json,
    write_records,
)


@dataclass
class Inner:
    values: np.ndarray


@dataclass
class Outer:
    first: float
    second: float
    inner: Inner | None
    parts: list[Inner]
    named: dict[str, np.ndarray]


def outer(number):
    matrix = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    parts = [Inner(np.zeros((0, 4), bool)), Inner(np.arange(9)[::2])]
    inner = Inner(matrix) if number else None
    return Outer(np.float32(number), np.nan, inner, parts, {"text": np.array(["a", "bc"])})


def test_records_come_back_as_they_were(tmp_path):
    write_records(tmp_path / "a.rec", [outer(0), outer(1), Inner(np.ones(1))])
    first, second, third = read_records(tmp_path / "a.rec", Outer | Inner)
    assert (first.inner, second.first, type(third)) == (None, 1, Inner)
    assert np.isnan(second.second)
    np.testing.assert_array_equal(second.inner.values, outer(1).inner.values, strict=True)
    assert [part.values.tolist() for part in second.parts] == [[], [0, 2, 4, 6, 8]]
    assert second.named["text"].tolist() == ["a", "bc"]
    assert read_record(tmp_path / "a.rec", Outer, 1).first == 1


def test_fields_are_found_by_name_and_checked(tmp_path):
    def pair(*fields):
        return make_dataclass("Pair", fields)

    write_records(tmp_path / "a.rec", [pair(("a", int), ("b", int))(1, 2)])
    swapped = read_record(tmp_path / "a.rec", pair(("b", int), ("a", int)))
    assert (swapped.a, swapped.b) == (1, 2)
    for other in (pair(("a", int), ("c", int)), pair(("a", int), ("b", np.ndarray)), Inner):
        with pytest.raises(DamagedFile):
            read_record(tmp_path / "a.rec", other)


def test_any_cut_or_changed_byte_of_a_record_is_noticed(tmp_path):
    path = tmp_path / "a.rec"
    write_records(path, [Inner(np.arange(3)), Inner(np.arange(2))])
    whole = path.read_bytes()
    for place in range(len(whole)):
        changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for content in (whole[:place], changed):
            path.write_bytes(content)
            with pytest.raises(DamagedFile, match=r"a\.rec is damaged"):
                list(read_records(path, Inner))


@pytest.mark.parametrize("suffix", ["npy", "npz", "json", "parquet", "pgen"])
def test_a_cut_or_zeroed_file_of_each_kind_is_named(tmp_path, suffix):
    path, whole = tmp_path / f"a.{suffix}", np.random.default_rng(0).bytes(3_000_000)
    with sealing(), atomic(path) as partial:
        partial.write_bytes(whole)
    verify(path)
    for content in (whole[:1000], b"", whole[:-9] + bytes(4) + whole[-5:]):
        path.write_bytes(content)
        with pytest.raises(DamagedFile, match=f"a.{suffix} is damaged. Delete it"):
            verify(path)


def test_zeroed_values_are_not_read_and_the_message_names_what_snakemake_can_remake(tmp_path):
    with sealing():
        write_json(tmp_path / "manifest.json", {})
        write_array(tmp_path / "manifest.places.npy", np.ones(1000))
    with open(tmp_path / "manifest.places.npy", "r+b") as stream:
        stream.seek(128)
        stream.write(bytes(512))
    with pytest.raises(DamagedFile, match=r"places.npy is damaged. Delete .*manifest.json and"):
        read_array(tmp_path / "manifest.places.npy")
