"""Each variant's sums over people, from which its frequency, spread and quality follow."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from twasflow.io.genotypes.pgen import PgenCalls, may_hold_dosages
from twasflow.io.genotypes.records import CallReader

_CELLS_AT_ONCE = 1 << 18
# Far below the smallest step of a stored dosage, and above float32's error in decoding one.
_WHOLE_WITHIN = 1e-6


@dataclass(frozen=True)
class Moments:
    called: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    # Whether any dosage is not a whole number.
    fractional: np.ndarray


def with_moments(variants: pa.Table, calls: CallReader, n_people: int) -> pa.Table:
    """The table with the fields of `Moments` as columns."""
    records, alleles = variants["record"].to_numpy(), variants["allele"].to_numpy()
    size = len(variants)
    moments = Moments(
        np.zeros(size, np.int32), np.zeros(size), np.zeros(size), np.zeros(size, bool)
    )
    to_decode = np.arange(size)
    if isinstance(calls, PgenCalls) and not may_hold_dosages(calls.path):
        # Counting needs no unpacking, but it lumps a site's alternate alleles together.
        biallelic = ~variants["multiallelic"].to_numpy()
        _, one, two, missing = calls.count(records[biallelic]).T
        moments.called[biallelic] = n_people - missing
        moments.total[biallelic] = one + 2 * two
        moments.squares[biallelic] = one + 4 * two
        to_decode = np.flatnonzero(~biallelic)
    buffer = np.empty((max(1, _CELLS_AT_ONCE // n_people), n_people), np.float32)
    for start in range(0, len(to_decode), len(buffer)):
        rows = to_decode[start : start + len(buffer)]
        dosages = buffer[: len(rows)]
        calls.read_into(records[rows], alleles[rows], dosages)
        _add_up(dosages, rows, moments)
    kept = {name: variants[name] for name in variants.column_names}
    return pa.table(kept | vars(moments))


def _add_up(dosages: np.ndarray, rows: np.ndarray, moments: Moments) -> None:
    moments.called[rows] = dosages.shape[1]
    if np.isnan(dosages.max()):
        missing = np.isnan(dosages)
        moments.called[rows] -= missing.sum(axis=1)
        dosages[missing] = 0
    precise = dosages.astype(np.float64)
    moments.total[rows] = precise.sum(axis=1)
    moments.squares[rows] = np.vecdot(precise, precise)
    moments.fractional[rows] = np.abs(dosages - np.rint(dosages)).max(axis=1) > _WHOLE_WITHIN
