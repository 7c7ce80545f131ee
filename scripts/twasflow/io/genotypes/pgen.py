"""The calls in a .bed or .pgen, through pgenlib."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pgenlib

from twasflow.errors import InputError
from twasflow.io.genotypes.records import CallFile

# Dosages are read in pieces that stay in the processor's cache while missing ones are marked.
_CACHED_CELLS = 1 << 17
_VARIANTS_PER_HEADER_BLOCK = 1 << 16
_DOSAGE_BITS = 0x60


@contextmanager
def _as_input_error(path: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip()
        raise InputError(f"{path} is damaged or cut short ({cause}). Copy it again.") from None


class PgenCalls:
    def __init__(self, file: CallFile, people: np.ndarray, offsets: np.ndarray | None) -> None:
        """`people` are ascending columns of the file, and `offsets` its allele offsets."""
        self.path = file.path
        with _as_input_error(file.path):
            self._reader = pgenlib.PgenReader(
                file.path.encode(),
                raw_sample_ct=file.n_people,
                sample_subset=people.astype(np.uint32) if len(people) < file.n_people else None,
                allele_idx_offsets=offsets,
            )

    def read_into(self, records: np.ndarray, alleles: np.ndarray, out: np.ndarray) -> None:
        numbers = records.astype(np.uint32)
        edges = [0, *(np.flatnonzero(alleles[1:] != alleles[:-1]) + 1), len(records)]
        read = self._reader.read_list if out.dtype == np.int8 else self._read_dosages
        with _as_input_error(self.path):
            for start, stop in pairwise(edges):
                read(numbers[start:stop], out[start:stop], int(alleles[start]))

    def count(self, records: np.ndarray) -> np.ndarray:
        """For biallelic records, the people with 0, 1 and 2 copies of ALT and with no call."""
        counts = np.empty((len(records), 4), np.uint32)
        with _as_input_error(self.path):
            for record, row in zip(records, counts, strict=True):
                self._reader.count(record, row)
        return counts

    def _read_dosages(self, records: np.ndarray, out: np.ndarray, allele: int) -> None:
        step = max(1, _CACHED_CELLS // out.shape[1])
        for start in range(0, len(records), step):
            piece = out[start : start + step]
            self._reader.read_dosages_list(records[start : start + step], piece, allele)
            if piece.min() < 0:
                piece[piece < 0] = np.nan


def may_hold_dosages(path: str) -> bool:
    """Read from the header's record types, as laid out in the PGEN specification."""
    with open(path, "rb") as stream:
        mode = stream.read(3)[2]
        if mode not in (0x10, 0x11):
            return mode > 0x02
        n_variants, _, control = struct.unpack("<IIB", stream.read(9))
        if not 4 <= control & 0x0F <= 7:
            return False  # Record types of four bits have no room for dosages.
        starts = range(0, n_variants, _VARIANTS_PER_HEADER_BLOCK)
        stream.seek(8 * len(starts), 1)
        for start in starts:
            count = min(_VARIANTS_PER_HEADER_BLOCK, n_variants - start)
            if (np.frombuffer(stream.read(count), np.uint8) & _DOSAGE_BITS).any():
                return True
            lengths_and_allele_counts = count * ((control & 3) + 1 + (control >> 4 & 3))
            reference_flags = (count + 7) // 8 if control >> 6 == 3 else 0
            stream.seek(lengths_and_allele_counts + reference_flags, 1)
    return False
