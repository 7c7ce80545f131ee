"""What a source of LD is. Nothing that uses one knows whether genotypes exist."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.ld import Ld
from twasflow.io.store import read_json

# The correlations of two ranges of some variants, from this many people at most.
NEARBY_PEOPLE = CONSTANTS.nearby_people
Nearby = Callable[[slice, slice], np.ndarray]


class LdSource(Protocol):
    """`rows` are ascending rows of the variant table. Signs follow its effect alleles."""

    n_people: int

    def ld(self, rows: np.ndarray) -> Ld:
        """As a factor with orthogonal rows, which takes an eigendecomposition."""

    def with_added(self, rows: np.ndarray, added: np.ndarray) -> np.ndarray:
        """Every variant's correlations with those in the mask, to go with the others' `ld`."""

    def factor(self, rows: np.ndarray) -> tuple[np.ndarray, int]:
        """Any F with unit columns and R = F'F, and how many people it is from. Quick for a gene."""

    def sample(self, rows: np.ndarray) -> np.ndarray | None:
        """An exact factor with a row for each person, if that is small and quick to read."""

    def nearby(self, rows: np.ndarray) -> Nearby:
        """Rough correlations, for choosing among more variants than one matrix may hold."""


def rank_bound(manifest: str | Path) -> int:
    """What bounds the work on many variants. Few people's genotypes do, but a matrix does not."""
    described = read_json(manifest)
    if "references" in described:
        return sum(rank_bound(Path(manifest).parent / own) for own, _ in described["references"])
    return 1_000_000 if "matrices" in described else described["n_people"]
