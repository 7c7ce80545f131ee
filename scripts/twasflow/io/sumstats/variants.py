"""The variants of a batch of GWAS rows: ids, chromosomes, positions and alleles."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.chromosomes import chromosome_number, normalise_chromosome
from twasflow.io.numbers import NO_TEXT, as_mask, without_missing

UNKNOWN, OTHER_CONTIG = 0, -1


def nth_part(parts: pa.ListArray, place: int | np.ndarray) -> pa.Array:
    """Each list's element at `place`, or null where it has none."""
    offsets = parts.offsets.to_numpy()
    index = offsets[:-1] + place
    return parts.values.take(pa.array(index, mask=index >= offsets[1:]))


def chromosome_numbers(cells: pa.Array) -> np.ndarray:
    """1 to 23, UNKNOWN where the cell is missing or 0, and OTHER_CONTIG for the rest."""
    distinct = cells.dictionary_encode(null_encoding="encode")
    numbers = [
        UNKNOWN
        if name in (None, "0")
        else chromosome_number(chrom)
        if (chrom := normalise_chromosome(name))
        else OTHER_CONTIG
        for name in without_missing(distinct.dictionary).to_pylist()
    ]
    return np.array(numbers, np.int8)[distinct.indices.to_numpy()]


def alleles(cells: pa.Array) -> pa.Array:
    """In upper case, and null where missing. A dash is an allele: the empty one of an indel."""
    cells = pc.ascii_upper(cells)
    missing = pc.is_in(cells, pa.array(["", ".", "NA", "NAN", "N/A", "#N/A", "NULL"]))
    return pc.if_else(missing, NO_TEXT, cells) if missing.true_count else cells


def first_unlike(effect: pa.Array, candidates: list[pa.Array]) -> pa.Array:
    """For each row, the first candidate that is not the effect allele."""
    if len(candidates) == 1:
        return candidates[0]
    unlike = [pc.if_else(pc.equal(cells, effect), NO_TEXT, cells) for cells in candidates]
    return pc.coalesce(*unlike)


class PositionalIds:
    """What ids such as 22:123:A:G, 22:123_A/G and chr22_123_A_G_b38 say. Others say nothing."""

    def __init__(self, ids: pa.Array) -> None:
        text = ids.buffers()[2].to_pybytes()
        # A dash parts an id only where nothing else does.
        for mark in "_/" if b":" in text or b"_" in text else "-":
            if mark.encode() in text:
                ids = pc.replace_substring(ids, mark, ":")
        self._parts = pc.split_pattern(ids, ":")
        pos = nth_part(self._parts, 1)
        placed = pc.and_(pc.ascii_is_decimal(pos), pc.less(pc.binary_length(pos), 10))
        chrom = chromosome_numbers(pc.if_else(placed, nth_part(self._parts, 0), NO_TEXT))
        self._placed = as_mask(placed) & (chrom > UNKNOWN)
        self.chrom = np.where(self._placed, chrom, UNKNOWN)
        numbers = pc.cast(pc.if_else(self._placed, pos, NO_TEXT), pa.float64())
        self.pos: np.ndarray = numbers.to_numpy(zero_copy_only=False)

    def alleles(self) -> tuple[pa.Array, pa.Array]:
        first, second = (
            alleles(pc.if_else(self._placed, nth_part(self._parts, place), NO_TEXT))
            for place in (2, 3)
        )
        return first, second

    def other_allele(self, effect: pa.Array) -> pa.Array:
        first, second = self.alleles()
        partner = pc.if_else(pc.equal(second, effect), first, NO_TEXT)
        return pc.if_else(pc.equal(first, effect), second, partner)
