"""The LD of several references together, each weighted by its share of a GWAS's information."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.leads import added_leads
from twasflow.data.members import Members
from twasflow.data.window import Window
from twasflow.io.store import read_json, read_record
from twasflow.ld.source import Nearby
from twasflow.ld.stored import StoredLd


@dataclass(frozen=True)
class ReferenceColumns:
    """One window's variants in each of a GWAS's references."""

    # By reference: variants by people or directions, with rows of unit length. A row is zero where
    # the reference lacks the variant.
    columns: list[np.ndarray]
    # References by variants: the variance of the count of alleles, over that by which the window's
    # weights are standardised; and whether the variant is common enough for its LD to be trusted.
    variances: np.ndarray
    informative: np.ndarray
    n_people: np.ndarray
    # Where there is one reference, which has them stored.
    ld_scores: np.ndarray | None = None


def effective_people(shares: np.ndarray, n_people: np.ndarray) -> int:
    """The size of one reference whose LD would be as noisy as the mixture's."""
    return round(1 / (shares**2 / n_people).sum())


def open_stored(
    manifest: str, variants: str, shares: np.ndarray | None = None
) -> "StoredLd | MixtureLd":
    is_mixture = "references" in read_json(manifest)
    return MixtureLd(manifest, shares) if is_mixture else StoredLd(manifest, variants)


class MixtureLd:
    """`shares` are of the GWAS's people. Work that serves every trait takes them to be equal."""

    def __init__(self, manifest: str | Path, shares: np.ndarray | None = None) -> None:
        self._manifest, self._described = Path(manifest), read_json(manifest)
        self._sources = [
            StoredLd(*(self._manifest.parent / path for path in files))
            for files in self._described["references"]
        ]
        self.sizes = np.array([source.n_people for source in self._sources])
        self._shares = np.full(len(self.sizes), 1 / len(self.sizes)) if shares is None else shares
        self.n_people = effective_people(self._shares, self.sizes)

    @cached_property
    def members(self) -> Members:
        return read_record(self._manifest.parent / self._described["members"], Members)

    def _own(self, number: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `rows` that one reference has, and its own rows there, which ascend."""
        own = self.members.rows[number, rows]
        places = np.argsort(own, kind="stable")[np.count_nonzero(own < 0) :]
        return places, own[places].astype(np.int64)

    def prepare(self, rows: np.ndarray) -> bool:
        """Returns whether any reference's LD had to be computed."""
        computed = False
        for number, source in enumerate(self._sources):
            if len(own := self._own(number, rows)[1]) and source.sample(own) is None:
                computed |= source.prepare(own)
        return computed

    def columns(self, window: Window) -> ReferenceColumns:
        rows, columns = window.variants, []
        for number, source in enumerate(self._sources):
            places, own = self._own(number, rows)
            factor = source.sample(own) if len(own) else np.empty((1, 0), np.float32)
            if factor is None:
                factor = source.with_leads(own, added_leads(window)[places]).factor
            columns.append(np.zeros((len(rows), len(factor)), np.float32))
            columns[-1][places] = factor.T * self.members.signs[number, rows[places], None]
        variances = self.members.variances[:, rows]
        # A rare allele's variance is its copies for each person, or just under.
        informative = np.ceil(self.sizes[:, None] * variances) >= CONSTANTS.least_minor_count
        return ReferenceColumns(columns, variances / window.sds**2, informative, self.sizes)

    def nearby(self, rows: np.ndarray) -> Nearby:
        information = self._shares[:, None] * self.members.variances[:, rows]
        roots = np.sqrt(information / information.sum(axis=0)) * self.members.signs[:, rows]

        def correlations(some: slice, others: slice) -> np.ndarray:
            total = np.zeros((len(rows[some]), len(rows[others])), np.float32)
            for number, source in enumerate(self._sources):
                (first, own), (second, other) = (self._own(number, rows[p]) for p in (some, others))
                if len(own) and len(other):
                    both = np.union1d(own, other)
                    part = source.nearby(both)(slice(None), slice(None))
                    part = part[np.ix_(both.searchsorted(own), both.searchsorted(other))]
                    scale = np.outer(roots[number, some][first], roots[number, others][second])
                    total[np.ix_(first, second)] += part * scale
            return total

        return correlations
