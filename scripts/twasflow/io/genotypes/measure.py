"""List one genotype file's people and variants, and measure each variant among those kept."""

import logging
import os

import numpy as np
import pyarrow as pa

from twasflow.io.genotypes.files import Fileset, find_fileset
from twasflow.io.genotypes.listing import list_variants, read_roster
from twasflow.io.genotypes.moments import with_moments
from twasflow.io.genotypes.people import select_people
from twasflow.io.genotypes.reader import open_calls
from twasflow.io.genotypes.records import CallFile
from twasflow.io.genotypes.scan import Scan, named_after, write_scan
from twasflow.io.store import atomic, write_array
from twasflow.qc import QcRow
from twasflow.settings import GenotypeSource


def scan_part(source: GenotypeSource, part: str, chromosomes: list[str], output: str) -> None:
    files = find_fileset(os.path.abspath(source.parts[part]))
    logging.info("Genotypes: %s. People: %s.", files.genotypes, files.people or "the same file")
    roster = read_roster(files)
    people = select_people(roster, source, files.people or files.genotypes)
    listing = list_variants(files, len(roster.ids), chromosomes if part == "all" else [part])
    variants, columns = listing.variants, people.columns
    file = CallFile(files.genotypes, len(roster.ids))
    if files.format in ("vcf", "bcf"):
        file = CallFile(os.path.relpath(named_after(output, ".pgen")), len(columns))
        variants = _convert(files, variants, columns, file.path)
        columns = np.arange(len(columns))
    elif files.format == "plink" and listing.allele_offsets is not None:
        offsets = os.path.relpath(named_after(output, ".alleles.npy"))
        write_array(offsets, listing.allele_offsets)
        file = CallFile(file.path, file.n_people, offsets)

    n_placed = len(variants) + listing.n_on_other_chromosomes
    unplaced = "variants on other contigs, or with no position"
    elsewhere = "variants on chromosomes that were not chosen"
    qc = [
        QcRow(source.name, "contigs", n_placed, listing.n_unplaced, unplaced, "variants"),
        QcRow(
            source.name,
            "chromosomes",
            len(variants),
            n_placed - len(variants),
            elsewhere,
            "variants",
        ),
    ]
    scan = Scan(part, file, people.ids, columns, listing.n_records, people.qc, qc)
    write_scan(output, scan, with_moments(variants, open_calls(file, columns), len(columns)))
    logging.info("Measured %d variants in %d people.", len(variants), len(columns))


def _convert(files: Fileset, variants: pa.Table, people: np.ndarray, pgen: str) -> pa.Table:
    """Write the .pgen, and return the variants with their places in it."""
    from twasflow.io.genotypes import vcf  # Only this format needs htslib loaded.

    records, alleles = variants["record"].to_numpy(), variants["allele"].to_numpy()
    with atomic(pgen) as partial:
        vcf.convert(files, records, alleles, people, partial)
    places = {
        "record": np.arange(len(variants)),
        "allele": np.ones_like(alleles),
        "multiallelic": np.zeros(len(variants), bool),
    }
    return pa.table({name: variants[name] for name in variants.column_names} | places)
