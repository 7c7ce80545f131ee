"""Stream a QTL study's cis tests. Only its distinct variants and traits stay in memory."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.panel import Model
from twasflow.data.qtl import TEST, Tests
from twasflow.data.tissues import tissue_key
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import fold_ids, spelled_ids, text_array, to_numpy
from twasflow.io.numbers import without_missing
from twasflow.io.patterns import pattern_files
from twasflow.io.qtl.layouts import ALL_PAIRS, open_tests
from twasflow.io.qtl.statistics import Statistics
from twasflow.io.text import no_rows
from twasflow.io.weights.builder import VARIANT_FIELDS, Interner, spread, variant_table
from twasflow.io.weights.gene_map import assign_genes
from twasflow.io.weights.model_file import model_of_file
from twasflow.qc import ENOUGH_TO_JUDGE, QcRow, refuse_if_gutted
from twasflow.settings import PanelFile

MAX_TRAITS = 3_000_000
_SAMPLE_FILES = 5
_MODEL_FIELDS = ("tissue", "model", "gene")
_VARIANT_FIELDS = VARIANT_FIELDS[:-1]
# Without an eQTL, 38% of tests are this small. A cut by p-value leaves none.
_SMALL_T, _LEAST_SMALL = 0.5, 0.02


def _distinct(columns: Sequence[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the distinct rows, and the first row that has each number."""
    key, bound = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        coded = pc.dictionary_encode(column)
        if bound > 2**40:
            key, bound = to_numpy(pa.array(key).dictionary_encode().indices).astype(int), len(key)
        key = key * (len(coded.dictionary) + 1) + to_numpy(coded.indices.fill_null(-1)) + 1
        bound *= len(coded.dictionary) + 1
    number = to_numpy(pa.array(key).dictionary_encode().indices)
    # Numbers are given in order of appearance.
    return number, np.flatnonzero(np.diff(np.maximum.accumulate(number), prepend=-1))


def _text(cells: Mapping[str, pa.Array], role: str, rows: np.ndarray) -> pa.Array:
    if role not in cells:
        return pa.repeat("", len(rows))
    return pc.utf8_trim_whitespace(text_array(cells[role].take(rows))).fill_null("")


class _TestReader:
    def __init__(self, source: PanelFile, spill: IO[bytes]) -> None:
        self._source, self._spill = source, spill
        self._numbers: dict[tuple[str, str, str], int] = {}
        self.models: list[Model] = []
        self.tissues: dict[str, str] = {}
        self.variants = Interner(_VARIANT_FIELDS)
        self.frequencies: list[np.ndarray] = []
        # For each batch: its rows and its distinct variants.
        self.sizes: list[tuple[int, int]] = []
        self.rows = self.usable = self.small = 0

    def add(self, path: str, cells: Mapping[str, pa.Array]) -> None:
        values = Statistics(path, cells)
        n = values.sample_sizes()
        t = values.tests(n, self._source.n)
        if not self.rows:
            values.check_against_p(t)
        rows = np.empty(len(t), TEST)
        rows["t"], rows["n"] = t, n
        rows["variant"], first = _distinct([cells[f] for f in _VARIANT_FIELDS if f in cells])
        rows["model"] = self._models(cells, values)
        described = {field: _text(cells, field, first) for field in _VARIANT_FIELDS}
        if "effect_allele" not in cells:
            spelled = spelled_ids(fold_ids(described["variant"]))
            # Ids such as chr22_123_A_G_b38 end in REF and ALT.
            described["other_allele"] = pc.utf8_upper(spelled.first_allele)
            described["effect_allele"] = pc.utf8_upper(spelled.second_allele)
        self.variants.add(described)
        self.frequencies.append(values.frequencies(first).astype(np.float16))
        self.rows += len(rows)
        rows = rows[~np.isnan(t) & (rows["model"] != -1)]
        self.usable += len(rows)
        self.small += int(np.count_nonzero(abs(rows["t"]) < _SMALL_T))
        self._spill.write(rows.data)
        self.sizes.append((len(rows), len(first)))

    def _models(self, cells: Mapping[str, pa.Array], values: Statistics) -> np.ndarray:
        """Each row's model; -1 if it names none."""
        local, first = _distinct([cells[field] for field in _MODEL_FIELDS if field in cells])
        keys = list(zip(*(_text(cells, f, first).to_pylist() for f in _MODEL_FIELDS), strict=True))
        new = [at for at, key in enumerate(keys) if key not in self._numbers]
        symbols = without_missing(_text(cells, "symbol", first[new])).to_pylist()
        starts = _starts(cells, values, first[new]).tolist()
        for at, symbol, start in zip(new, symbols, starts, strict=True):
            tissue, name, gene = keys[at]
            tissue = self.tissues.setdefault(tissue_key(tissue), tissue)
            gene = name if gene in ("", ".") else gene
            if gene and (tissue, name, keys[at][2]) not in self._numbers:
                self._numbers[tissue, name, keys[at][2]] = len(self.models)
                tss = int(start) if 0 < start < 2**31 else None
                self.models.append(Model(name or gene, gene, symbol, tissue, 0, tss, tss, tss))
            self._numbers[keys[at]] = self._numbers.get((tissue, name, keys[at][2]), -1)
        if len(self.models) > MAX_TRAITS:
            raise InputError(
                f"{self._source.weights}: more than {MAX_TRAITS:,} molecular traits, the limit for "
                "one file. Split it by tissue, and name the parts with a {tissue} pattern."
            )
        return np.array([self._numbers[key] for key in keys], np.int32)[local]


def _starts(cells: Mapping[str, pa.Array], values: Statistics, rows: np.ndarray) -> np.ndarray:
    """The transcription start of these rows' genes, or NaN."""
    if "tss" in cells:
        return values("tss", rows)
    if "distance" not in cells:
        return np.full(len(rows), np.nan)
    pos = values("pos", rows) if "pos" in cells else None
    if pos is None:
        pos = spelled_ids(fold_ids(_text(cells, "variant", rows))).pos
    return np.where(pos > 0, pos - values("distance", rows), np.nan)


def read_tests(source: PanelFile, spill: IO[bytes], sample: bool = False) -> Tests:
    """`spill` is an empty scratch file, which the result reads. A `sample` is the files' starts."""
    reader, files = _TestReader(source, spill), pattern_files(source.weights)
    exact_n = True
    for path in spread(list(files), _SAMPLE_FILES if sample else None):
        file = open_tests(path, source.columns, needs_gene=path == source.weights)
        exact_n &= "n" in file.columns
        fixed = {} if "gene" in file.columns else model_of_file(path, files[path], True)
        for cells in islice(file.batches(), 1 if sample else None):
            if count := len(next(iter(cells.values()))):
                with np.errstate(all="ignore"):
                    reader.add(path, cells | {k: pa.repeat(v, count) for k, v in fixed.items()})
    if not reader.rows:
        raise no_rows(source.weights)
    reason = "no gene, or no usable test"
    qc = [
        QcRow(source.weights, "tests", reader.usable, reader.rows - reader.usable, reason, "rows")
    ]
    refuse_if_gutted(source.weights, qc, "Name the right columns in the panel's `columns:`.")
    # A file may be sorted by p-value, so its start says nothing.
    cut = reader.usable >= ENOUGH_TO_JUDGE and reader.small < _LEAST_SMALL * reader.usable
    if cut and not sample:
        raise InputError(
            f"{source.weights}: it holds only significant pairs: {reader.small:,} of its "
            f"{reader.usable:,} z-scores are near zero. {ALL_PAIRS}"
        )

    numbers, described = reader.variants.finish()
    frequency = np.full(len(described["pos"]), np.nan, np.float32)
    frequency[numbers] = np.concatenate(reader.frequencies)
    variants = variant_table(
        source.weights, described | {"frequency": pa.nulls(len(frequency), "string")}
    )
    variants = variants.set_column(variants.num_columns - 1, "frequency", [frequency])
    assign_genes(reader.models, source)

    def batches() -> Iterator[np.ndarray]:
        spill.seek(0)
        offset = 0
        for count, distinct in reader.sizes:
            rows = np.frombuffer(bytearray(spill.read(count * TEST.itemsize)), TEST)
            rows["variant"] = numbers[offset : offset + distinct][rows["variant"]]
            offset += distinct
            yield rows

    return Tests(reader.models, variants, batches, exact_n, file.layout, qc)
