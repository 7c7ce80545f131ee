"""Read the variants and the correlations of each format as its own program does."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from tokenize import TokenError
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.lib import format as npy

from twasflow.errors import InputError
from twasflow.io.batches import iter_batches
from twasflow.io.file_version import FileVersion, file_version
from twasflow.io.matrices import CTWAS, POLYFUN, PRSCS, MatrixFile
from twasflow.io.numbers import parse_numbers
from twasflow.io.text import find_column, find_header

# A correlation keeps its sign when both variants count their other allele, so which allele is
# called the effect allele matters only to frequencies and to insertions.
_COLUMNS: dict[str, dict[str, tuple[str, ...]]] = {
    POLYFUN: {
        "id": ("rsid", "SNP"),
        "pos": ("position", "BP"),
        "effect_allele": ("allele2", "A2"),
        "other_allele": ("allele1", "A1"),
    },
    CTWAS: {
        "id": ("id",),
        "pos": ("pos",),
        "effect_allele": ("alt",),
        "other_allele": ("ref",),
        "frequency": ("allele_freq",),
        "variance": ("variance",),
    },
    # PRS-CS takes MAF for the frequency of A1.
    PRSCS: {
        "id": ("SNP",),
        "pos": ("BP",),
        "effect_allele": ("A1",),
        "other_allele": ("A2",),
        "frequency": ("MAF",),
    },
}
_OPTIONAL = ("frequency", "variance")
# As many as stay in the processor's cache.
_ENTRIES_AT_ONCE = 1 << 16
# Beyond this, correlations are held in 16 bits, to four decimals.
_MOST_IN_FLOATS, _STEPS = 15_000, 30_000
MAX_MATRIX_VARIANTS = 55_000
_ROUNDING = 0.02


@dataclass(frozen=True)
class Triangle:
    """The lower half of a correlation matrix, row after row."""

    values: np.ndarray
    unit: float

    def take(self, places: np.ndarray) -> np.ndarray:
        """The square matrix of some of its variants."""
        square = np.empty((len(places), len(places)), np.float32)
        for row, place in enumerate(places):
            square[row] = self.values[
                _offsets(np.maximum(place, places), np.minimum(place, places))
            ]
        return square * np.float32(self.unit)


def _offsets(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64) * (rows + 1) // 2 + columns


def read_listings(file: MatrixFile) -> Iterator[tuple[str, pa.Table]]:
    """Each matrix in the file: its name there, and its variants in its own order."""
    with _reading(file.listing):
        version = file_version(file.listing)
    variants = _read_listing(file.listing, file.format, version)
    if file.format != PRSCS:
        yield "", variants
        return
    import h5py

    with _reading(file.path), h5py.File(file.path) as blocks:
        ids = {name: blocks[name]["snplist"][()].astype(str).ravel() for name in blocks}
    rows = pc.index_in(
        pa.array(np.concatenate(list(ids.values()))), variants["id"].combine_chunks()
    )
    if rows.null_count:
        raise InputError(
            f"{file.path}: {rows.null_count:,} of its variants are not in {file.listing}. "
            "Take both from one download."
        )
    stop = 0
    for name, own in ids.items():
        stop += len(own)
        if len(own):
            yield name, variants.take(rows[stop - len(own) : stop])


# PRS-CS's chromosomes share one listing.
@lru_cache(maxsize=1)
def _read_listing(path: str, kind: str, version: FileVersion) -> pa.Table:
    is_text = not path.lower().endswith(".parquet")
    with _reading(path):
        header = find_header(path) if is_text else None
        names = header.names if header else pq.read_schema(path).names
    found = {role: find_column(path, names, *known) for role, known in _COLUMNS[kind].items()}
    for role, column in found.items():
        if column is None and role not in _OPTIONAL:
            raise InputError(f"{path} lacks {kind}'s column {_COLUMNS[kind][role][0]!r}.")
    columns = {role: column for role, column in found.items() if column}
    wanted = list(columns.values())
    if header:
        empty = pa.table(dict.fromkeys(wanted, pa.array([], pa.string())))
        table = pa.concat_tables([empty, *map(pa.table, iter_batches(path, header, wanted))])
    else:
        table = pq.read_table(path, columns=wanted)
    cells = {role: table[name].cast(pa.string()).combine_chunks() for role, name in columns.items()}
    positions = parse_numbers(cells["pos"], whole=True).values
    if not ((positions > 0) & (positions < 2**31)).all():
        raise InputError(f"{path}: some of its variants have no position in {columns['pos']!r}.")
    unknown = np.full(len(table), np.nan)
    return pa.table(
        {
            "id": cells["id"],
            "pos": positions.astype(np.int32),
            **{role: pc.utf8_upper(cells[role]) for role in ("effect_allele", "other_allele")},
            **{r: parse_numbers(cells[r]).values if r in cells else unknown for r in _OPTIONAL},
        }
    )


def read_triangle(kind: str, path: str, name: str, count: int) -> Triangle:
    """The matrix `name` of a file, whose listing has `count` variants."""
    dtype, unit = (np.float32, 1.0) if count <= _MOST_IN_FLOATS else (np.int16, 1 / _STEPS)
    values = np.zeros(count * (count + 1) // 2, dtype)

    def stored(entries: np.ndarray) -> np.ndarray:
        # A variant that did not vary in the sample has NaN.
        entries = np.nan_to_num(entries)
        if np.abs(entries).max(initial=0) > 1 + _ROUNDING:
            raise InputError(f"{path} holds values beyond 1, so it is no matrix of correlations.")
        return (entries if unit == 1 else np.rint(entries * _STEPS)).astype(dtype)

    with _reading(path):
        if kind == POLYFUN:
            # PolyFun adds the matrix to its transpose.
            for rows, columns, entries in _sparse_entries(path, count):
                places = _offsets(np.maximum(rows, columns), np.minimum(rows, columns))
                np.add.at(values, places, stored(entries * (1 + (rows == columns))))
        else:
            square = _square(kind, path, name)
            _require_shape(path, square.shape, count)
            for row in range(count):
                values[row * (row + 1) // 2 :][: row + 1] = stored(square[row, : row + 1])
    diagonal = _offsets(np.arange(count), np.arange(count))
    given = values[diagonal][values[diagonal] != 0] * unit
    if 2 * len(given) < count or np.abs(given - 1).max(initial=0) > _ROUNDING:
        raise InputError(
            f"{path} is not a correlation matrix as {kind} stores one: see its diagonal."
        )
    values[diagonal] = round(1 / unit)
    return Triangle(values, unit)


def _square(kind: str, path: str, name: str) -> np.ndarray:
    if kind == CTWAS:
        from twasflow.io.weights.rdat import read_rds_matrix

        return read_rds_matrix(path)
    import h5py

    with h5py.File(path) as blocks:
        return np.atleast_2d(blocks[name]["ldblk"][()])


def _require_shape(path: str, shape: tuple[int, ...], count: int) -> None:
    if shape != (count, count):
        raise InputError(
            f"{path}: its matrix has the shape {shape}, but {count:,} variants are listed for it. "
            "Take both files from one download."
        )


def _sparse_entries(path: str, count: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Rows, columns and values, in pieces: SciPy's loader takes 3 GB for one of UK Biobank's."""
    with np.load(path) as arrays:
        _require_shape(path, tuple(arrays["shape"].tolist()), count)
        starts = arrays.get("indptr")
    with ZipFile(path) as archive, ExitStack() as stack:
        names = ("data", "row", "col") if starts is None else ("data", "indices")
        streams = [stack.enter_context(archive.open(f"{name}.npy")) for name in names]
        done = 0
        for entries, *places in zip(*map(_pieces, streams), strict=True):
            if starts is not None:
                counts = np.diff(starts.astype(np.int64).clip(done, done + len(entries)))
                places.append(np.repeat(np.arange(count), counts))
            done += len(entries)
            yield *places, entries


def _pieces(stream: IO[bytes]) -> Iterator[np.ndarray]:
    major, _ = npy.read_magic(stream)
    _, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(stream)
    while data := stream.read(_ENTRIES_AT_ONCE * dtype.itemsize):
        yield np.frombuffer(data, dtype)


# What zipfile, numpy and h5py raise on a damaged file.
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    EOFError,
    RuntimeError,
    BadZipFile,
    TokenError,
    zlib.error,
)


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read ({error}). Download it again.") from error
