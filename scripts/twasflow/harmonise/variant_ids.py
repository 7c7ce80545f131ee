"""What variant ids tell: rsIDs, other names, and the position and alleles that some spell out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.chromosomes import chromosome_number, normalise_chromosome
from twasflow.data.sites import site_keys

X_NUMBER = 23
UNKNOWN, OTHER_CONTIG = 0, -1
_UNPLACED = {"", ".", "-", "0", "-9", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
# Keys under this are rs numbers; the hashes of other names lie above it.
RS_LIMIT = 10**12

_SEPARATORS = b"_/,;|& \t"
_FOLD = bytes.maketrans(
    bytes(range(65, 91)) + _SEPARATORS, bytes(range(97, 123)) + b":" * len(_SEPARATORS)
)
_NOT_A_NAME = r"^(?:(?:chr)?(?:\d+|x):\d+(?::|$)|(?:\.|:*|na|nan|null|none|n:a)$)"
# Under `columns:`, these name a column that holds both alleles.
PAIR_ROLES = ("alleles_effect_last", "alleles_effect_first")
# Two alleles, after any id and before any suffix, but not before a third allele.
_ALLELE_PAIR = (
    r"^(?:.*\d)??[\W_]*(?P<first>[ACGT]+|[ID])[\W_]+(?P<second>[ACGT]+|[ID])"
    r"(?:[\W_]*$|[\W_]+[ACGT]*[^ACGT\W_])"
)


@dataclass(frozen=True)
class SpelledIds:
    """The parts of ids such as chr22_123_A_G_b38: 0 or null where an id has none."""

    chrom: np.ndarray
    pos: np.ndarray
    first_allele: pa.Array
    second_allele: pa.Array


def text_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    text = column.cast(pa.string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def to_numpy(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """With new values in these columns, which keep their types. NaN becomes null."""
    for name, values in columns.items():
        column = pa.array(values, from_pandas=True).cast(table[name].type)
        table = table.set_column(table.schema.get_field_index(name), name, column)
    return table


def chromosome_numbers(names: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """1 to 23, UNKNOWN where the name is missing or 0, and OTHER_CONTIG for the rest."""
    distinct = text_array(names).dictionary_encode(null_encoding="encode")
    numbers = []
    for name in distinct.dictionary.fill_null("").to_pylist():
        unnumbered = UNKNOWN if name.casefold() in _UNPLACED else OTHER_CONTIG
        chrom = normalise_chromosome(name)
        numbers.append(chromosome_number(chrom) if chrom else unnumbered)
    return np.array(numbers, np.int8)[distinct.indices.to_numpy()]


def variant_sites(variants: pa.Table | pa.RecordBatch) -> np.ndarray:
    """Of a table with chrom, by name, and pos."""
    return site_keys(chromosome_numbers(variants["chrom"]), variants["pos"].to_numpy())


def offsets_and_bytes(text: pa.Array) -> tuple[np.ndarray, bytes]:
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    return bounds - bounds[0], data[bounds[0] : bounds[-1]].to_pybytes()


def fold_ids(ids: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Lower case, with a colon for every separator, and no nulls."""
    if not len(ids):
        return pa.array([], pa.string())
    offsets, data = offsets_and_bytes(text_array(ids).fill_null(""))
    data = data.translate(_FOLD)
    if b"-" in data:
        # After another separator, a dash is the empty allele of an indel.
        data = data.replace(b":-", b":\0").replace(b"-", b":").replace(b"\0", b"-")
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(ids), buffers)


def _rs_numbers(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Which entries are exactly one rsID, and their numbers."""
    digits = pc.binary_slice(text.view(pa.binary()), 2, 15).view(pa.string())
    found = pc.and_(pc.starts_with(text, "rs"), pc.ascii_is_decimal(digits))
    found = pc.and_(found, pc.less(pc.binary_length(digits), 13))
    if found.false_count:
        digits = digits.filter(found)
    return to_numpy(found), digits.cast(pa.int64()).to_numpy()


def _hashes(text: pa.Array) -> np.ndarray:
    """Keys above RS_LIMIT. Python's hashes differ between processes, so these are never stored."""
    hashes = np.fromiter(map(hash, to_numpy(text)), np.int64, len(text))
    return np.abs(hashes >> 2) + RS_LIMIT


def id_keys(folded: pa.Array, names: bool) -> tuple[np.ndarray, np.ndarray]:
    """Rows and integer keys: one for each rsID in a cell and, if asked, for any other name.

    An id that spells a position is no name: on another build it would match by chance.
    """
    plain, numbers = _rs_numbers(folded)
    rows, keys = [np.flatnonzero(plain)], [numbers]
    rest = np.flatnonzero(~plain)
    others = folded.take(rest)
    listed = np.flatnonzero(to_numpy(pc.match_substring(others, "rs")))
    tokens = pc.split_pattern(others.take(listed), ":")
    found, numbers = _rs_numbers(tokens.flatten())
    holders = listed[to_numpy(pc.list_parent_indices(tokens))[found]]
    rows.append(rest[holders])
    keys.append(numbers)
    if names:
        named = ~to_numpy(pc.match_substring_regex(others, _NOT_A_NAME))
        named[holders] = False
        if named.any():
            rows.append(rest[named])
            keys.append(_hashes(others.filter(named)))
    return np.concatenate(rows).astype(np.int32), np.concatenate(keys)


def spelled_ids(folded: pa.Array) -> SpelledIds:
    tokens = pc.split_pattern(folded, ":", max_splits=4)
    bounds = tokens.offsets.to_numpy()
    counts = np.diff(bounds)

    def token(index: int, wanted: np.ndarray) -> pa.Array:
        return tokens.values.take(pa.array(bounds[:-1] + index, mask=~wanted | (counts <= index)))

    digits = token(1, counts > 1)
    numeric = pc.and_(pc.ascii_is_decimal(digits), pc.less(pc.binary_length(digits), 10))
    placed = to_numpy(numeric.fill_null(False))
    # Five letters hold "chr22", and keep the likes of rs123:456 from being looked up one by one.
    placed = placed & (to_numpy(pc.binary_length(tokens.values))[bounds[:-1]] <= 5)
    chrom = np.maximum(chromosome_numbers(token(0, placed)), 0)
    placed = placed & (chrom > 0)
    pos = token(1, placed).cast(pa.int32()).fill_null(0).to_numpy()
    placed &= counts > 3
    return SpelledIds(chrom, pos, token(2, placed), token(3, placed))


def allele_pairs(cells: pa.Array, role: str = PAIR_ROLES[0]) -> tuple[pa.Array, pa.Array]:
    """The effect and other allele in cells such as A/G, AG, ["A","G"] or 22:123:A:G, or null."""
    distinct = pc.ascii_upper(text_array(cells)).dictionary_encode()
    text = pc.replace_substring_regex(distinct.dictionary, "^([ACGT])([ACGT])$", r"\1/\2")
    pairs = pc.extract_regex(text, _ALLELE_PAIR).take(distinct.indices)
    first, second = pc.struct_field(pairs, "first"), pc.struct_field(pairs, "second")
    return (first, second) if role == "alleles_effect_first" else (second, first)


def spelled_order(folded: pa.Array, indel: np.ndarray) -> np.ndarray:
    """1 where an indel's id spells an insertion (T:TG), -1 a deletion (TG:T), else 0."""
    order = np.zeros(len(folded), np.int8)
    rows = np.flatnonzero(indel)
    spelled = spelled_ids(folded.take(rows))
    growth = pc.subtract(
        pc.binary_length(spelled.second_allele), pc.binary_length(spelled.first_allele)
    )
    order[rows] = np.sign(growth.fill_null(0).to_numpy())
    return order
