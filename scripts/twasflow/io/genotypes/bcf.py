"""A BCF's hard calls as they are stored: htslib's way to them, by text, takes far longer."""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pysam

from twasflow.io.genotypes.records import MISSING_CALL
from twasflow.io.genotypes.vcf_calls import DOSAGE_KEYS

_HEAD = struct.Struct("<5sI")
_RECORD_SIZES = struct.Struct("<II")
_N_PEOPLE = slice(20, 23)
# BCF 2.2's marks of one 8-bit integer, of two for each person, and of a haploid person's second.
_ONE_BYTE, _TWO_BYTES, _END = 0x11, 0x21, 0x81


def allele_pairs(path: str, longest_record: int) -> Iterator[np.ndarray]:
    """Each record's GT, with a person's two bytes as one number.

    It stops before any record that is not that plain.
    """
    with pysam.VariantFile(path) as bcf:
        formats: Any = bcf.header.formats  # pysam's type hints lack a field's id.
        keys = {name.encode(): field.id for name, field in formats.items()}
        n_people = len(bcf.header.samples)
    if keys.get(b"GT", 128) > 127 or set(keys) & set(DOSAGE_KEYS):
        return
    start = bytes([_ONE_BYTE, keys[b"GT"], _TWO_BYTES])
    with pysam.BGZFile(path, "rb", None) as stream:
        magic, header_size = _HEAD.unpack(stream.read(_HEAD.size))
        if magic != b"BCF\2\2":
            return
        stream.read(header_size)
        while len(sizes := stream.read(_RECORD_SIZES.size)) == _RECORD_SIZES.size:
            site_size, calls_size = _RECORD_SIZES.unpack(sizes)
            if site_size + calls_size > longest_record:
                return
            record = stream.read(site_size + calls_size)
            first = site_size + len(start)
            if record[site_size:first] != start or len(record) < first + 2 * n_people:
                return
            if int.from_bytes(record[_N_PEOPLE], "little") != n_people:
                return
            codes = np.frombuffer(record, np.uint8, 2 * n_people, first)
            if codes.max() >= 128 and (codes[codes >= 128] != _END).any():
                return
            yield codes.view("<u2")


def copies_in(pairs: np.ndarray, allele: int) -> np.ndarray:
    """Of an allele, for each person. A haploid person counts twice."""
    codes = pairs.view(np.uint8)
    if allele == 1 and codes.min() >= 2 and codes.max() <= 5:
        # Everyone has two of the first two alleles, and a byte's third bit marks the second.
        return ((pairs >> 2 & 1) + (pairs >> 10)).astype(np.int8)
    return _copies_by_pair(allele).take(pairs)


@cache
def _copies_by_pair(allele: int) -> np.ndarray:
    second, first = np.divmod(np.arange(1 << 16), 256)
    pairs = np.array([first, np.where(second == _END, first, second)])
    # The lowest bit is the phase, and the rest are the allele's number plus one.
    called = ((pairs >= 2) & (pairs < 128)).all(axis=0)
    return np.where(called, (pairs >> 1 == allele + 1).sum(axis=0), MISSING_CALL).astype(np.int8)
