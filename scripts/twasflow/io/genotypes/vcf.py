"""VCF and BCF. They have no quick access by variant, so they are converted once to a .pgen."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pgenlib
import pyarrow as pa
import pysam

from twasflow.errors import InputError
from twasflow.io.genotypes.files import Fileset
from twasflow.io.genotypes.records import Roster, Site, refuse_too_many_variants
from twasflow.io.genotypes.vcf_calls import parse_calls
from twasflow.io.text import BGZIP_END


@contextmanager
def _as_input_error(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, zlib.error) as error:
        # The error's own text could quote a person's genotype.
        raise InputError(
            f"{path} is cut short, damaged or not a VCF or BCF file ({type(error).__name__}). "
            "Copy or export it again."
        ) from None


def read_roster(files: Fileset) -> Roster:
    with _as_input_error(files.genotypes):
        header = next(_lines(files), b"")
    if not header.startswith(b"#CHROM\t"):
        raise InputError(
            f"{files.genotypes} has no tab-separated #CHROM line before its variants. "
            "Export it again as VCF."
        )
    return Roster(header.decode(errors="replace").split("\t")[9:])


def read_sites(files: Fileset) -> Iterator[Site]:
    with _as_input_error(files.genotypes):
        lines = _lines(files, with_calls=False)
        next(lines)
        for record, line in enumerate(lines):
            refuse_too_many_variants(record + 1, files.genotypes)
            cells = [cell.decode() for cell in line.split(b"\t", 8)[:8]]
            chrom, pos, name, ref, alt, _, _, info = cells
            yield Site(record, chrom, int(pos), name, ref, alt, info)


class VcfCalls:
    """Reads forward only: each record asked for is at or after the one before."""

    def __init__(self, files: Fileset, people: np.ndarray) -> None:
        self._path, self._people = files.genotypes, people
        self._n_people = len(read_roster(files).ids)
        self._records = enumerate(_records(files))
        self._record, self._line = -1, b""

    def copies(self, record: int, allele: int) -> np.ndarray:
        while self._record != record:
            self._record, self._line = next(self._records)
        return _copies(self._line, allele, self._n_people, self._path)[self._people]

    def read_into(self, records: np.ndarray, alleles: np.ndarray, out: np.ndarray) -> None:
        for record, allele, row in zip(records.tolist(), alleles.tolist(), out, strict=True):
            row[:] = self.copies(record, allele)
        if out.dtype != np.int8:
            out[out < 0] = np.nan


def convert(
    files: Fileset, records: np.ndarray, alleles: np.ndarray, people: np.ndarray, pgen: Path
) -> None:
    """Write one biallelic variant for each record (ascending) and allele, for those people."""
    calls = VcfCalls(files, people)
    writer = pgenlib.PgenWriter(bytes(pgen), len(people), len(records), dosage_present=True)
    for record, allele in zip(map(int, records), map(int, alleles), strict=True):
        copies = calls.copies(record, allele)
        if copies.dtype == np.int8:
            writer.append_biallelic(copies)
        else:
            writer.append_dosages(copies)
    writer.close()


def _copies(line: bytes, allele: int, n_people: int, path: str) -> np.ndarray:
    cells = line.split(b"\t", 9)
    try:
        if len(cells) < 10:
            raise ValueError("it has no genotypes")
        return parse_calls(cells[8].split(b":"), cells[9], allele, n_people)
    except ValueError as error:
        cause = "a value is not a number" if isinstance(error, pa.ArrowInvalid) else error
        place = b":".join(cells[:2]).decode()
        raise InputError(
            f"{path}: the variant at {place} cannot be read: {cause}. Copy or export it again."
        ) from None


def _records(files: Fileset) -> Iterator[bytes]:
    with _as_input_error(files.genotypes):
        lines = _lines(files)
        next(lines)
        yield from lines


def _lines(files: Fileset, with_calls: bool = True) -> Iterator[bytes]:
    """The #CHROM line and then the records, as VCF text."""
    if files.format == "bcf":
        pysam.set_verbosity(0)  # A missing index is no fault here.
        with pysam.VariantFile(files.genotypes, drop_samples=not with_calls) as bcf:
            yield str(bcf.header).splitlines()[-1].encode()
            yield from (str(record).encode().rstrip() for record in bcf)
        return
    with open(files.genotypes, "rb") as raw:
        start = raw.read(14)
        # A bgzip file cut between two blocks is a valid gzip file.
        if start[:2] == b"\x1f\x8b" and start[12:] == b"BC":
            raw.seek(-len(BGZIP_END), 2)
            if raw.read() != BGZIP_END:
                raise EOFError
        raw.seek(0)
        for line in gzip.GzipFile(fileobj=raw) if start[:2] == b"\x1f\x8b" else raw:
            text = line.rstrip().removeprefix(b"\xef\xbb\xbf")
            if text and not text.startswith(b"##"):
                yield text
