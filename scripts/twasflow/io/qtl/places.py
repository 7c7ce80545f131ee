"""Where a QTL study's genes are: by its own columns, or by the annotation."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from twasflow.data.panel import Model
from twasflow.data.sites import site_keys
from twasflow.harmonise.cis import FAR_BASES, WIDE_BASES, within
from twasflow.harmonise.variant_ids import chromosome_numbers, text_array
from twasflow.io.associations.cells import Cells
from twasflow.io.associations.rows import RowReader
from twasflow.io.weights.gene_map import gene_namer
from twasflow.settings import PanelFile

_NO_SITE = np.iinfo(np.int64).max


def stated_places(reader: RowReader, cells: Cells, pos: np.ndarray) -> list[list[int | None]]:
    """Each row's start, stop and transcription start, or None. `pos` is its variant's, or 0."""
    tss, start, stop = (reader.optional(cells, role) for role in ("tss", "start", "stop"))
    if "strand" in reader.roles:
        strands = text_array(cells[reader.roles["strand"][0]]).to_pylist()
        tss = np.where(np.isnan(tss), np.where(np.array(strands) == "-", stop, start), tss)
    elif "tss" in reader.roles:
        start = stop = tss
    elif "start_distance" in reader.roles:
        end = "end_distance" if "end_distance" in reader.roles else "start_distance"
        start, stop = (
            np.where(pos > 0, pos - reader.optional(cells, role), np.nan)
            for role in ("start_distance", end)
        )
        # tensorQTL's start is the left end of a gene's body, whichever its strand.
        tss = np.where(stop - start <= 1, stop, np.nan)
    rows = np.column_stack([start, stop, tss]).tolist()
    return [[int(place) if 0 < place < 2**31 else None for place in row] for row in rows]


def gene_locator(source: PanelFile) -> Callable[[Model], tuple[int, int]]:
    """The site keys of a model's gene's ends, or 0. The annotation is read only if it is needed."""
    namer = cache(lambda: gene_namer(source))

    @cache
    def places() -> dict[str, set[tuple[int, int]]]:
        from twasflow.io.genes import read_genes

        found: dict[str, set[tuple[int, int]]] = defaultdict(set)
        if source.genes:
            genes = read_genes(source.genes)
            chrom = chromosome_numbers(pa.array(genes["chrom"], pa.string(), from_pandas=True))
            ends = (genes[end].fillna(genes["tss"]).fillna(0) for end in ("start", "stop"))
            first, last = (site_keys(chrom, end.to_numpy(np.int64)).tolist() for end in ends)
            for column in ("gene_id", "gene_name"):
                for name, start, stop in zip(genes[column], first, last, strict=True):
                    if start and stop:
                        found[str(name).upper()].add((start, stop))
        return found

    def locate(model: Model) -> tuple[int, int]:
        named = replace(model)
        namer()(named)
        for name in (named.gene, named.symbol or ""):
            if found := places().get(name.upper()):
                first, last = min(found)[0], max(stop for _, stop in found)
                # Namesakes far apart do not say which is meant.
                return (first, last) if last - first < WIDE_BASES else (0, 0)
        return 0, 0

    return locate


class CisFilter:
    """Drops the tests far from a gene as they are read, so that a genome's need not be held."""

    def __init__(self, locate: Callable[[Model], tuple[int, int]]) -> None:
        self._locate = locate
        # By model: the least and greatest site so far, and the gene's ends once they are far apart.
        self._least, self._most, self._first, self._last = np.empty((4, 0), np.int64)
        self.wide = np.empty(0, bool)

    def keep(self, models: list[Model], owner: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """`owner` is each row's model, and `sites` its variant's key or 0."""
        if more := len(models) - len(self.wide):
            self._least = np.append(self._least, np.full(more, _NO_SITE))
            self._most, self._first, self._last, self.wide = (
                np.pad(old, (0, more)) for old in (self._most, self._first, self._last, self.wide)
            )
        np.minimum.at(self._least, owner, np.where(sites > 0, sites, _NO_SITE))
        np.maximum.at(self._most, owner, sites)
        for at in np.flatnonzero((self._most - self._least > WIDE_BASES) & ~self.wide):
            self.wide[at] = True
            self._first[at], self._last[at] = self._locate(models[at])
        if not self.wide.any():
            return np.ones(len(owner), bool)
        near = within(sites, self._first[owner], self._last[owner], FAR_BASES)
        return near | ~self.wide[owner] | (sites == 0)

    def unplaced(self) -> np.ndarray:
        return np.flatnonzero(self.wide & (self._first == 0))
