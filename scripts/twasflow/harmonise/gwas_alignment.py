"""Judge a study's matched rows against the genotypes: repeats, frequencies and overlap."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.associations import AlleleDoubt
from twasflow.errors import InputError
from twasflow.qc import ENOUGH_TO_JUDGE, QcRow, warning

# A frequency is far from the genotypes' beyond both this gap and this many standard errors.
FAR_FREQUENCY = 0.2
_FAR_STANDARD_ERRORS = 5
# More far-off common variants than this share mean that the whole file does not fit.
MAX_FAR_SHARE = 0.1
_COMMON = 0.05
# Minor allele frequencies are often rounded, or taken from a subset of the people.
_MAX_MINOR_FREQUENCY = 0.505
# With this share of them mirrored, the matcher sees for itself that they settle no palindrome.
_PLAINLY_MINOR = 0.15
_STRAY_SHARE = 0.005


MIN_OVERLAP = 0.05
_ENOUGH_MATCHES = 100
# Of a genome-wide GWAS, a chromosome has at least this share of the rows, and this many.
_SMALLEST_CHROMOSOME_SHARE = 0.01
_FEWEST_ROWS_EXPECTED = 20_000


class FrequencyMismatch(InputError):
    """A study's allele frequencies are not those of its reference."""


@dataclass(frozen=True)
class Repeats:
    """One row for each variant whose rows agree, in the variants' order, and the others' count."""

    kept: np.ndarray
    n_identical: int
    n_conflicting: int


@dataclass(frozen=True)
class Frequencies:
    """The genotypes' frequency of each effect allele (NaN if not measured), and minor count."""

    frequency: np.ndarray
    minor_count: np.ndarray

    @property
    def n_people(self) -> float:
        """As many as have a call at a well-called variant; NaN if none was measured."""
        with np.errstate(all="ignore"):
            people = self.minor_count / (2 * np.minimum(self.frequency, 1 - self.frequency))
        known = people[np.isfinite(people)]
        return float(np.rint(np.percentile(known, 90))) if len(known) else np.nan

    def of(self, rows: np.ndarray, sign: np.ndarray) -> "Frequencies":
        """For some rows, and for the other allele where `sign` is -1."""
        frequency = self.frequency[rows]
        return Frequencies(np.where(sign > 0, frequency, 1 - frequency), self.minor_count[rows])


@dataclass(frozen=True)
class FrequencyCheck:
    far: np.ndarray
    note: str
    # Whether a column of minor allele frequencies is near enough to the effect allele's to have
    # passed for it when palindromes were settled.
    misleading: bool = False
    # Whether the frequencies are the effect allele's; None where too few could be compared.
    confirms: bool | None = None


def settle_repeats(row: np.ndarray, z: np.ndarray, n_variants: int) -> Repeats:
    """`row` is each matched row's variant, and `z` is for that variant's effect allele."""
    first = np.full(n_variants, -1, np.int32)
    first[row[::-1]] = np.arange(len(row), dtype=np.int32)[::-1]
    later = np.flatnonzero(first[row] != np.arange(len(row), dtype=np.int32))
    differs = ~np.isclose(z[later], z[first[row[later]]], rtol=1e-9, atol=1e-9)
    first[row[later[differs]]] = -1
    n_identical = int(np.count_nonzero(first[row[later]] >= 0))
    kept = first[first >= 0]
    return Repeats(kept, n_identical, len(row) - len(kept) - n_identical)


def is_minor_frequency(frequency: np.ndarray) -> bool:
    given = frequency[~np.isnan(frequency)]
    return bool(len(given) >= ENOUGH_TO_JUDGE and given.max() <= _MAX_MINOR_FREQUENCY)


def check_frequencies(theirs: np.ndarray, genotypes: Frequencies, label: str) -> FrequencyCheck:
    """Compare a study's frequencies of its effect alleles with the genotypes' of the same."""
    ours = genotypes.frequency
    given = ~np.isnan(theirs + ours)
    # Some files fill the column with one placeholder.
    if not given.any() or theirs[given].min() == theirs[given].max():
        confirms = False if np.count_nonzero(~np.isnan(ours)) >= ENOUGH_TO_JUDGE else None
        note = "no allele frequencies to compare"
        return FrequencyCheck(np.zeros(len(theirs), bool), note, confirms=confirms)
    minor = np.minimum(ours, 1 - ours)
    error = minor * np.sqrt((1 - minor) / genotypes.minor_count)
    tolerance = np.maximum(FAR_FREQUENCY, _FAR_STANDARD_ERRORS * error)
    common = given & (np.maximum(minor, np.minimum(theirs, 1 - theirs)) >= _COMMON)
    n_common = int(np.count_nonzero(common))

    def far_from(expected: np.ndarray) -> tuple[np.ndarray, float]:
        far = np.abs(theirs - expected) > tolerance
        return far, float(np.count_nonzero(far & common) / max(n_common, 1))

    far, share = far_from(ours)
    what, misleading = "allele frequencies", False
    if is_minor_frequency(theirs):
        far_as_minor, share_as_minor = far_from(minor)
        mirrored = share - share_as_minor
        # With next to none mirrored, the effect allele simply is the minor one.
        if mirrored > _STRAY_SHARE:
            far, share = far_as_minor, share_as_minor
            what, misleading = "minor allele frequencies", mirrored < _PLAINLY_MINOR
    if n_common >= ENOUGH_TO_JUDGE and share > MAX_FAR_SHARE:
        found = (
            f"{label}: its {what} are far from the reference's (by over {FAR_FREQUENCY}) at "
            f"{share:.0%} of {n_common:,} common variants."
        )
        if far_from(1 - ours)[1] < share / 2:
            raise FrequencyMismatch(
                f"{found} They fit the other allele, so the effect allele is wrong, or the "
                "frequency is the other allele's. Name the right effect_allele, other_allele and "
                "frequency under `columns:`."
            )
        raise FrequencyMismatch(
            f"{found} The reference may be of another ancestry: choose one like the study's, or "
            "narrow it with `samples`. A GWAS of several ancestries needs a list of references. "
            "If the ancestry is right, check the effect allele and the "
            "frequency, and name them under `columns:`."
        )
    note = f"{what} agree with the genotypes' at {1 - share:.1%} of {n_common:,} common variants"
    confirms = what == "allele frequencies" if n_common >= ENOUGH_TO_JUDGE else None
    return FrequencyCheck(far, note, misleading, confirms)


def judge_direction(
    label: str, doubt: AlleleDoubt | None, frequency: FrequencyCheck
) -> list[QcRow]:
    if doubt is None or frequency.confirms:
        return []
    if doubt.refusal and frequency.confirms is False:
        raise InputError(doubt.refusal)
    return [warning(label, doubt.warning)]


def overlaps_enough(
    n_matched: int, rows_by_chromosome: np.ndarray, variants_by_chromosome: np.ndarray
) -> bool:
    """Judge against the smaller side. Both counts start with the rows of unknown chromosome."""
    unplaced, rows, variants = (
        rows_by_chromosome[0],
        rows_by_chromosome[1:],
        variants_by_chromosome[1:],
    )
    share = _SMALLEST_CHROMOSOME_SHARE * np.count_nonzero(variants)
    unplaced_here = min(unplaced, max(_FEWEST_ROWS_EXPECTED, share * unplaced))
    possible = min(np.minimum(rows, variants).sum() + unplaced_here, variants.sum())
    floor = min(_ENOUGH_MATCHES, MIN_OVERLAP * variants.sum())
    return bool(n_matched >= max(MIN_OVERLAP * possible, floor, 1))
