"""A file's people and variants in one form, whatever its format. No genotype is read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.chromosomes import normalise_chromosome
from twasflow.errors import InputError
from twasflow.io.genotypes import plink
from twasflow.io.genotypes.files import Fileset
from twasflow.io.genotypes.records import (
    MAX_PEOPLE,
    QUALITY_KEYS,
    Roster,
    Site,
    refuse_past,
)

_SITES_PER_BATCH = 1000
# Keeps a look at the start of a biobank's VCF quick.
_CELLS_PER_BATCH = 10_000_000
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Listing:
    # One row for each alternate allele on the chosen chromosomes, in the file's order: record,
    # allele, multiallelic, chrom, pos, id, effect_allele, other_allele, info (NaN if not given).
    variants: pa.Table
    n_records: int
    # Where any site is multi-allelic, the number of alleles before each record, and in all.
    allele_offsets: np.ndarray | None
    n_unplaced: int
    n_on_other_chromosomes: int
    # Whether the file was read to its end.
    complete: bool


def read_roster(files: Fileset) -> Roster:
    # The libraries behind these two take long to load, and most studies need neither.
    if files.format == "plink":
        roster = plink.read_roster(files)
    elif files.format == "bgen":
        from twasflow.io.genotypes import bgen

        roster = bgen.read_roster(files)
    else:
        from twasflow.io.genotypes import vcf

        roster = vcf.read_roster(files)
    where = files.people or files.genotypes
    if not roster.ids:
        raise InputError(f"{where} lists no people. Give a file with individual genotypes.")
    refuse_past(len(roster.ids), MAX_PEOPLE, "people", where, "Export a subset of them.")
    return roster


def _read_sites(files: Fileset, n_people: int) -> Iterator[pa.Table]:
    """Batches with the fields of `Site`."""
    if files.format == "plink":
        yield from plink.read_sites(files, n_people)
        return
    from twasflow.io.genotypes import bgen, vcf

    sites = (bgen if files.format == "bgen" else vcf).read_sites(files)
    size = 1 + min(_SITES_PER_BATCH, _CELLS_PER_BATCH // n_people)
    while batch := list(islice(sites, size)):
        yield pa.table(dict(zip(Site._fields, zip(*batch, strict=True), strict=True)))


def list_variants(
    files: Fileset, n_people: int, chromosomes: Sequence[str], limit: float = math.inf
) -> Listing:
    """With a `limit`, stop at the first batch that lies wholly past that many records."""
    tables, allele_counts = [], [np.zeros(1, np.int32)]
    names: dict[str, None] = {}
    n_records = n_unplaced = n_elsewhere = 0
    complete = True
    for sites in _read_sites(files, n_people):
        if n_records > limit:
            complete = False
            break
        n_records += len(sites)
        names |= dict.fromkeys(sites["chrom"].unique().to_pylist())
        allele_counts.append(pc.count_substring(sites["alt"], ",").to_numpy() + 2)
        variants = _split_alleles(sites)
        placed = variants.filter(pc.is_valid(variants["chrom"]))
        chosen = placed.filter(pc.is_in(placed["chrom"], pa.array(chromosomes, pa.string())))
        n_unplaced += len(variants) - len(placed)
        n_elsewhere += len(placed) - len(chosen)
        tables.append(chosen)
    if complete and not any(tables):
        # Other names are not shown: in a misplaced file they could be people's ids.
        shown = [name for name in names if normalise_chromosome(name)]
        has = ", ".join(map(repr, shown[:25])) or "no variant on chromosomes named 1 to 22 or X"
        raise InputError(
            f"{files.genotypes} has no variant with a position on chromosome "
            f"{', '.join(chromosomes)}: it has {has}. Correct `genotypes` or `chromosomes` in "
            "the config."
        )
    counts = np.concatenate(allele_counts)
    offsets = counts.cumsum().astype(np.uintp) if counts.max() > 2 else None
    return Listing(pa.concat_tables(tables), n_records, offsets, n_unplaced, n_elsewhere, complete)


def _split_alleles(sites: pa.Table) -> pa.Table:
    """One row for each alternate allele. `chrom` is null on other contigs and with no position."""
    alts = pc.split_pattern(sites["alt"].combine_chunks(), ",")
    offsets = alts.offsets.to_numpy()
    site = np.repeat(np.arange(len(sites)), np.diff(offsets))
    allele = np.arange(len(site)) - offsets[site] + 1
    names = sites["chrom"].combine_chunks().dictionary_encode()
    # BGEN files pad X to two characters too.
    spellings = ["X" if name == "0X" else name for name in names.dictionary.to_pylist()]
    known = pa.array(map(normalise_chromosome, spellings), pa.string())
    pos = sites["pos"].to_numpy()[site]
    placed = (pos > 0) & (pos < 2**31)
    ids = sites["id"].take(site)
    return pa.table(
        {
            "record": sites["record"].take(site),
            "allele": allele.astype(np.uint16),
            "multiallelic": (np.diff(offsets) > 1)[site],
            "chrom": known.take(pa.array(names.indices.to_numpy()[site], mask=~placed)),
            "pos": pos.astype(np.int32),
            "id": pc.if_else(pc.equal(ids, ""), ".", ids),
            "effect_allele": pc.ascii_upper(alts.values),
            "other_allele": pc.ascii_upper(sites["ref"].take(site)),
            "info": _quality(sites["info"].combine_chunks(), site, allele),
        }
    )


def _quality(info: pa.Array, site: np.ndarray, allele: np.ndarray) -> np.ndarray:
    """The imputation quality in INFO, which is one number or one for each alternate allele."""
    if not pc.any(pc.match_substring(info, "=")).as_py():
        return np.full(len(site), np.nan)
    found = pc.extract_regex(info, f"(?:^|;)(?:{'|'.join(QUALITY_KEYS)})=(?P<value>[^;]*)")
    lists = pc.split_pattern(pc.struct_field(found, "value").fill_null(""), ",")
    text = pc.if_else(pc.match_substring_regex(lists.values, _NUMBER), lists.values, "nan")
    offsets = lists.offsets.to_numpy()
    places = np.minimum(offsets[site] + allele, offsets[site + 1]) - 1
    return text.cast(pa.float64()).to_numpy()[places]
