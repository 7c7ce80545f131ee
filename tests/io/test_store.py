from dataclasses import dataclass, make_dataclass

import numpy as np
import pandas as pd
import pytest

from twasflow.io.store import (
    DamagedFile,
    read_record,
    read_records,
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


@pytest.mark.parametrize("suffix", ["npy", "npz", "json", "parquet", "rec"])
def test_a_cut_file_of_each_kind_is_named(tmp_path, suffix):
    values = np.arange(1000)
    write_array(tmp_path / "a.npy", values)
    np.savez(tmp_path / "a.npz", values)
    write_json(tmp_path / "a.json", values.tolist())
    pd.DataFrame({"a": values}).to_parquet(tmp_path / "a.parquet")
    write_records(tmp_path / "a.rec", [Inner(values)])
    path = tmp_path / f"a.{suffix}"
    verify(path)
    for size in (path.stat().st_size // 2, 0):
        path.write_bytes(path.read_bytes()[:size])
        with pytest.raises(DamagedFile, match=f"a.{suffix} is damaged"):
            verify(path)
