"""A GWAS file as one z-score for each variant of the genotypes."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.errors import InputError
from twasflow.harmonise.gwas_alignment import (
    FAR_FREQUENCY,
    Frequencies,
    check_frequencies,
    overlaps_enough,
    settle_repeats,
)
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.harmonise.matching import Matcher, Matches
from twasflow.io.chain import read_chain
from twasflow.io.sumstats.read import Sumstats, low_sample_size, refuse_if_only_significant
from twasflow.qc import QcRow
from twasflow.settings import SumstatsSource


@dataclass(frozen=True)
class MatchedSumstats:
    # For the genotypes' effect alleles, and NaN where the GWAS has nothing usable.
    z: np.ndarray
    qc: list[QcRow]
    notes: list[str]


@dataclass(frozen=True)
class _Rows:
    """The matched rows of the file, with z and frequency for its own effect allele."""

    matches: Matches
    z: np.ndarray
    frequency: np.ndarray
    n: np.ndarray
    qc: list[QcRow]


def match_sumstats(
    source: SumstatsSource,
    read: Callable[[], Iterable[Sumstats]],
    known: KnownVariants,
    frequencies: Frequencies,
    build: str,
) -> MatchedSumstats:
    """`read` gives the batches of the source's file, and may be called twice."""
    for trust_frequencies in (True, False):
        rows = _match(source, read(), known, build, trust_frequencies)
        row, sign = rows.matches.row, rows.matches.sign
        repeats = settle_repeats(row, rows.z * sign, known.count)
        kept = repeats.kept
        refuse_if_only_significant(rows.z[kept], source.path)
        low = _low_sample_size(rows.n[kept], row[kept], known)
        kept = kept[~low]
        ours = frequencies.of(row[kept], sign[kept])
        frequency = check_frequencies(rows.frequency[kept], ours, source.path)
        if not frequency.misleading:
            break
    kept = kept[~frequency.far]
    z = np.full(known.count, np.nan)
    z[row[kept]] = rows.z[kept] * sign[kept]

    label, left = os.path.basename(source.path), len(row)
    qc = rows.qc + [replace(entry, input=label) for entry in rows.matches.qc]
    for step, dropped, reason in (
        ("repeated rows", repeats.n_identical, "a further copy of a variant's row"),
        ("conflicting rows", repeats.n_conflicting, "different statistics for one variant"),
        ("sample size", low.sum(), "tested in far fewer people than the chromosome's others"),
        ("frequency", frequency.far.sum(), f"over {FAR_FREQUENCY} from the genotypes' frequency"),
    ):
        left -= int(dropped)
        qc.append(QcRow(label, step, left, int(dropped), reason))
    return MatchedSumstats(
        z, qc + _coverage(z, known, label), [*rows.matches.notes, frequency.note]
    )


def _match(
    source: SumstatsSource,
    batches: Iterable[Sumstats],
    known: KnownVariants,
    build: str,
    trust_frequencies: bool,
) -> _Rows:
    lift = read_chain(source.liftover) if source.liftover else None
    matcher = Matcher(known, source.path, lift, build)
    types = {"z": np.float64, "frequency": np.float32, "n": np.float32}
    columns: dict[str, list[np.ndarray]] = {name: [] for name in types}
    by_chromosome = np.zeros_like(known.per_chromosome)
    for batch in batches:
        table = batch.table
        for name, kind in types.items():
            columns[name].append(table[name].to_numpy().astype(kind))
        chrom = table["chrom"].fill_null(0).to_numpy()
        by_chromosome += np.bincount(chrom, minlength=len(by_chromosome))
        if not trust_frequencies:
            place = table.schema.get_field_index("frequency")
            table = table.set_column(place, "frequency", pa.nulls(len(table), pa.float64()))
        matcher.add(table)
    matches = matcher.finish()
    found = matches.row >= 0
    n_found = int(np.count_nonzero(found))
    if not overlaps_enough(n_found, by_chromosome, known.per_chromosome):
        raise InputError(
            f"{source.path}: hardly any overlap with the genotypes. Only {n_found:,} of its "
            f"{len(found):,} variants match one of their {known.count:,}. {matches.examples} "
            "Check that both cover the same chromosomes, and share rsIDs or a genome build "
            "(or give a `liftover:` chain file)."
        )
    z, frequency, n = (np.concatenate(columns.pop(name))[found] for name in types)
    matches = replace(matches, row=matches.row[found], sign=matches.sign[found])
    return _Rows(matches, z, frequency, n, batch.qc)


def _edges(known: KnownVariants) -> Sequence[int]:
    """The first row of each chromosome, and the end."""
    return known.per_chromosome.cumsum().tolist()


def _low_sample_size(n: np.ndarray, rows: np.ndarray, known: KnownVariants) -> np.ndarray:
    """Judged within chromosomes, since X is often tested in fewer people throughout."""
    pieces = np.split(n, np.searchsorted(rows, _edges(known)))
    return np.concatenate([low_sample_size(piece) for piece in pieces])


def _coverage(z: np.ndarray, known: KnownVariants, label: str) -> list[QcRow]:
    """Rows that count the genotypes' variants, not the file's."""
    have = ~np.isnan(z)
    qc = []
    for chrom, piece in zip(CHROMOSOMES, np.split(have, _edges(known))[1:-1], strict=True):
        if len(piece) and not piece.any():
            reason = f"chromosome {chrom} has genotypes but no GWAS variant, so nothing is tested"
            qc.append(QcRow(label, f"chromosome {chrom}", 0, len(piece), reason))
    reason = "variants of the genotypes that the GWAS lacks"
    return [*qc, QcRow(label, "coverage", int(have.sum()), int((~have).sum()), reason)]
