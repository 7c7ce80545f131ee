"""What the genotype formats have in common: records, the reader's protocol and the limits."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from twasflow.errors import InputError

MISSING_CALL = -9
MAX_PEOPLE = 2_000_000
MAX_VARIANTS_IN_FILES = 200_000_000
MAX_VARIANTS_KEPT = 50_000_000
# The INFO keys that hold imputation quality: Minimac's, Beagle's and IMPUTE's.
QUALITY_KEYS = ("R2", "DR2", "INFO")


@dataclass(frozen=True)
class Roster:
    """A file's people, in its order. Family ids are None where the format has none."""

    ids: list[str]
    families: list[str] | None = None


class Site(NamedTuple):
    """One record of a genotype file, as written. `alt` joins several alleles with commas."""

    # The record's number in the file, or for BGEN its byte offset.
    record: int
    chrom: str
    pos: int
    id: str
    ref: str
    alt: str
    info: str


@dataclass(frozen=True)
class CallFile:
    """All that is needed to open a .bed, .pgen or .bgen."""

    path: str
    n_people: int
    # For a .pgen with multi-allelic sites, a .npy of each record's first allele's number.
    allele_offsets: str | None = None


class CallReader(Protocol):
    def read_into(self, records: np.ndarray, alleles: np.ndarray, out: np.ndarray) -> None:
        """Fill the int8 or float32 rows of `out` with the copies of each record's allele."""


def refuse_past(count: int, limit: int, what: str, where: str, fix: str) -> None:
    if count > limit:
        raise InputError(f"{where}: {count:,} {what} is past the limit of {limit:,}. {fix}")


def refuse_too_many_variants(count: int, where: str) -> None:
    fix = "Remove rare variants first, for example with plink2 --maf 0.001."
    refuse_past(count, MAX_VARIANTS_IN_FILES, "variants", where, fix)
