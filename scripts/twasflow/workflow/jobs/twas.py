"""TWAS for one trait and one pack of blocks."""

from typing import Any

from twasflow.io.store import record_writer, write_records
from twasflow.methods.twas import associate
from twasflow.workflow.loci import Pack


def run(*, twas: str, backgrounds: str, **files: Any) -> None:
    pack = Pack(**files)
    sums = []
    with record_writer(twas) as write:
        for entry in pack:
            write(tested := associate(pack.locus(*entry), pack.all_z))
            sums.append(tested.background)
    # Apart, as every job of a method may read them all.
    write_records(backgrounds, sums)
