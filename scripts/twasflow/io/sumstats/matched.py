"""A GWAS file as one z-score for each variant of the genotypes."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.data.gwas import GwasSummary
from twasflow.data.sampling import Sampling
from twasflow.errors import InputError
from twasflow.harmonise.gwas_alignment import (
    FAR_FREQUENCY,
    Frequencies,
    check_frequencies,
    judge_direction,
    overlaps_enough,
    settle_repeats,
)
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.harmonise.lost_hits import HitTracker, lost_hit_rows
from twasflow.harmonise.matching import Matcher, Matches
from twasflow.harmonise.variant_ids import with_columns
from twasflow.io.associations.checks import count_sizes, refuse_if_only_significant
from twasflow.io.associations.rows import FAULTS
from twasflow.io.chain import read_chain
from twasflow.io.sumstats.pooled import PooledReferences
from twasflow.io.sumstats.read import FIXES, Sumstats
from twasflow.io.sumstats.sample_sizes import LEAST_SHARE, find_sample_sizes
from twasflow.qc import QcRow, refuse_if_gutted, refuse_small_reference, warning
from twasflow.settings import SumstatsSource

_WARNED_LOSS = 0.25
_NUMBERS = ("frequency", "se", "n", "n_effective")
_REASONS = {
    "repeated rows": "a further copy of a variant's row",
    "conflicting rows": "different statistics for one variant",
    "sample size": f"tested in far fewer people than usual: {LEAST_SHARE:.0%} of them or less",
    "frequency": f"over {FAR_FREQUENCY} from the genotypes' frequency",
}
_FIXES = FIXES | {
    "conflicting rows": "The file may hold several traits or tests. Keep the rows of one.",
    "sample size": "If the column read as n is no sample size, write `columns: {n: none}`. "
    "If it is, remove the few variants that were tested in far more people than the rest.",
}
_ALLELES_FIX = "Name the effect_allele, other_allele and frequency under the trait's `columns:`."


@dataclass(frozen=True)
class MatchedSumstats:
    # For the genotypes' effect alleles, and NaN where the GWAS has nothing usable.
    z: np.ndarray
    # The GWAS's frequency of the same alleles, or the minor allele's if its column is that.
    frequency: np.ndarray
    # As the file has them; NaN where it does not.
    se: np.ndarray
    sampling: Sampling
    summary: GwasSummary
    qc: list[QcRow]
    notes: list[str]


class _Rows:
    """The file's rows that match a variant, and the filter that each has fallen to."""

    def __init__(
        self,
        source: SumstatsSource,
        batches: Iterable[Sumstats],
        known: KnownVariants,
        build: str,
        trust_frequencies: bool,
    ) -> None:
        lift = read_chain(source.liftover) if source.liftover else None
        matcher, self.hits = Matcher(known, source.path, lift, build), HitTracker()
        parts, faults = [], []
        by_chromosome = np.zeros_like(known.per_chromosome)
        for batch in batches:
            # Rejected rows are matched too: their loss counts only if the genotypes have them.
            table = pa.concat_tables([batch.table, batch.rejected])
            faults += [np.zeros(len(batch.table), np.int8), batch.faults]
            parts.append({name: _compact(table[name]) for name in _NUMBERS})
            parts[-1]["z"] = table["z"].to_numpy().copy()
            chrom = table["chrom"].fill_null(0).to_numpy()
            by_chromosome += np.bincount(chrom, minlength=len(by_chromosome))
            if not trust_frequencies:
                table = with_columns(table, frequency=np.full(len(table), np.nan))
            matcher.add(table)
            self.hits.add(table)
        self.file, self.faults = batch, np.concatenate(faults)
        try:
            self.matches = matcher.finish(counted=self.faults == 0)
            _require_overlap(source.path, self.matches, by_chromosome, known)
        except InputError:
            if not batch.columns.unreadable:
                raise
            raise InputError(
                f"{source.path}: its variants cannot be matched: {batch.columns.unreadable}. "
                "Correct the file, or name the right columns under the trait's `columns:`."
            ) from None
        found = (self.matches.row >= 0) & (self.faults == 0)
        self.in_file = np.flatnonzero(found).astype(np.int32)
        self.row, self.sign = self.matches.row[found], self.matches.sign[found]
        masks = np.split(found, np.cumsum([len(part["z"]) for part in parts[:-1]], dtype=int))
        self.numbers = {
            name: np.concatenate([part.pop(name)[m] for part, m in zip(parts, masks, strict=True)])
            for name in ("z", *_NUMBERS)
        }


def _compact(column: pa.ChunkedArray) -> np.ndarray:
    if column.null_count == len(column):
        return np.broadcast_to(np.float32("nan"), len(column))
    return column.to_numpy().astype(np.float32)


def _require_overlap(
    path: str, matches: Matches, by_chromosome: np.ndarray, known: KnownVariants
) -> None:
    n_found = int(np.count_nonzero(matches.row >= 0))
    if not overlaps_enough(n_found, by_chromosome, known.per_chromosome):
        raise InputError(
            f"{path}: hardly any overlap with the genotypes. Only {n_found:,} of its "
            f"{len(matches.row):,} variants match one of their {known.count:,}. {matches.examples} "
            "Check that both cover the same chromosomes, and share rsIDs or a genome build "
            "(or give a `liftover:` chain file)."
        )


def match_sumstats(
    source: SumstatsSource,
    read: Callable[[], Iterable[Sumstats]],
    known: KnownVariants,
    frequencies: Frequencies,
    build: str,
    pooled: PooledReferences | None = None,
) -> MatchedSumstats:
    """`read` gives the batches of the source's file, and may be called twice.

    `pooled` has the references of a meta-analysis of several populations.
    """
    label = os.path.basename(source.path)
    refuse_small_reference(source.path, frequencies.n_people, fine_mapping=False)
    known = pooled.without_disputed_frequencies(known) if pooled else known
    for trust_frequencies in (True, False):
        rows = _Rows(source, read(), known, build, trust_frequencies)
        signed = rows.numbers["z"] * rows.sign
        repeats = settle_repeats(rows.row, signed, known.count)
        distinct = repeats.kept
        refuse_if_only_significant(count_sizes(signed[distinct]), source.path)
        at, sign = rows.row[distinct], rows.sign[distinct]
        numbers = {name: rows.numbers[name][distinct] for name in _NUMBERS}
        edges = np.searchsorted(at, known.per_chromosome.cumsum())
        sizes = find_sample_sizes(numbers, frequencies.of(at, sign), edges, label)
        low, sized = sizes.too_few, distinct[~sizes.too_few]
        at, sign, theirs = at[~low], sign[~low], numbers["frequency"][~low]
        if pooled:
            told = numbers["se"][~low], sizes.share[~low], sizes.told_by
            mixed = pooled.fit(source.path, at, sign, theirs, *told)
            frequencies = replace(frequencies, frequency=mixed.expected_frequency)
        frequency = check_frequencies(theirs, frequencies.of(at, sign), source.path)
        if not frequency.misleading:
            break
    far = frequency.far | (mixed.strangers[at] if pooled else False)
    kept = sized[~far]

    def by_variant(values: np.ndarray, absent: float = np.nan) -> np.ndarray:
        spread = np.full(known.count, absent, values.dtype)
        spread[at[~far]] = values[~far]
        return spread

    z = by_variant(signed[sized].astype(float))
    sampling = Sampling(tested=by_variant(sizes.share[~low], 0)[None])
    sampling = mixed.sampling if pooled else Sampling() if sampling.is_even(z) else sampling

    losses = (repeats.n_identical, repeats.n_conflicting, low.sum(), far.sum())
    filters, left = [replace(entry, input=label) for entry in rows.matches.qc], len(signed)
    for (step, reason), dropped in zip(_REASONS.items(), losses, strict=True):
        left -= int(dropped)
        filters.append(QcRow(label, step, left, int(dropped), reason, "variants"))
    findings = [
        *_judge_losses(source.path, rows, filters),
        *sizes.qc,
        *(mixed.qc if pooled else []),
        *judge_direction(label, rows.file.columns.doubt, frequency),
    ]

    # A hit that none of the other filters took is in conflict with another row.
    steps = np.full(len(rows.faults), list(_REASONS).index("conflicting rows"), np.int8)
    steps[rows.in_file[distinct[low]]] = list(_REASONS).index("sample size")
    steps[rows.in_file[sized[far]]] = list(_REASONS).index("frequency")
    lost = rows.hits.lost(rows.matches, _hit_reasons(rows, steps), known, z)
    # What the sizes would be for a variant that was tested in everyone.
    share = sizes.share[~low][~far] if sampling.tested.size and sizes.told_by != "se" else 1
    effective = _median(rows.numbers["n_effective"][kept] / share, np.nan)
    n = _median(rows.numbers["n"][kept] / share, source.n or effective)
    return MatchedSumstats(
        z=z,
        frequency=by_variant(np.where(sign > 0, theirs, 1 - theirs)),
        se=by_variant(numbers["se"][~low]),
        sampling=sampling,
        summary=GwasSummary(n, effective, lost),
        qc=rows.file.qc
        + filters
        + _coverage(z, known, label)
        + findings
        + lost_hit_rows(lost, label),
        notes=[*rows.matches.notes, frequency.note, *([mixed.qc[0].reason] if pooled else [])],
    )


def _median(values: np.ndarray, default: float) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else float(default)


def _hit_reasons(rows: _Rows, steps: np.ndarray) -> list[str]:
    at, matches = rows.hits.rows, rows.matches
    own, later = list(FAULTS.values()), list(_REASONS.values())
    return [
        own[fault - 1] if fault else matches.reasons[fate] if fate >= 0 else later[step]
        for fault, fate, step in zip(rows.faults[at], matches.fate[at], steps[at], strict=True)
    ]


def _judge_losses(path: str, rows: _Rows, filters: list[QcRow]) -> list[QcRow]:
    """Of the variants that the file and the genotypes share, most must be left."""
    label, left = filters[-1].input, filters[-1].kept
    counts = np.bincount(rows.faults[rows.matches.row >= 0], minlength=len(FAULTS) + 1)
    losses = [
        QcRow(label, step, left, int(count), reason)
        for (step, reason), count in zip(FAULTS.items(), counts[1:], strict=True)
    ] + [row for row in filters if row.step not in ("in_genotypes", "repeated rows")]
    losses = [replace(row, unit="variants shared with the genotypes") for row in losses]
    fixes = {row.step: _FIXES.get(row.step, _ALLELES_FIX) for row in losses}
    refuse_if_gutted(path, losses, fixes)
    lost, worst = sum(row.dropped for row in losses), max(losses, key=lambda row: row.dropped)
    if lost <= _WARNED_LOSS * (left + lost):
        return []
    text = (
        f"{lost / (left + lost):.0%} of the variants shared with the genotypes were dropped "
        f"({worst.dropped:,}: {worst.reason}). They are imputed from their neighbours."
    )
    return [warning(label, text, left, "variants")]


def _coverage(z: np.ndarray, known: KnownVariants, label: str) -> list[QcRow]:
    """Rows that count the genotypes' variants, not the file's."""
    have, unit = ~np.isnan(z), "variants of the genotypes"
    pieces = np.split(have, known.per_chromosome.cumsum())[1:-1]
    qc = []
    for chrom, piece in zip(CHROMOSOMES, pieces, strict=True):
        if len(piece) and not piece.any():
            reason = f"chromosome {chrom} has genotypes but no GWAS variant, so nothing is tested"
            qc.append(QcRow(label, f"chromosome {chrom}", 0, len(piece), reason, unit))
    reason = "the GWAS has no usable z-score for them"
    return [*qc, QcRow(label, "coverage", int(have.sum()), int((~have).sum()), reason, unit)]
