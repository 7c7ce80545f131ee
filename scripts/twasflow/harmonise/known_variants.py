"""The genotypes' variants, indexed by id and by position."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from twasflow.data.chromosomes import BY_NUMBER
from twasflow.data.sites import CHROMOSOME_BASES, chromosome_of, position_of
from twasflow.harmonise.alleles import AlleleBook, AlleleCodes
from twasflow.harmonise.variant_ids import (
    RS_LIMIT,
    X_NUMBER,
    fold_ids,
    id_keys,
    spelled_order,
    text_array,
    to_numpy,
    variant_sites,
)

KNOWN_COLUMNS = ["chrom", "pos", "id", "effect_allele", "other_allele", "frequency"]
N_EXAMPLES = 3
_CHUNK_ROWS = 1 << 18
# An id that more variants carry is a placeholder, not a name.
_MAX_NAMESAKES = 32

Rows: TypeAlias = pa.Table | pa.RecordBatch


def chunks(rows: Rows) -> Iterator[Rows]:
    """Slices small enough that the work on each needs little memory."""
    return (rows.slice(start, _CHUNK_ROWS) for start in range(0, len(rows), _CHUNK_ROWS))


def describe(name: str | None, site: int) -> str:
    """A variant, for a message."""
    place = f"{BY_NUMBER[chromosome_of(site)]}:{position_of(site)}" if site else ""
    if not name or name == ".":
        return place or "."
    return f"{name[:40]} at {place}" if place else name[:40]


def _find_sorted(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of indices at which `wanted` equals the sorted `keys`."""
    # Searching in order keeps to the processor's cache, which more than pays for the sort.
    ordered = (wanted[1:] >= wanted[:-1]).all()
    asked = np.arange(len(wanted)) if ordered else np.argsort(wanted)
    wanted = wanted[asked]
    at = np.searchsorted(keys, wanted)
    all_asked, all_at = [asked[:0]], [at[:0]]
    while len(at) and len(keys):
        equal = np.flatnonzero((keys.take(at, mode="clip") == wanted) & (at < len(keys)))
        asked, wanted, at = asked[equal], wanted[equal], at[equal]
        all_asked.append(asked)
        all_at.append(at)
        at = at + 1
    return np.concatenate(all_asked), np.concatenate(all_at)


class KnownVariants:
    """Built from a table with KNOWN_COLUMNS, sorted by position, or from its batches."""

    def __init__(self, variants: pa.Table | Iterable[pa.RecordBatch]) -> None:
        self.book = AlleleBook()
        self.examples: list[str] = []
        self.count = 0
        # Whether the effect alleles are said to be the genome's ALT, as LD matrices' are not.
        self.counts_alt = True
        kinds = [np.int64, np.int32, np.int32, np.float16, np.int8, np.int64, np.int32]
        columns: list[list[np.ndarray]] = [[np.empty(0, kind)] for kind in kinds]
        for batch in [variants] if isinstance(variants, pa.Table) else variants:
            self.counts_alt = (batch.schema.metadata or {}).get(b"alt") != b"unknown"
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
        self.per_chromosome = np.diff(
            np.searchsorted(self.site, np.arange(X_NUMBER + 2) * CHROMOSOME_BASES)
        )
        self.has_rsid = np.zeros(self.count, bool)
        self.has_rsid[rows[keys < RS_LIMIT]] = True

        rows = rows[np.argsort(keys)]
        keys.sort()
        crowded = keys[_MAX_NAMESAKES:][keys[_MAX_NAMESAKES:] == keys[:-_MAX_NAMESAKES]]
        useful = ~np.isin(keys, np.unique(crowded)) if len(crowded) else slice(None)
        self._id_keys, self._id_rows = keys[useful], rows[useful]
        self.has_names = bool((self._id_keys >= RS_LIMIT).any())
        self.share_with_ids = len(self._id_keys) / max(self.count, 1)

    def _encode(self, chunk: Rows) -> list[np.ndarray]:
        site = variant_sites(chunk)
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
        asked, at = _find_sorted(self._id_keys, keys)
        return asked, self._id_rows[at]

    def by_site(self, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Indices into `sites`, and the rows that lie there."""
        return _find_sorted(self.site, sites)
