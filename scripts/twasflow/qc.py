"""What a filter did to an input: one row of qc.tsv."""

from dataclasses import dataclass


@dataclass(frozen=True)
class QcRow:
    input: str
    step: str
    kept: int
    dropped: int
    reason: str
    # What is counted, in the plural: "people", "variants", "weights", "models".
    unit: str = ""
