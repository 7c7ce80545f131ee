"""BGEN, with its optional .bgi index and .sample file."""

import io
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from bgen import BgenReader, BgenVar

from twasflow.errors import InputError
from twasflow.io.genotypes.files import Fileset, read_bgen_header
from twasflow.io.genotypes.records import (
    MISSING_CALL,
    CallFile,
    Roster,
    Site,
    refuse_too_many_variants,
)
from twasflow.io.text import open_bytes


@contextmanager
def _as_input_error(path: str) -> Iterator[None]:
    try:
        yield
    # A damaged length makes the library ask for gigabytes.
    except (
        ValueError,
        IndexError,
        RuntimeError,
        StopIteration,
        MemoryError,
        sqlite3.Error,
    ) as error:
        raise InputError(
            f"{path} or its index is damaged or cut short ({error}). Copy it again."
        ) from None


def read_roster(files: Fileset) -> Roster:
    header = read_bgen_header(files.genotypes)
    inside: list[str] = []
    if header.has_ids:
        with _as_input_error(files.genotypes), BgenReader(files.genotypes) as reader:
            inside = reader.samples
    if files.people is None:
        return Roster(inside)
    with open_bytes(files.people) as stream:
        lines = io.TextIOWrapper(stream, "utf-8-sig", "replace")
        rows = [cells[:2] for line in lines if (cells := line.split())]
    if len(rows) != header.n_people + 2:
        raise InputError(
            f"{files.people} must have two header lines and the {header.n_people:,} people of "
            f"{files.genotypes}, but has {len(rows):,} lines. Use the sample file made for it."
        )
    first = [row[0] for row in rows[2:]]
    has_two_ids = rows[0][-1].upper() in ("ID_2", "IID")
    roster = Roster([row[-1] for row in rows[2:]], first) if has_two_ids else Roster(first)
    if inside != roster.ids and sorted(inside) == sorted(roster.ids):
        raise InputError(
            f"{files.people} lists the people of {files.genotypes} in another order than that "
            "file does. Remove the sample file, or use the one made for it."
        )
    return roster


def read_sites(files: Fileset) -> Iterator[Site]:
    n_variants = read_bgen_header(files.genotypes).n_variants
    refuse_too_many_variants(n_variants, files.genotypes)
    with _as_input_error(files.genotypes):
        if files.variants:
            yield from _indexed_sites(files.genotypes, files.variants, n_variants)
            return
        with BgenReader(files.genotypes) as reader:
            end = 0
            for variant in reader:
                end = variant.next_variant_offset
                yield _site(variant)
        if end > Path(files.genotypes).stat().st_size:
            raise ValueError("the last variant is incomplete")


def _site(variant: BgenVar) -> Site:
    ref, *alts = variant.alleles
    name = variant.rsid if variant.rsid not in ("", ".") else variant.varid
    return Site(variant.fileoffset, variant.chrom, variant.pos, name, ref, ",".join(alts), ".")


def _indexed_sites(path: str, index: str, n_variants: int) -> Iterator[Site]:
    address = Path(index).resolve().as_uri() + "?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        extent = "SELECT count(*), max(file_start_position + size_in_bytes) FROM Variant"
        if database.execute(extent).fetchone() != (n_variants, Path(path).stat().st_size):
            raise InputError(
                f"{index} does not describe {path}. Either the BGEN is cut short (copy it "
                "again) or the index is of another file (remove it)."
            )
        calls = _VariantsByOffset(path)
        for offset, chrom, pos, name, n_alleles, ref, alt in database.execute(
            "SELECT file_start_position, chromosome, position, rsid, number_of_alleles, "
            "allele1, allele2 FROM Variant"
        ):
            # The index has only two alleles, and only one of a variant's two names.
            if n_alleles == 2 and name not in ("", "."):
                yield Site(offset, chrom, pos, name, ref, alt, ".")
            else:
                yield _site(calls.at(offset))


class _VariantsByOffset:
    """Random access that needs no index, and no walk through the file in every job."""

    def __init__(self, path: str) -> None:
        self._reader = BgenReader(path)
        # The public reader[i] first lists the whole file, in every job. Only pickling gives out the
        # stream that BgenVar's constructor takes, so pyproject.toml bounds the library's version.
        with warnings.catch_warnings(action="ignore"):
            self._stream, _, *self._layout = next(self._reader).__reduce__()[1]

    def at(self, offset: int) -> BgenVar:
        return BgenVar(self._stream, offset, *self._layout)


class BgenCalls:
    def __init__(self, file: CallFile, people: np.ndarray) -> None:
        """`people` are ascending columns of the file."""
        self._path = file.path
        self._people = people if len(people) < file.n_people else slice(None)
        with _as_input_error(file.path):
            self._variants = _VariantsByOffset(file.path)

    def read_into(self, records: np.ndarray, alleles: np.ndarray, out: np.ndarray) -> None:
        with _as_input_error(self._path):
            for offset, allele, row in zip(records.tolist(), alleles.tolist(), out, strict=True):
                dosage = _dosage(self._variants.at(offset), allele)[self._people]
                if out.dtype == np.int8:
                    dosage = np.nan_to_num(dosage.round(), copy=False, nan=MISSING_CALL)
                row[:] = dosage


def _dosage(variant: BgenVar, allele: int) -> np.ndarray:
    """Expected copies of an allele, with a haploid person's one copy counted twice."""
    ploidy, n_alleles = variant.ploidy, len(variant.alleles)
    if n_alleles == 2 and ploidy.min() == ploidy.max() == 2 and not variant.is_phased:
        return variant.alt_dosage
    probabilities = variant.probabilities
    dosage = np.full(len(ploidy), np.nan, np.float32)
    haploid, diploid = ploidy == 1, ploidy == 2
    dosage[haploid] = 2 * probabilities[haploid, allele]
    if diploid.any() and variant.is_phased:
        dosage[diploid] = (
            probabilities[diploid, allele] + probabilities[diploid, n_alleles + allele]
        )
    elif diploid.any():
        # Genotypes come in the order 00, 01, 11, 02, 12, 22, ...
        copies = [(a == allele) + (b == allele) for b in range(n_alleles) for a in range(b + 1)]
        dosage[diploid] = probabilities[diploid, : len(copies)] @ np.array(copies, np.float32)
    return dosage
