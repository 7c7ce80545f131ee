"""The text files of PLINK 1 and 2: .fam and .psam, .bim and .pvar."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.errors import InputError
from twasflow.io.genotypes.files import Fileset
from twasflow.io.genotypes.records import Roster, refuse_too_many_variants
from twasflow.io.text import bounded_lines

_BIM_COLUMNS = {
    5: ["CHROM", "ID", "POS", "ALT", "REF"],
    6: ["CHROM", "ID", "CM", "POS", "ALT", "REF"],
}
_CHUNK_CHARACTERS = 1 << 20


def read_roster(files: Fileset) -> Roster:
    path = str(files.people)
    columns = ["FID", "IID"]
    ids: list[str] = []
    families: list[str] = []
    for header, rows in _rows(path):
        columns = header or columns
        if "IID" not in columns:
            raise InputError(f"{path} has no IID column. Export it again with plink2.")
        ids += _column(rows, columns.index("IID"), path).to_pylist()
        families += _column(rows, 0, path).to_pylist()
    return Roster(ids, families if columns[0] == "FID" else None)


def read_sites(files: Fileset, n_people: int) -> Iterator[pa.Table]:
    """Batches with the fields of `Site`."""
    path = str(files.variants)
    expected = _count_records(files, n_people)
    refuse_too_many_variants(expected, files.genotypes)
    seen = 0
    for header, rows in _rows(path):
        columns = header or _BIM_COLUMNS.get(len(rows[0]), [])
        if not {"CHROM", "POS", "ID", "REF", "ALT"} <= set(columns):
            raise InputError(
                f"{path} has neither the six columns of a .bim nor a header with #CHROM, POS, "
                "ID, REF and ALT. Export it again with PLINK."
            )
        sites = {"record": np.arange(seen, seen + len(rows)), "info": pa.repeat(".", len(rows))}
        for name in {"CHROM", "POS", "ID", "REF", "ALT", "INFO"} & set(columns):
            sites[name.lower()] = _column(rows, columns.index(name), path)
        try:
            # Through floats, because R writes the position 100000 as 1e+05.
            sites["pos"] = sites["pos"].cast(pa.float64()).cast(pa.int64())
        except pa.ArrowInvalid:
            raise InputError(f"{path} has a position that is not a whole number.") from None
        # pgenlib would crash on the further allele.
        if files.genotypes.endswith(".bed") and pc.match_substring(sites["alt"], ",").true_count:
            raise InputError(
                f"{path} has a variant with several alleles in one cell, which a .bed cannot "
                "hold. Remove such variants with plink2 --max-alleles 2, or use a .pgen."
            )
        seen += len(rows)
        yield pa.table(sites)
    if seen != expected:
        raise InputError(
            f"{files.genotypes} holds {expected:,} variants but {path} lists {seen:,}. One of them "
            "is cut short, or the files are not from one set. Copy them again."
        )


def _count_records(files: Fileset, n_people: int) -> int:
    path = files.genotypes
    with open(path, "rb") as stream:
        start = stream.read(12).ljust(12, b"\0")
    if start[:2] != b"\x6c\x1b" or start[2] == 0:
        raise InputError(
            f"{path} is not a variant-major PLINK genotype file. Write it again with "
            "plink2 --make-bed or --make-pgen."
        )
    if start[2] == 1:
        n_variants, left_over = divmod(Path(path).stat().st_size - 3, (n_people + 3) // 4)
        fits = left_over == 0
    else:
        n_variants, people_in_header = struct.unpack("<II", start[3:11])
        # Modes from 0x20 keep their counts in a separate index.
        if start[2] >= 0x20:
            raise InputError(f"{path} has a separate index. Rewrite it with plink2 --make-pgen.")
        fits = people_in_header == n_people
    if not fits:
        raise InputError(
            f"{path} does not fit the {n_people:,} people of {files.people}. It is cut short, "
            "or the files are not from one set. Copy them again."
        )
    return n_variants


def _rows(path: str) -> Iterator[tuple[list[str] | None, pa.Array]]:
    """The header, if any, and batches of rows split at runs of blanks, as PLINK splits them."""
    header = None
    try:
        with pa.input_stream(path) as raw:
            stream = io.TextIOWrapper(bounded_lines(path, raw), "utf-8-sig", "replace")
            while text := stream.read(_CHUNK_CHARACTERS) + stream.readline():
                lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([text]), "\n").values)
                is_comment = pc.starts_with(lines, "#")
                for comment in lines.filter(is_comment).to_pylist():
                    if comment.startswith(("#CHROM", "#FID", "#IID")):
                        header = comment[1:].split()
                lines = lines.filter(pc.and_not(pc.not_equal(lines, ""), is_comment))
                if len(lines):
                    yield header, pc.ascii_split_whitespace(lines)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error}). Copy it again.") from None


def _column(rows: pa.Array, index: int, path: str) -> pa.Array:
    try:
        return pc.list_element(rows, index)
    except pa.ArrowInvalid:
        raise InputError(
            f"{path} has a line with too few columns. It may be cut short: copy it again."
        ) from None
