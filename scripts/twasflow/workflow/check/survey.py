"""As much of a large reference or cohort as can be read in seconds."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.io.genotypes.files import Fileset, find_fileset
from twasflow.io.genotypes.filters import filter_variants, refuse_if_unusable, sort_distinct
from twasflow.io.genotypes.index import SCHEMA
from twasflow.io.genotypes.listing import Listing, list_variants, read_roster
from twasflow.io.genotypes.moments import with_moments
from twasflow.io.genotypes.people import Selection, select_people, shared_people
from twasflow.io.genotypes.pgen import PgenCalls, may_hold_dosages
from twasflow.io.genotypes.reader import LOCATOR, open_calls
from twasflow.io.genotypes.records import CallFile, CallReader
from twasflow.io.genotypes.vcf import VcfCalls
from twasflow.io.store import write_array, write_json
from twasflow.settings import GenotypeSource
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.trial import Extent

# Work is counted in lines of a .bim, about a microsecond each.
LISTING_BUDGET = 2_000_000
MEASURING_BUDGET = 2_000_000
_COLUMNS = [*SCHEMA.names, "called"]


def survey_genotypes(
    source: GenotypeSource,
    chromosomes: Sequence[str],
    report: CheckReport,
    manifest: str,
    variants: str,
) -> Extent:
    """Write all the people and the first variants for later steps, but no way to the genotypes."""
    selections: dict[bytes, tuple[int, Selection]] = {}
    people, whole, fragments, budget = {}, [], [], LISTING_BUDGET
    for part in sorted(source.parts, key=["all", *CHROMOSOMES].index):
        with report.collecting():
            files = find_fileset(source.parts[part])
            n_people, people[part] = _select(files, source, selections)
            cost = {"plink": 1, "bgen": 3 if files.variants else 15}.get(files.format)
            cost = cost or 10 + n_people // 50
            chosen = chromosomes if part == "all" else [part]
            listing = list_variants(files, n_people, chosen, max(budget, 0) / cost)
            budget -= cost * listing.n_records
            if listing.complete:
                whole.append(_measured(source, files, n_people, people[part].columns, listing))
            else:
                fragments.append(_unmeasured(listing.variants))
    if len(whole) + len(fragments) < len(source.parts):
        return Extent.NOTHING
    ids = shared_people({part: selection.ids for part, selection in people.items()}, source.name)
    report.findings(next(iter(people.values())).qc)

    folder = Path(manifest).parent
    write_json(folder / "people.json", "\n".join(ids))
    write_array(folder / "locators.npy", np.empty(0, LOCATOR))
    described = {"n_people": len(ids), "people": "people.json", "locators": "locators.npy"}
    write_json(manifest, described | {"dosages": False})
    table = sort_distinct(pa.concat_tables(whole or fragments))
    pq.write_table(table.select(SCHEMA.names).cast(SCHEMA), variants)
    if fragments:
        return Extent.SOME_CHROMOSOMES if whole else Extent.FRAGMENT
    return Extent.SAMPLE


def _select(
    files: Fileset, source: GenotypeSource, known: dict[bytes, tuple[int, Selection]]
) -> tuple[int, Selection]:
    """A biobank's parts repeat one long list of people, which is then `known`."""
    content = Path(files.people).read_bytes() if files.people else files.genotypes.encode()
    key = hashlib.sha256(content).digest()
    if key not in known:
        roster = read_roster(files)
        known[key] = len(roster.ids), select_people(roster, source, files.people or files.genotypes)
    return known[key]


def _measured(
    source: GenotypeSource, files: Fileset, n_people: int, columns: np.ndarray, listing: Listing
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
    stride = int(np.ceil(cost * len(variants) * len(source.parts) / MEASURING_BUDGET))
    taken = np.arange(len(variants)) % stride == 0
    measured = with_moments(variants.filter(taken), calls, len(columns))
    kept, qc = filter_variants(measured, source, len(columns), len(columns))
    if stride == 1:
        refuse_if_unusable(qc, files.genotypes)
    return pa.concat_tables([kept.select(_COLUMNS), _unmeasured(variants.filter(~taken))])


def _unmeasured(variants: pa.Table) -> pa.Table:
    """Any spread serves to see which weights are found."""
    stand_ins = {"frequency": np.nan, "sd": 0.5, "minor_count": np.nan, "called": np.int32(0)}
    for name, value in stand_ins.items():
        variants = variants.append_column(name, [np.full(len(variants), value)])
    return variants.select(_COLUMNS)
