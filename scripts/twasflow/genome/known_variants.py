"""The genotypes' variants, indexed by id and by position."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from twasflow.genome.alleles import AlleleBook, AlleleCodes
from twasflow.genome.variant_ids import (
    RS_LIMIT,
    X_NUMBER,
    chromosome_name,
    chromosome_numbers,
    fold_ids,
    id_keys,
    spelled_order,
    text_array,
    to_numpy,
)

KNOWN_COLUMNS = ["chrom", "pos", "id", "effect_allele", "other_allele", "frequency"]
N_EXAMPLES = 3
_CHUNK_ROWS = 1 << 18

Rows: TypeAlias = pa.Table | pa.RecordBatch


def chunks(rows: Rows) -> Iterator[Rows]:
    """Slices small enough that the work on each needs little memory."""
    return (rows.slice(start, _CHUNK_ROWS) for start in range(0, len(rows), _CHUNK_ROWS))


def site_keys(chrom: np.ndarray, pos: np.ndarray) -> np.ndarray:
    """One sortable number for a chromosome and position; 0 where either is unknown."""
    return (chrom.astype(np.int64) << 32 | pos) * ((chrom > 0) & (pos > 0))


def describe(name: str | None, site: int) -> str:
    """A variant, for a message."""
    place = f"{chromosome_name(site >> 32)}:{site & 0xFFFFFFFF}" if site else ""
    if not name or name == ".":
        return place or "."
    return f"{name[:40]} at {place}" if place else name[:40]


def _join(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of indices into `wanted` and the ascending `keys` that hold the same value."""
    # Searching in order keeps to the processor's cache, which more than pays for the sort.
    ordered = bool((wanted[1:] >= wanted[:-1]).all())
    asked = np.arange(len(wanted)) if ordered else np.argsort(wanted)
    values = wanted[asked]
    at = np.searchsorted(keys, values)
    found = [(asked[:0], at[:0])]
    while len(at) and len(keys):
        equal = np.flatnonzero((keys.take(at, mode="clip") == values) & (at < len(keys)))
        asked, values, at = asked[equal], values[equal], at[equal]
        found.append((asked, at))
        at = at + 1
    return np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found])


class KnownVariants:
    """Built from a table with KNOWN_COLUMNS, sorted by position, or from its batches."""

    # An id that this many variants carry is a placeholder, not a name.
    _MAX_NAMESAKES = 32

    def __init__(self, variants: pa.Table | Iterable[pa.RecordBatch]) -> None:
        self.book = AlleleBook()
        self.examples: list[str] = []
        self.count = 0
        kinds = [np.int64, np.int32, np.int32, np.float16, np.int8, np.int64, np.int32]
        columns: list[list[np.ndarray]] = [[np.empty(0, kind)] for kind in kinds]
        for batch in [variants] if isinstance(variants, pa.Table) else variants:
            for chunk in chunks(batch):
                for column, part in zip(columns, self._encode(chunk), strict=True):
                    column.append(part)
                self.count += len(chunk)
        self.site, effect, other, self.frequency, self.spelled_order, keys, rows = (
            np.concatenate(columns.pop(0)) for _ in kinds
        )
        if (self.site[1:] < self.site[:-1]).any():
            raise ValueError("the known variants are not sorted by chromosome and position")
        self.alleles = AlleleCodes(effect, other)
        self.per_chromosome = np.diff(np.searchsorted(self.site, np.arange(X_NUMBER + 2) << 32))
        self.has_rsid = np.zeros(self.count, bool)
        self.has_rsid[rows[keys < RS_LIMIT]] = True

        rows = rows[np.argsort(keys)]
        keys.sort()
        step = self._MAX_NAMESAKES
        crowded = keys[step:][keys[step:] == keys[:-step]]
        if len(crowded):
            useful = ~np.isin(keys, crowded)
            keys, rows = keys[useful], rows[useful]
        self._id_keys, self._id_rows = keys, rows
        self.has_names = bool(len(keys)) and keys[-1] >= RS_LIMIT
        self.share_with_ids = len(keys) / max(self.count, 1)

    def _encode(self, chunk: Rows) -> list[np.ndarray]:
        site = site_keys(chromosome_numbers(chunk["chrom"]), to_numpy(chunk["pos"]))
        effect = self.book.encode(text_array(chunk["effect_allele"]))
        other = self.book.encode(text_array(chunk["other_allele"]))
        ids = fold_ids(chunk["id"])
        rows, keys = id_keys(ids, names=True)
        order = spelled_order(ids, self.book.is_indel(AlleleCodes(effect, other)))
        shown = chunk["id"][: N_EXAMPLES - len(self.examples)].to_pylist()
        self.examples += map(describe, shown, site[:N_EXAMPLES].tolist())
        frequency = to_numpy(chunk["frequency"].cast(pa.float32())).astype(np.float16)
        return [site, effect, other, frequency, order, keys, rows + np.int32(self.count)]

    def by_id(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Indices into `keys`, and the rows that carry them."""
        asked, at = _join(self._id_keys, keys)
        return asked, self._id_rows[at]

    def by_site(self, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Indices into `sites`, and the rows that lie there."""
        return _join(self.site, sites)
