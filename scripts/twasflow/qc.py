"""What the filters did to an input, and the verdicts that `twasflow check` and a run share.

Readers call these verdicts themselves, so that neither can get a reading without them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from twasflow.errors import InputError

# The step of a row that only warns. `check` lists it, and the report shows it at the top.
WARNING = "warning"
# An input of which less than this share is left is no longer the one that the user gave.
LEAST_KEPT = 0.5
# Fewer rows than this cannot tell a wrong reading from a few odd values.
ENOUGH_TO_JUDGE = 20
# People in a reference. With fewer than the first, a TWAS z is typically off by a tenth. With fewer
# than the second, chance gives a variant an r² of 0.1 with some other in a block of hundreds.
FEWEST_FOR_TWAS, FEWEST_FOR_FINE_MAPPING = 60, 80


@dataclass(frozen=True)
class QcRow:
    """One row of qc.tsv."""

    input: str
    step: str
    kept: int
    dropped: int
    reason: str
    # What is counted, in the plural: "people", "variants", "weights", "models".
    unit: str = ""


def warning(input_: str, text: str, kept: int = 0, unit: str = "") -> QcRow:
    """What the user must know, though the run may be right in spite of it."""
    return QcRow(input_, WARNING, kept, 0, text, unit)


def refuse_if_gutted(
    path: str, filters: Sequence[QcRow], fix: str | Mapping[str, str], least: float = LEAST_KEPT
) -> None:
    """Stop where `filters` together leave less than the share `least` of what they were given.

    They count one unit, in the order applied. Leave out those that the user asked for, such as a
    choice of chromosomes. `fix` is the advice, or the advice by step: the greatest loss's is given.
    """
    losses = sorted((row for row in filters if row.dropped), key=lambda row: -row.dropped)
    if not losses:
        return
    kept = filters[-1].kept
    total = kept + sum(row.dropped for row in losses)
    if kept < least * total:
        causes = "; ".join(f"{row.dropped:,}: {row.reason}" for row in losses[:3])
        left = f"only {kept:,} of its {total:,}" if kept else "none of its"
        advice = fix if isinstance(fix, str) else fix[losses[0].step]
        raise InputError(
            f"{path}: {left} {losses[0].unit or 'rows'} can be used ({causes}). {advice}"
        )


def refuse_if_contradicted(
    path: str, claim: str, against: int, compared: int, fix: str, most: float = 1 - LEAST_KEPT
) -> None:
    """Hold a reading against the data: stop where more than the share `most` of rows deny it.

    `claim` says what was found, as in "z does not fit the column 'P'".
    """
    if compared >= ENOUGH_TO_JUDGE and against > most * compared:
        raise InputError(f"{path}: {claim} in {against:,} of {compared:,} rows. {fix}")


def refuse_small_reference(label: str, n_people: float, fine_mapping: bool) -> None:
    fewest = FEWEST_FOR_FINE_MAPPING if fine_mapping else FEWEST_FOR_TWAS
    if n_people < fewest:
        raise InputError(
            f"{label}: the reference is too small, with {n_people:.0f} people. LD from fewer than "
            f"{fewest} is too noisy for {'fine-mapping' if fine_mapping else 'TWAS'}. Use a larger "
            "reference, best of 500 people or more, or widen its `samples`."
        )
