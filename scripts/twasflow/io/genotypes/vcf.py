"""VCF and BCF. They have no quick access by variant, so they are converted once to a .pgen."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pgenlib
import pyarrow as pa
import pysam

from twasflow.data.chromosomes import normalise_chromosome
from twasflow.errors import InputError
from twasflow.io.genotypes.bcf import allele_pairs, copies_in
from twasflow.io.genotypes.files import Fileset
from twasflow.io.genotypes.records import Roster, Site, refuse_too_many_variants
from twasflow.io.genotypes.vcf_calls import Line, Men, copies, find_men, parse_line
from twasflow.io.text import open_bytes

# Chromosome X outside the regions that it shares with Y, on either build.
_HAPLOID_X = range(2_781_480, 154_931_044)
# A million people, with 200 characters each.
_LONGEST_LINE = 200_000_000
# Men are told from the first lines of X, and from a sample of the rest.
_FIRST_LINES, _STRIDE = 500, 20


@contextmanager
def _as_input_error(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, NotImplementedError) as error:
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
            # Either bound counts as no position.
            yield Site(record, chrom, min(max(int(pos), 0), 2**31), name, ref, alt, info)


class VcfCalls:
    """Reads forward only: each record asked for is at or after the one before."""

    def __init__(self, files: Fileset, people: np.ndarray) -> None:
        """`people` are ascending columns of the file."""
        self._files, self._people = files, people
        self._records = enumerate(_pairs_or_records(files))
        self._record = -1
        self._line: bytes | np.ndarray = b""

    def copies(self, record: int, allele: int) -> np.ndarray:
        while self._record != record:
            self._record, self._line = next(self._records)
        if isinstance(self._line, np.ndarray):
            values = copies_in(self._line, allele)
        else:
            line = _parse(self._line, allele, self._n_people, self._files.genotypes)
            on_x = line.dosages is not None and _position_on_x(self._line)
            values = copies(line, self._men if on_x else None)
        return values[self._people] if len(self._people) < len(values) else values

    @cached_property
    def _n_people(self) -> int:
        return len(read_roster(self._files).ids)

    @cached_property
    def _men(self) -> Men:
        """One line may not show who is haploid: PLINK 2 gives an uncertain man the GT "."."""
        return find_men(self._lines_of_x(_HAPLOID_X), self._n_people)

    def _lines_of_x(self, region: range) -> Iterator[tuple[int, Line]]:
        seen = 0
        for text in _records(self._files):
            if (position := _position_on_x(text)) in region:
                if seen < _FIRST_LINES or seen % _STRIDE == 0:
                    yield position, _parse(text, 1, self._n_people, self._files.genotypes)
                seen += 1
        if not seen and region is _HAPLOID_X:
            yield from self._lines_of_x(range(1, 2**31))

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
    unwritten = len(records)
    try:
        for record, allele in zip(map(int, records), map(int, alleles), strict=True):
            values = calls.copies(record, allele)
            if values.dtype == np.int8:
                writer.append_biallelic(values)
            else:
                writer.append_dosages(values)
            unwritten -= 1
    except InputError:
        # pgenlib frees its buffers only when it closes a file that has all its variants.
        filler = np.zeros(len(people), np.int8)
        for _ in range(unwritten):
            writer.append_biallelic(filler)
        writer.close()
        raise
    writer.close()


def _position_on_x(line: bytes) -> int:
    """0 on other chromosomes."""
    chrom, position, *_ = [*line[:200].decode(errors="replace").split("\t", 2), ""]
    return int(position) if normalise_chromosome(chrom) == "X" and position.isdecimal() else 0


def _parse(line: bytes, allele: int, n_people: int, path: str) -> Line:
    cells = line.split(b"\t", 9)
    try:
        if len(cells) < 10:
            raise ValueError("it has no genotypes")
        n_alleles = cells[4].count(b",") + 2
        return parse_line(cells[8].split(b":"), cells[9], allele, n_alleles, n_people)
    except ValueError as error:
        cause = "a value is not a number" if isinstance(error, pa.ArrowInvalid) else error
        place = b":".join(cells[:2]).decode(errors="replace")
        raise InputError(
            f"{path}: the variant at {place} cannot be read: {cause}. Copy or export it again."
        ) from None


def _pairs_or_records(files: Fileset) -> Iterator[bytes | np.ndarray]:
    """A BCF's calls in binary for as long as they allow it, and then the records as text."""
    done = 0
    if files.format == "bcf":
        with _as_input_error(files.genotypes):
            for pairs in allele_pairs(files.genotypes, _LONGEST_LINE):
                yield pairs
                done += 1
    yield from _records(files, done)


def _records(files: Fileset, skipped: int = 0) -> Iterator[bytes]:
    with _as_input_error(files.genotypes):
        lines = _lines(files, skipped=skipped)
        next(lines)
        yield from lines


def _lines(files: Fileset, with_calls: bool = True, skipped: int = 0) -> Iterator[bytes]:
    """The #CHROM line and then the records, as VCF text. A BCF's first may be `skipped`."""
    if files.format == "bcf":
        pysam.set_verbosity(0)  # A missing index is no fault here.
        with pysam.VariantFile(files.genotypes) as bcf:
            if not with_calls:
                bcf.subset_samples([])
            yield str(bcf.header).splitlines()[-1].encode()
            yield from (str(record).encode().rstrip() for record in islice(bcf, skipped, None))
        return
    with open_bytes(files.genotypes, _LONGEST_LINE) as stream:
        for line in stream:
            text = line.rstrip().removeprefix(b"\xef\xbb\xbf")
            if text and not text.startswith(b"##"):
                yield text
