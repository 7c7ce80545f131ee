"""Which of a molecular trait's tests are near its gene, where a study tested the whole genome."""

import numpy as np

from twasflow.data.panel import Model
from twasflow.errors import InputError
from twasflow.qc import QcRow, warning

# No cis window spans this much: the longest gene with a megabase on each side is shorter.
WIDE_BASES = 5_000_000
# Builds differ by less than this, so a test further off is not near the gene on any.
FAR_BASES = 10_000_000


def within(
    sites: np.ndarray, first: np.ndarray | int, last: np.ndarray | int, bases: int
) -> np.ndarray:
    return (sites >= first - bases) & (sites <= last + bases)


def judge_unplaced(label: str, unplaced: list[Model], count: int) -> list[QcRow]:
    """`unplaced` are those of `count` traits with tests far and wide, and no known gene."""
    if not unplaced:
        return []
    text = (
        f"{len(unplaced):,} of its {count:,} traits, such as {unplaced[0].gene}, are tested beyond "
        "a cis window, and no `genes:` says where their genes are."
    )
    fix = "Give `genes:` an annotation that has them, or the panel a `gene_map:` to its names."
    if 2 * len(unplaced) > count:
        raise InputError(f"{label}: {text} {fix}")
    return [warning(label, f"{text} They are left out. {fix}", count - len(unplaced), "models")]
