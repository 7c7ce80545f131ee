"""The genotypes' variants, indexed by id and by position."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from twasflow.harmonise.alleles import AlleleBook, AlleleCodes
from twasflow.harmonise.variant_ids import (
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


class _IdIndex:
    """A hash table from keys to rows: it misses the cache less than a binary search."""

    # An id that more variants carry is a placeholder, not a name.
    _MAX_NAMESAKES = 32

    def __init__(self, keys: np.ndarray, rows: np.ndarray) -> None:
        """Takes over both arrays."""
        self._bits = max(len(keys).bit_length() - 1, 1)
        packed = self._buckets(keys)
        sizes = np.bincount(packed, minlength=1 << self._bits).astype(np.int32)
        if sizes.max() > self._MAX_NAMESAKES:
            suspects, uses = np.unique(
                keys[sizes[packed] > self._MAX_NAMESAKES], return_counts=True
            )
            useful = ~np.isin(keys, suspects[uses > self._MAX_NAMESAKES])
            keys, rows, packed = keys[useful], rows[useful], packed[useful]
            sizes = np.bincount(packed, minlength=1 << self._bits).astype(np.int32)
        self._starts = np.append(np.int32(0), np.cumsum(sizes, out=sizes))
        packed <<= 32
        packed |= np.arange(len(keys), dtype=np.int32)
        packed.sort()
        packed &= 0xFFFFFFFF
        rows[:] = rows[packed]
        keys[:] = keys[packed]
        self.keys, self._rows = keys, rows

    def _buckets(self, keys: np.ndarray) -> np.ndarray:
        mixed = keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed >>= 64 - self._bits
        return mixed.view(np.int64)

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        buckets = self._buckets(keys)
        first = self._starts.take(buckets)
        sizes = self._starts.take(buckets + 1) - first
        asked = np.repeat(np.arange(len(keys)), sizes)
        at = np.arange(len(asked)) + (first + sizes - np.cumsum(sizes))[asked]
        equal = np.flatnonzero(self.keys.take(at) == keys[asked])
        return asked[equal], self._rows.take(at[equal])


class KnownVariants:
    """Built from a table with KNOWN_COLUMNS, sorted by position, or from its batches."""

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

        self._ids = _IdIndex(keys, rows)
        self.has_names = bool((self._ids.keys >= RS_LIMIT).any())
        self.share_with_ids = len(self._ids.keys) / max(self.count, 1)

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
        return self._ids.find(keys)

    def by_site(self, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Indices into `sites`, and the rows that lie there."""
        # Searching in order keeps to the processor's cache, which more than pays for the sort.
        ordered = (sites[1:] >= sites[:-1]).all()
        asked = np.arange(len(sites)) if ordered else np.argsort(sites)
        wanted = sites[asked]
        at = np.searchsorted(self.site, wanted)
        all_asked, all_rows = [asked[:0]], [at[:0]]
        while len(at) and self.count:
            equal = np.flatnonzero((self.site.take(at, mode="clip") == wanted) & (at < self.count))
            asked, wanted, at = asked[equal], wanted[equal], at[equal]
            all_asked.append(asked)
            all_rows.append(at)
            at = at + 1
        return np.concatenate(all_asked), np.concatenate(all_rows)
