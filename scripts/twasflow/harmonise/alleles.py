"""Alleles as integer codes, and how two variants' alleles relate."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

# What is known of a candidate pair, as bits. A palindrome is SWAPPED as read on the same strand.
SWAPPED, FLIPPED, PALINDROME, INDEL, LONE = (np.uint16(1 << bit) for bit in range(5))

MISSING, INSERTION, DELETION = 0, 1, 2
_NO_COMPLEMENT = -1
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_SPECIAL = {"": MISSING, ".": MISSING, "0": MISSING, "?": MISSING, "NA": MISSING}


@dataclass(frozen=True)
class AlleleCodes:
    effect: np.ndarray
    other: np.ndarray

    def take(self, rows: np.ndarray) -> "AlleleCodes":
        return AlleleCodes(self.effect[rows], self.other[rows])


class AlleleBook:
    """Numbers the alleles that it meets, so that comparing them never touches text."""

    def __init__(self) -> None:
        self._codes = _SPECIAL | {"I": INSERTION, "D": DELETION}
        self._complement = np.full(3, _NO_COMPLEMENT, np.int32)
        self._length = np.array([0, 2, 1], np.int32)

    def encode(self, alleles: pa.Array) -> np.ndarray:
        distinct = alleles.dictionary_encode(null_encoding="encode")
        complements: list[int] = []
        lengths: list[int] = []
        codes = []
        for written in distinct.dictionary.to_pylist():
            allele = (written or "").strip().upper()
            # R reads a column that holds only T as logical.
            allele = "T" if allele == "TRUE" else allele
            if allele not in self._codes:
                code = self._codes[allele] = len(self._length) + len(lengths)
                mirror = allele.translate(_COMPLEMENT)[::-1]
                lengths.append(0 if allele == "-" else len(allele))
                if allele.strip("ACGT"):
                    complements.append(code if allele == "-" else _NO_COMPLEMENT)
                elif mirror == allele:
                    complements.append(code)
                else:
                    self._codes[mirror] = code + 1
                    complements += [code + 1, code]
                    lengths.append(len(allele))
            codes.append(self._codes[allele])
        if lengths:
            self._complement = np.append(self._complement, np.array(complements, np.int32))
            self._length = np.append(self._length, np.array(lengths, np.int32))
        return np.array(codes, np.int32)[distinct.indices.to_numpy()]

    def is_indel(self, codes: AlleleCodes) -> np.ndarray:
        return (self._length[codes.effect] != self._length[codes.other]) & (codes.other != MISSING)

    def relate(self, query: AlleleCodes, known: AlleleCodes) -> tuple[np.ndarray, np.ndarray]:
        """For each pair of variants: whether the alleles can be the same, and the bits of how."""
        lone = query.other == MISSING
        same = (query.effect == known.effect) & (lone | (query.other == known.other))
        swapped = (query.effect == known.other) & (lone | (query.other == known.effect))
        longer = self._length[known.effect] - self._length[known.other]
        flipped = np.zeros(len(same), bool)

        rest = np.flatnonzero(~(same | swapped))
        effect, other = query.effect[rest], query.other[rest]
        first, second = self._complement[effect], self._complement[other]
        target = known.take(rest)
        same[rest] = (first == target.effect) & (lone[rest] | (second == target.other))
        swapped[rest] = (first == target.other) & (lone[rest] | (second == target.effect))
        flipped[rest] = same[rest] | swapped[rest]

        # I and D stand for the longer and the shorter allele of an indel.
        inserted = (effect == INSERTION) & ((other == DELETION) | lone[rest])
        deleted = (effect == DELETION) & ((other == INSERTION) | lone[rest])
        direction = (inserted.astype(np.int8) - deleted) * longer[rest]
        same[rest] |= direction > 0
        swapped[rest] |= direction < 0

        palindrome = self._complement[known.effect] == known.other
        bits = swapped * SWAPPED | flipped * FLIPPED | palindrome * PALINDROME
        bits |= (longer != 0) * INDEL | lone * LONE
        return (same | swapped) & (query.effect != MISSING), bits
