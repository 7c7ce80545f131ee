"""The sample columns of one VCF line, parsed as arrays: htslib's per-person access is slow."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import isqrt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.io.genotypes.records import MISSING_CALL

# Dosages are printed rounded, and may then be a little past their range.
_ROUNDING = 0.01
DOSAGE_KEYS = (b"DS", b"HDS", b"GP")
# With no GT, never passing one copy marks a man if a woman would have done so this often, over
# a stretch too long for one haplotype to explain it.
_EXPECTED_HOMOZYGOUS, _LEAST_SPAN = 8, 2_000_000


@dataclass(frozen=True)
class Line:
    # From GT, with -9 for missing, and 0 or 2 for a haploid person.
    calls: np.ndarray
    # 0 where the line does not tell, as a bare "." does not.
    ploidy: np.ndarray
    # As written, and NaN where a person has none. None if the line has GT alone.
    dosages: np.ndarray | None = None
    # Whose dosage is from DS, which programs write for a haploid person from 0 to 1 or 0 to 2.
    from_ds: np.ndarray | None = None
    has_gt: bool = True


@dataclass(frozen=True)
class Men:
    """Who is haploid on chromosome X, and whether their DS runs from 0 to 2 already."""

    who: np.ndarray
    run_to_two: bool


def parse_line(keys: list[bytes], text: bytes, allele: int, n_alleles: int, n_people: int) -> Line:
    if keys == [b"GT"] and len(text) == 4 * n_people - 1:
        cells = np.frombuffer(text + b"\t", np.uint8).reshape(n_people, 4)
        is_plain = (cells[:, 3] == ord("\t")).all() and _all_diploid(cells[:, 1])
        if allele < 10 and is_plain and not text.translate(None, b"0123456789./|\t"):
            first, second, code = cells[:, 0], cells[:, 2], ord("0") + allele
            calls = (first == code).view(np.int8) + (second == code).view(np.int8)
            calls[(first == ord(".")) | (second == ord("."))] = MISSING_CALL
            return Line(calls, np.full(n_people, 2, np.int8))
    if not {b"GT", *DOSAGE_KEYS} & set(keys):
        raise ValueError("it has none of GT, DS, HDS and GP")
    people = pc.split_pattern(pc.split_pattern(pa.array([text], pa.string()), "\t").values, ":")
    if len(people) != n_people:
        raise ValueError(f"it has {len(people):,} people and the header has {n_people:,}")
    calls, ploidy = np.full(n_people, MISSING_CALL, np.int8), np.zeros(n_people, np.int8)
    if b"GT" in keys:
        calls, ploidy = _hard_calls(_field(people, keys.index(b"GT")), allele)
    if not set(DOSAGE_KEYS) & set(keys):
        return Line(calls, ploidy)
    dosages, from_ds = np.full(n_people, np.nan, np.float32), np.zeros(n_people, bool)
    for key, read in zip(DOSAGE_KEYS, (_ds, _hds, _gp), strict=True):
        if key in keys and (np.isnan(dosages).any() or not ploidy.all()):
            values, told = read(_Numbers(_field(people, keys.index(key))), allele, n_alleles)
            if ((values < -_ROUNDING) | (values > 2 + _ROUNDING)).any():
                raise ValueError("a dosage is outside 0 to 2")
            dosages = np.where(np.isnan(dosages), values, dosages)
            ploidy = np.where(ploidy, ploidy, told).astype(np.int8)
            from_ds = ~np.isnan(values) if key == b"DS" else from_ds
    return Line(calls, ploidy, dosages, from_ds, b"GT" in keys)


def find_men(lines: Iterable[tuple[int, Line]], n_people: int) -> Men:
    """From lines of chromosome X, with their positions."""
    haploid, diploid, past_one = np.zeros((3, n_people), bool)
    run_to_two, has_gt, homozygous, positions = False, False, 0.0, []
    for position, line in lines:
        haploid |= line.ploidy == 1
        diploid |= line.ploidy == 2
        has_gt |= line.has_gt
        if line.dosages is not None and line.from_ds is not None:
            over = line.from_ds & (line.dosages > 1 + _ROUNDING)
            past_one |= over
            run_to_two |= (over & (line.ploidy == 1)).any()
            homozygous += np.nan_to_num(line.dosages / 2).mean() ** 2
            positions.append(position)
    telling = homozygous >= _EXPECTED_HOMOZYGOUS and np.ptp(positions) >= _LEAST_SPAN
    return Men(haploid | (~diploid & ~past_one & (has_gt or telling)), bool(run_to_two))


def copies(line: Line, men: Men | None) -> np.ndarray:
    """Float32 from dosages, else int8 from GT. Missing is -9, and a haploid person counts twice."""
    if line.dosages is None:
        return line.calls
    haploid = line.ploidy == 1
    # Men are diploid in the regions that X shares with Y.
    if men and not (line.ploidy[men.who] == 2).any():
        haploid = haploid | (men.who & (line.ploidy == 0))
    halved = haploid & line.from_ds
    dosages = line.dosages.copy()
    if not (men and men.run_to_two) and not (dosages[halved] > 1 + _ROUNDING).any():
        dosages[halved] *= 2
    return np.where(np.isnan(dosages), line.calls, dosages.clip(0, 2))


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
    counts = [
        MISSING_CALL if len(kind) > 2 or "." in kind else kind.count(str(allele)) * 2 // len(kind)
        for kind in kinds
    ]
    ploidy = [0 if kind == ["."] else min(len(kind), 2) for kind in kinds]
    codes = coded.indices.to_numpy()
    return np.array(counts, np.int8)[codes], np.array(ploidy, np.int8)[codes]


class _Numbers:
    """Each person's list of numbers. Cells repeat, so each distinct one is parsed once."""

    def __init__(self, cells: pa.Array) -> None:
        coded = cells.dictionary_encode()
        self._lists = pc.split_pattern(coded.dictionary, ",")
        self._codes = coded.indices.to_numpy()
        self.lengths = np.diff(self._lists.offsets.to_numpy())[self._codes]

    def __getitem__(self, index: int) -> np.ndarray:
        text = _field(self._lists, index)
        values = pc.if_else(pc.equal(text, "."), "nan", text).cast(pa.float32())
        return values.to_numpy()[self._codes]


# Each gives dosages, and the ploidy that the number of values shows.
def _ds(numbers: _Numbers, allele: int, n_alleles: int) -> tuple[np.ndarray, np.ndarray]:
    return numbers[allele - 1], np.zeros_like(numbers.lengths)


def _hds(numbers: _Numbers, allele: int, n_alleles: int) -> tuple[np.ndarray, np.ndarray]:
    first, haploid = numbers[0], numbers.lengths == 1
    dosages = first + np.where(haploid, first, numbers[1])
    if n_alleles > 2:  # Programs write HDS for one alternate allele only.
        dosages[:] = np.nan
    return dosages, np.where(np.isnan(dosages), 0, 2 - haploid)


def _gp(numbers: _Numbers, allele: int, n_alleles: int) -> tuple[np.ndarray, np.ndarray]:
    haploid = numbers.lengths == n_alleles
    diploid = numbers.lengths == n_alleles * (n_alleles + 1) // 2
    total, dosages = np.zeros((2, len(haploid)), np.float32)
    for index in range(numbers.lengths[haploid | diploid].max(initial=0)):
        # Genotypes come in the order 00, 01, 11, 02, 12, 22, ...
        second = (isqrt(8 * index + 1) - 1) // 2
        first = index - second * (second + 1) // 2
        count = np.where(haploid, 2 * (index == allele), (first == allele) + (second == allele))
        probabilities = np.where(index < numbers.lengths, numbers[index], 0)
        total += probabilities
        dosages += probabilities * count
    # Variant callers write GP on the Phred scale, and some imputers all zeros: then GT serves.
    usable = (haploid | diploid) & (np.abs(total - 1) < 0.1)
    return dosages / np.where(usable, total, np.nan), np.where(usable, 2 - haploid, 0)
