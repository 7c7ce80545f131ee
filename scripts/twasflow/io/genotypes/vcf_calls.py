"""The sample columns of one VCF line, parsed as arrays: htslib's per-person access is slow."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.io.genotypes.records import MISSING_CALL

# Dosages are printed rounded, and may then be a little past their range.
_ROUNDING = 0.01


def parse_calls(keys: list[bytes], text: bytes, allele: int, n_people: int) -> np.ndarray:
    """Copies of an allele: float32 from DS, else int8 from GT. Missing is -9, haploid 0 or 2."""
    if keys == [b"GT"] and len(text) == 4 * n_people - 1:
        cells = np.frombuffer(text + b"\t", np.uint8).reshape(n_people, 4)
        if allele < 10 and (cells[:, 3] == ord("\t")).all() and _all_diploid(cells[:, 1]):
            first, second, code = cells[:, 0], cells[:, 2], ord("0") + allele
            calls = (first == code).view(np.int8) + (second == code).view(np.int8)
            calls[(first == ord(".")) | (second == ord("."))] = MISSING_CALL
            return calls
    if b"GT" not in keys and b"DS" not in keys:
        raise ValueError("it has neither GT nor DS")
    people = pc.split_pattern(pc.split_pattern(pa.array([text], pa.string()), "\t").values, ":")
    if len(people) != n_people:
        raise ValueError(f"it has {len(people):,} people and the header has {n_people:,}")
    calls, haploid = np.full(n_people, MISSING_CALL, np.int8), np.zeros(n_people, bool)
    if b"GT" in keys:
        calls, haploid = _hard_calls(_field(people, keys.index(b"GT")), allele)
    if b"DS" not in keys:
        return calls
    dosages = _dosages(_field(people, keys.index(b"DS")), allele)
    # Imputation servers write a man's X dosage from 0 to 1, some other programs from 0 to 2.
    if not (dosages[haploid] > 1 + _ROUNDING).any():
        dosages[haploid] *= 2
    return np.where(np.isnan(dosages), calls, dosages.clip(0, 2))


def _all_diploid(separators: np.ndarray) -> bool:
    return bool(((separators == ord("|")) | (separators == ord("/"))).all())


def _field(lists: pa.Array, index: int) -> pa.Array:
    """One element of each list, and "." where trailing fields are left out, as VCF allows."""
    offsets = lists.offsets.to_numpy()
    places = offsets[:-1] + index
    return lists.values.take(pa.array(places, mask=places >= offsets[1:])).fill_null(".")


def _hard_calls(genotypes: pa.Array, allele: int) -> tuple[np.ndarray, np.ndarray]:
    coded = genotypes.dictionary_encode()
    kinds = [re.split("[/|]", kind.lstrip("/|")) for kind in coded.dictionary.to_pylist()]
    if not all(code.isdigit() or code == "." for kind in kinds for code in kind):
        raise ValueError("a genotype is incomplete or not in VCF's notation")
    copies = [
        MISSING_CALL if len(kind) > 2 or "." in kind else kind.count(str(allele)) * 2 // len(kind)
        for kind in kinds
    ]
    haploid = [len(kind) == 1 and kind != ["."] for kind in kinds]
    codes = coded.indices.to_numpy()
    return np.array(copies, np.int8)[codes], np.array(haploid)[codes]


def _dosages(cells: pa.Array, allele: int) -> np.ndarray:
    coded = cells.dictionary_encode()
    text = _field(pc.split_pattern(coded.dictionary, ","), allele - 1)
    values = pc.if_else(pc.equal(text, "."), "nan", text).cast(pa.float32()).to_numpy()
    if ((values < -_ROUNDING) | (values > 2 + _ROUNDING)).any():
        raise ValueError("a dosage is outside 0 to 2")
    return values[coded.indices.to_numpy()]
