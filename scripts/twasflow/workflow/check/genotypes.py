"""As much of a reference or cohort as can be read in seconds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import numpy as np
import pyarrow as pa

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.genotypes.files import Fileset, find_fileset
from twasflow.io.genotypes.filters import filter_variants, refuse_if_unusable, sort_distinct
from twasflow.io.genotypes.listing import Listing, list_variants, read_roster
from twasflow.io.genotypes.moments import with_moments
from twasflow.io.genotypes.people import Selection, select_people, shared_people
from twasflow.io.genotypes.pgen import PgenCalls, may_hold_dosages
from twasflow.io.genotypes.reader import open_calls
from twasflow.io.genotypes.records import CallFile, CallReader
from twasflow.io.genotypes.vcf import VcfCalls
from twasflow.settings import GenotypeSource
from twasflow.workflow.check.report import CheckReport

# Work is counted in lines of a .bim, about a microsecond each, so that a check is repeatable.
LISTING_BUDGET = 2_000_000
MEASURING_BUDGET = 2_000_000
_COLUMNS = [*KNOWN_COLUMNS, "minor_count", "called"]


class Extent(Enum):
    """How much of the genotypes' variants was listed."""

    ALL = auto()
    SOME_CHROMOSOMES = auto()
    FRAGMENT = auto()


@dataclass(frozen=True)
class Survey:
    build: str
    # None where the files could not be read.
    people: list[str] | None
    known: KnownVariants | None
    frequencies: Frequencies
    extent: Extent
    # With KNOWN_COLUMNS.
    variants: pa.Table | None = None
    # Each variant's standard deviation, where it does not follow from its frequency.
    sd: np.ndarray | None = None
    # Whether these are a cohort's people, who may be tested.
    is_tested: bool = False

    @property
    def spreads(self) -> np.ndarray:
        if self.sd is not None:
            return self.sd
        frequency = self.frequencies.frequency.astype(float)
        return np.nan_to_num(np.sqrt(2 * frequency * (1 - frequency)), nan=0.5)

    @property
    def chromosomes(self) -> list[str]:
        if self.known is None:
            return []
        return [CHROMOSOMES[at] for at in np.flatnonzero(self.known.per_chromosome[1:])]


class _Surveyor:
    def __init__(self, source: GenotypeSource, chromosomes: Sequence[str]) -> None:
        self._source, self._chromosomes = source, chromosomes
        self._listing_left = LISTING_BUDGET
        self._selections: dict[bytes, tuple[int, Selection]] = {}
        self.files: list[Fileset] = []
        self.people: dict[str, Selection] = {}
        self.whole: list[pa.Table] = []
        self.fragments: list[pa.Table] = []

    def add(self, part: str) -> None:
        files = find_fileset(self._source.parts[part])
        self.files.append(files)
        n_people, people = self._select(files)
        self.people[part] = people
        cost = {"plink": 1, "bgen": 3 if files.variants else 15}.get(files.format)
        cost = cost or 10 + n_people // 50
        chosen = self._chromosomes if part == "all" else [part]
        listing = list_variants(files, n_people, chosen, max(self._listing_left, 0) / cost)
        self._listing_left -= cost * listing.n_records
        if listing.complete:
            self.whole.append(self._measure(files, n_people, people.columns, listing))
        else:
            self.fragments.append(_unmeasured(listing.variants))

    def _select(self, files: Fileset) -> tuple[int, Selection]:
        # A biobank's parts repeat one long list of people.
        content = Path(files.people).read_bytes() if files.people else files.genotypes.encode()
        key = hashlib.sha256(content).digest()
        if key not in self._selections:
            roster = read_roster(files)
            people = select_people(roster, self._source, files.people or files.genotypes)
            self._selections[key] = len(roster.ids), people
        return self._selections[key]

    def _measure(
        self, files: Fileset, n_people: int, columns: np.ndarray, listing: Listing
    ) -> pa.Table:
        """Measure and filter evenly spaced variants, or all. The others get no frequency."""
        file, variants = CallFile(files.genotypes, n_people), listing.variants
        calls: CallReader
        if files.format == "plink":
            calls = PgenCalls(file, columns, listing.allele_offsets)
            cost = 1 + n_people / (200 if may_hold_dosages(file.path) else 5000)
        elif files.format == "bgen":
            calls, cost = open_calls(file, columns), 30 + n_people / 100
        else:
            calls, cost = VcfCalls(files, columns), 30 + n_people / 20
        stride = int(np.ceil(cost * len(variants) * len(self._source.parts) / MEASURING_BUDGET))
        taken = np.arange(len(variants)) % stride == 0
        measured = with_moments(variants.filter(taken), calls, len(columns))
        kept, qc = filter_variants(measured, self._source, len(columns), len(columns))
        if stride == 1:
            refuse_if_unusable(qc, files.genotypes)
        return pa.concat_tables([kept.select(_COLUMNS), _unmeasured(variants.filter(~taken))])


def _unmeasured(variants: pa.Table) -> pa.Table:
    for name in ("frequency", "minor_count"):
        variants = variants.append_column(name, [np.full(len(variants), np.nan)])
    return variants.append_column("called", [np.zeros(len(variants), np.int32)]).select(_COLUMNS)


def survey_genotypes(
    source: GenotypeSource, chromosomes: Sequence[str], report: CheckReport
) -> Survey:
    surveyor = _Surveyor(source, chromosomes)
    # In the genome's order, since a sample of a GWAS is its first rows.
    for part in sorted(source.parts, key=["all", *CHROMOSOMES].index):
        with report.collecting():
            surveyor.add(part)
    if surveyor.files:
        first, more = surveyor.files[0], len(surveyor.files) - 1
        report.note(f"genotypes: {first.genotypes}" + f" and {more} more" * bool(more))
        report.note(f"people are listed in {first.people or 'that file'}")

    people = None
    if len(surveyor.people) == len(source.parts):
        with report.collecting():
            ids = {part: selection.ids for part, selection in surveyor.people.items()}
            people = shared_people(ids, source.name)
            steps = next(iter(surveyor.people.values())).qc
            shown = [row for row in steps if row.dropped or row.step in ("samples", "exclude")]
            report.note(f"{len(people):,} people")
            report.note(*(f"left out {row.dropped:,}: {row.reason}" for row in shown))

    extent = Extent.SOME_CHROMOSOMES if surveyor.whole else Extent.FRAGMENT
    if len(surveyor.whole) == len(source.parts):
        extent = Extent.ALL
    tables = [table for table in surveyor.whole or surveyor.fragments if len(table)]
    if not tables:
        return Survey(source.build, people, None, Frequencies(np.empty(0), np.empty(0)), extent)
    variants = sort_distinct(pa.concat_tables(tables))
    frequencies = Frequencies(variants["frequency"].to_numpy(), variants["minor_count"].to_numpy())
    survey = Survey(
        source.build,
        people,
        KnownVariants(variants),
        frequencies,
        extent,
        variants.select(KNOWN_COLUMNS),
        is_tested=source.is_tested,
    )
    if extent is not Extent.ALL or np.isnan(frequencies.frequency).any():
        report.sampled(f"the genotypes of {source.name}")
    scope = "" if extent is Extent.ALL else "a sample of "
    report.note(f"{scope}{len(variants):,} variants on chromosome {', '.join(survey.chromosomes)}")
    absent = [chrom for chrom in chromosomes if chrom not in survey.chromosomes]
    if absent and extent is Extent.ALL:
        report.warn(f"{source.name} has no genotypes on chromosome {', '.join(absent)}.")
    return survey
