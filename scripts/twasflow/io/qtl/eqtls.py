"""Stream a QTL study's cis tests. Only its distinct variants and traits stay in memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.associations import TEST, QtlTests
from twasflow.data.panel import Model
from twasflow.data.sites import site_keys
from twasflow.data.tissues import tissue_key
from twasflow.errors import InputError
from twasflow.harmonise.cis import judge_unplaced
from twasflow.harmonise.variant_ids import PAIR_ROLES, text_array, to_numpy
from twasflow.io.associations.cells import Cells, filtered, length
from twasflow.io.associations.checks import count_sizes, refuse_if_only_significant
from twasflow.io.associations.columns import header_of
from twasflow.io.associations.rows import FAULTS, NOT_ADDITIVE
from twasflow.io.numbers import without_missing
from twasflow.io.patterns import pattern_files
from twasflow.io.qtl.places import CisFilter, gene_locator, stated_places
from twasflow.io.qtl.statistics import QtlReader
from twasflow.io.text import no_rows
from twasflow.io.weights.builder import Interner, spread
from twasflow.io.weights.gene_map import assign_genes
from twasflow.io.weights.model_file import model_of_file
from twasflow.qc import QcRow, refuse_if_gutted
from twasflow.settings import PanelFile, SumstatsSource

MAX_TRAITS = 3_000_000
_SAMPLE_FILES = 5
_MODEL_ROLES = ("tissue", "model", "gene")
_VARIANT_FIELDS = ("variant", "chrom", "pos", "effect_allele", "other_allele")
_REASONS = {"gene": "it names no gene", **FAULTS} | {
    "failed test": "marked as failed",
    "imputation quality": "poorly imputed",
}
_FIX = "Name the right columns in the panel's `columns:`, where `none` leaves one unread."


def _distinct(columns: Sequence[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the distinct rows, and the first row that has each number."""

    def numbered(column: pa.Array) -> np.ndarray:
        codes = column.indices if pa.types.is_dictionary(column.type) else column
        return to_numpy(pc.dictionary_encode(codes, null_encoding="encode").indices)

    number = numbered(columns[0])
    for column in columns[1:]:
        number = numbered(pa.array(number.astype(np.int64) * len(number) + numbered(column)))
    # Numbers are given in order of appearance.
    return number, np.searchsorted(
        np.maximum.accumulate(number), np.arange(number.max() + 1, dtype=np.int32)
    )


def _take(cells: Cells, rows: np.ndarray) -> Cells:
    return cells if len(rows) == length(cells) else {n: c.take(rows) for n, c in cells.items()}


class _Gatherer:
    """Numbers the traits and variants of all of a panel's files, and spills their tests."""

    def __init__(self, source: PanelFile, spill: IO[bytes]) -> None:
        self._source, self._spill = source, spill
        self._numbers: dict[tuple[str, str, str], int] = {}
        self._tissues: dict[str, str] = {}
        self._variants = Interner(_VARIANT_FIELDS)
        self._frequencies: list[np.ndarray] = []
        # For each batch: its rows and its distinct variants.
        self._sizes: list[tuple[int, int]] = []
        self.models: list[Model] = []
        self.locate = gene_locator(source)
        self.cis = CisFilter(self.locate)
        self.rows = 0
        self.dropped: Counter[str] = Counter()
        self.z_sizes = np.zeros(3, int)

    def add(self, reader: QtlReader, cells: Cells, fixed: dict[str, str]) -> None:
        """`fixed` has the gene and model of a file that has no column for them."""
        self.rows += length(cells)
        additive = reader.additive(cells)
        self.dropped["additive test"] += int(np.count_nonzero(~additive))
        if not additive.any():
            return
        cells = filtered(cells, additive)
        rows = np.empty(length(cells), TEST)
        rows["t"], rows["n"] = reader.t_and_n(cells)
        roles = (*_VARIANT_FIELDS, *PAIR_ROLES, "alleles")
        names = {name for role in roles for name in reader.roles.get(role, [])}
        number, first = _distinct([cells[name] for name in names])
        distinct = _take(cells, first)
        variants, chrom = reader.variants(distinct, reader.chromosomes(distinct))
        pos = to_numpy(variants["pos"].fill_null(0))
        rows["model"] = owner = self._models(reader, cells, fixed, pos[number])

        faults = reader.faults(cells, rows["t"])
        rows["variant"] = number
        if (bad := (owner < 0) | (faults > 0)).any():
            causes = np.where(owner < 0, 0, faults)[bad]
            self.dropped.update(dict(zip(_REASONS, np.bincount(causes).tolist(), strict=False)))
            rows = rows[~bad]
        self.z_sizes += count_sizes(rows["t"])
        near = self.cis.keep(self.models, rows["model"], site_keys(chrom, pos)[rows["variant"]])
        if not near.all():
            self.dropped["far"] += int(np.count_nonzero(~near))
            rows = rows[near]
            used, rows["variant"] = np.unique(rows["variant"], return_inverse=True)
            variants, distinct = _take(variants, used), _take(distinct, used)
        if len(rows):
            self._variants.add({name: text_array(column) for name, column in variants.items()})
            frequency = reader.frequency(distinct, variants["effect_allele"])
            self._frequencies.append(frequency.astype(np.float16))
            self._spill.write(rows.data)
            self._sizes.append((len(rows), len(frequency)))

    def _models(
        self, reader: QtlReader, cells: Cells, fixed: dict[str, str], pos: np.ndarray
    ) -> np.ndarray:
        """Each row's model; -1 if it names none."""
        columns = {role: cells[names[0]] for role, names in reader.roles.items()}

        def text(role: str, rows: np.ndarray) -> pa.Array:
            if role in fixed or role not in columns:
                return pa.repeat(fixed.get(role, ""), len(rows))
            return pc.utf8_trim_whitespace(text_array(columns[role].take(rows))).fill_null("")

        naming = [columns[role] for role in _MODEL_ROLES if role in columns]
        local, first = _distinct(naming or [pa.array(np.zeros(len(pos), np.int8))])
        keys = list(zip(*(text(role, first).to_pylist() for role in _MODEL_ROLES), strict=True))
        new = [at for at, key in enumerate(keys) if key not in self._numbers]
        symbols = without_missing(text("symbol", first[new])).to_pylist()
        places = stated_places(reader, _take(cells, first[new]), pos[first[new]])
        for at, symbol, (start, stop, tss) in zip(new, symbols, places, strict=True):
            tissue, name, gene = keys[at]
            tissue = self._tissues.setdefault(tissue_key(tissue), tissue)
            gene = name if gene in ("", ".") else gene
            if gene and (tissue, name, keys[at][2]) not in self._numbers:
                self._numbers[tissue, name, keys[at][2]] = len(self.models)
                self.models.append(Model(name or gene, gene, symbol, tissue, 0, start, stop, tss))
            self._numbers[keys[at]] = self._numbers.get((tissue, name, keys[at][2]), -1)
        if len(self.models) > MAX_TRAITS:
            raise InputError(
                f"{self._source.weights}: more than {MAX_TRAITS:,} molecular traits, the limit for "
                "one file. Split it by tissue, and name the parts with a {tissue} pattern."
            )
        return np.array([self._numbers[key] for key in keys], np.int32)[local]

    def qc(self) -> list[QcRow]:
        """Stops if most rows are faulty. Rows of covariates or far from the gene are no fault."""
        label, left, qc = self._source.weights, self.rows, []
        reasons = {"additive test": NOT_ADDITIVE, **_REASONS, "far": "far from the gene"}
        for step, reason in reasons.items():
            left -= self.dropped[step]
            if self.dropped[step] or step == "z-score":
                qc.append(QcRow(label, step, left, self.dropped[step], reason, "rows"))
        nothing_read = self.dropped["additive test"] == self.rows
        refuse_if_gutted(label, [row for row in qc if row.step in _REASONS or nothing_read], _FIX)
        return qc

    def variants(self) -> tuple[pa.Table, np.ndarray]:
        """The distinct variants, and the row there of each batch's own, one batch after another."""
        numbers, columns = self._variants.finish()
        for name, kind in (("chrom", pa.int8()), ("pos", pa.int32())):
            columns[name] = without_missing(columns[name]).cast(kind).fill_null(0)
        frequency = np.full(length(columns), np.nan, np.float32)
        frequency[numbers] = np.concatenate([np.empty(0, np.float16), *self._frequencies])
        return pa.table(columns | {"frequency": frequency}), numbers

    def batches(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        self._spill.seek(0)
        offset = 0
        for count, distinct in self._sizes:
            rows = np.frombuffer(bytearray(self._spill.read(count * TEST.itemsize)), TEST)
            rows["variant"] = numbers[offset : offset + distinct][rows["variant"]]
            offset += distinct
            yield rows


def read_tests(source: PanelFile, spill: IO[bytes], sample: bool = False) -> QtlTests:
    """`spill` is an empty scratch file, which the result reads. A `sample` is the files' starts."""
    gathered, files = _Gatherer(source, spill), pattern_files(source.weights)
    readers: list[QtlReader] = []
    for path in spread(list(files), _SAMPLE_FILES if sample else None):
        table = SumstatsSource(path, source.columns, source.n)
        header = header_of(table, qtl=True)
        # Files with one header are one table, and are judged together.
        if not readers or not readers[-1].has_rows or readers[-1].columns.header != header:
            readers.append(QtlReader(table, header, needs_gene=path == source.weights))
        reader = readers[-1]
        reader.source = table
        fixed = {} if "gene" in reader.roles else model_of_file(path, files[path], True)
        for cells in islice(reader.batches(), 1 if sample else None):
            with np.errstate(all="ignore"):
                gathered.add(reader, cells, fixed)
    if not gathered.rows:
        raise no_rows(source.weights)
    for reader in readers:
        reader.refuse_misread()
    qc, models = gathered.qc(), gathered.models
    # A file may be sorted by p-value, so its start says nothing.
    if not sample:
        refuse_if_only_significant(gathered.z_sizes, source.weights, qtl=True)
    assign_genes(models, source)
    judge_unplaced(source.weights, [models[at] for at in gathered.cis.unplaced()], len(models))
    variants, numbers = gathered.variants()
    return QtlTests(
        models,
        variants,
        lambda: gathered.batches(numbers),
        all("n" in reader.roles for reader in readers),
        readers[-1].describe(),
        next(filter(None, (reader.columns.doubt for reader in readers)), None),
        gathered.cis.wide,
        gathered.locate,
        qc,
    )
