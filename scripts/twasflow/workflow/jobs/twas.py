"""TWAS for one trait and one pack of blocks."""

from typing import Any

from twasflow.data.tiling import Imputation
from twasflow.io.store import record_writer, write_records
from twasflow.methods.imputation import TileMemory
from twasflow.methods.twas import associate_completed, checked_scores
from twasflow.workflow.loci import Pack

# An imputation's size goes with the share of variants observed times the share missing. Past
# this, it takes more room than it saves time.
_MOST_KEPT = 0.75 * 0.25


def run(*, twas: str, backgrounds: str, imputations: str, **files: Any) -> None:
    pack, memory = Pack(**files), TileMemory()
    sums = []
    with record_writer(twas) as write, record_writer(imputations) as keep:
        for entry in pack.read(with_eqtls=False):
            locus = pack.locus(*entry)
            completed = checked_scores(locus, memory)
            write(tested := associate_completed(locus, completed, pack.all_z))
            sums.append(tested.background)
            observed = completed.observed.mean()
            # A cohort's methods may see other LD than this job does.
            reusable = not pack.in_sample and observed * (1 - observed) < _MOST_KEPT
            keep(Imputation(completed.imputation if reusable else []))
    # Apart, as every job of a method may read them all.
    write_records(backgrounds, sums)
