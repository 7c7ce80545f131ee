"""Join the variants of two references, or of all those in a mixture."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from twasflow.data.guides import Guides
from twasflow.data.members import Members
from twasflow.errors import InputError
from twasflow.harmonise.alignment import variant_guides
from twasflow.harmonise.gwas_alignment import MIN_OVERLAP
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.harmonise.matching import match_variants
from twasflow.harmonise.variant_ids import chromosome_numbers, variant_sites, with_columns
from twasflow.qc import QcRow, warning

# The fates of a variant that is absent, and of one whose site holds only other alleles.
_DISTINCT = (0, 1)
# Of the alleles with a frequency of 20% in some of 1000 Genomes' populations, another has up to a
# quarter at under 5%. A reference that lacks this share of them was typed at fewer sites.
_VERY_COMMON_VARIANCE, _SPARSER = 0.32, 0.4


@dataclass(frozen=True)
class Correspondence:
    """One entry for each variant of a reference, about another."""

    # Its row there or -1, and 1 if both count the same allele, else -1.
    row: np.ndarray
    sign: np.ndarray
    # Whether the other surely lacks it. A variant that cannot be oriented is neither.
    absent: np.ndarray
    # From its build to the other's.
    guides: Guides


def correspond(variants: pa.Table, others: pa.Table, name: str, other_name: str) -> Correspondence:
    """Both are tables of variants. Frequencies differ by ancestry, so they settle no strand."""
    known, label = KnownVariants(others.select(KNOWN_COLUMNS)), f"The reference {name}"
    query = pa.table(
        {"variant": variants["id"], "chrom": chromosome_numbers(variants["chrom"])}
        | {column: variants[column] for column in ("pos", "effect_allele", "other_allele")}
        | {"frequency": pa.nulls(len(variants), pa.float64())}
    )
    try:
        matches = match_variants(query, known, label)
        shared = np.flatnonzero(matches.row >= 0)
    except InputError:
        shared = np.empty(0, int)
    if len(shared) <= MIN_OVERLAP * min(len(variants), len(others)):
        raise InputError(
            f"{label} has hardly any variant in common with {other_name}. They must share rsIDs, "
            "or positions on one build, and have the same alleles there."
        )
    first = shared[np.unique(matches.row[shared], return_index=True)[1]]
    row = np.full(len(variants), -1, np.int32)
    row[first] = matches.row[first]
    guides = variant_guides(query, matches, known)
    return Correspondence(row, matches.sign, np.isin(matches.fate, _DISTINCT), guides)


def unite(references: Mapping[str, pa.Table]) -> tuple[pa.Table, Members, list[QcRow]]:
    """Every variant, on the first reference's build, as the first that has it describes it."""
    names, tables = list(references), list(references.values())
    union, placed = tables[0], [(np.arange(len(tables[0])), np.ones(len(tables[0]), np.int8))]
    for name, table in zip(names[1:], tables[1:], strict=True):
        found = correspond(table, union, name, names[0])
        positions = table["pos"].to_numpy() + found.guides.shifts(variant_sites(table))
        new = found.absent & (positions > 0)
        added = with_columns(table, pos=np.nan_to_num(positions).astype(np.int32)).filter(new)
        placed.append((np.where(new, len(union) + np.cumsum(new) - 1, found.row), found.sign))
        union = pa.concat_tables([union, added])
        order = np.argsort(variant_sites(union), kind="stable")
        union, places = union.take(order), np.append(np.argsort(order), -1)
        placed = [(places[rows], signs) for rows, signs in placed]
    members = _members(names, tables, placed, len(union))
    usable, warnings = _typed_in_all(members, chromosome_numbers(union["chrom"]))
    members = members.on(usable)
    counts = sum(
        np.nan_to_num(members.gather(number, table["minor_count"].to_numpy()))
        for number, table in enumerate(tables)
    )
    sd = np.sqrt(np.take_along_axis(members.variances, (members.rows >= 0).argmax(0)[None], 0))
    union = with_columns(
        union.filter(usable), frequency=members.frequencies.mean(0), sd=sd[0], minor_count=counts
    )
    reason = "variants of the other references that it lacks, which are taken not to vary in it"
    qc = [
        QcRow(name, "mixture", int(has.sum()), int((~has).sum()), reason, "variants")
        for name, has in zip(names, members.rows >= 0, strict=True)
    ]
    return union, members, qc + warnings


def _typed_in_all(members: Members, chromosomes: np.ndarray) -> tuple[np.ndarray, list[QcRow]]:
    """What a reference of fewer sites lacks may well vary in its people, and so has no known LD."""
    has = members.rows >= 0
    usable, warnings = has.max(axis=0), []
    common = np.where(has, members.variances, np.inf).min(axis=0) > _VERY_COMMON_VARIANCE
    for name, own in zip(members.names, has, strict=True):
        covered = np.isin(chromosomes, np.unique(chromosomes[own])) & has.max(axis=0)
        if (share := (~own[common & covered]).sum() / max((common & covered).sum(), 1)) > _SPARSER:
            usable &= own | ~covered
            text = (
                f"it lacks {share:.0%} of the variants that are common in the trait's other "
                "references, so only the variants that it has are used. References from one set "
                "of calls would keep more."
            )
            warnings.append(warning(name, text, int(own.sum()), "variants"))
    return usable, warnings


def _members(
    names: list[str],
    tables: list[pa.Table],
    placed: list[tuple[np.ndarray, np.ndarray]],
    count: int,
) -> Members:
    """`placed` has each table's rows among the `count` of the union, and its signs."""
    shape = len(tables), count
    rows, signs = np.full(shape, -1, np.int32), np.ones(shape, np.int8)
    frequencies, variances = np.full(shape, np.nan, np.float32), np.zeros(shape, np.float32)
    for number, (table, (places, sign)) in enumerate(zip(tables, placed, strict=True)):
        sd, theirs = table["sd"].to_numpy(), table["frequency"].to_numpy()
        if np.isnan(sd).all():
            raise InputError(
                f"The reference {names[number]} has no allele frequencies, which a mixture needs. "
                "Use genotypes, or name a trait of that population alone under its `frequencies:`."
            )
        own = np.flatnonzero((places >= 0) & (sd > 0))
        at = number, places[own]
        rows[at], signs[at], variances[at] = own, sign[own], sd[own] ** 2
        frequencies[at] = np.where(sign[own] > 0, theirs[own], 1 - theirs[own])
    fixed = np.rint(np.nansum(frequencies, axis=0) / np.maximum((rows >= 0).sum(axis=0), 1))
    return Members(
        names, rows, signs, np.where(rows >= 0, frequencies, fixed).astype("f4"), variances
    )
