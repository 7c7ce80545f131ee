"""TWAS for one trait and one pack of blocks."""

from typing import Any

from twasflow.io.store import write_records
from twasflow.methods.twas import associate
from twasflow.workflow.loci import Pack


def run(*, twas: str, **files: Any) -> None:
    pack = Pack(**files)
    write_records(twas, (associate(pack.locus(*entry), pack.all_z) for entry in pack))
