"""Faults of a GWAS that show only in many rows together."""

from collections import Counter

import numpy as np

from twasflow.errors import InputError
from twasflow.settings import SumstatsSource

_ENOUGH_ROWS = 100
# LD score regression's rule: under two thirds of the 90th percentile.
_LOW_N_SHARE, _USUAL_N_PERCENTILE = 2 / 3, 90
# Even the densest signal leaves many variants with p > 0.05.
_NOMINAL_Z, _MIN_NULL_SHARE, _ENOUGH_VARIANTS = 1.959, 0.05, 20


def low_sample_size(n: np.ndarray) -> np.ndarray:
    """Which variants were tested in too few people to sit beside the others. NaN is not low."""
    known = n[np.isfinite(n)]
    if not len(known):
        return np.zeros(len(n), bool)
    return n < _LOW_N_SHARE * np.percentile(known, _USUAL_N_PERCENTILE)


def refuse_if_only_significant(z: np.ndarray, path: str) -> None:
    """Stop at a GWAS that was cut down to its hits. NaN stands for a variant that it lacks."""
    size = np.abs(z[np.isfinite(z)])
    if len(size) >= _ENOUGH_VARIANTS and np.mean(size < _NOMINAL_Z) < _MIN_NULL_SHARE:
        raise InputError(
            f"{path}: {np.mean(size >= _NOMINAL_Z):.0%} of its {len(size):,} matched variants have "
            "p < 0.05, so it seems to hold only the significant variants, and nearly every gene "
            "would be called. Use the full summary statistics."
        )


class ColumnCheck:
    """Tallies whether the statistics' columns hold what their roles say."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()

    def add(self, statistics: dict[str, np.ndarray]) -> None:
        for role, values in statistics.items():
            for kind, rows in (
                ("positive", values > 0),
                ("negative", values < 0),
                ("above one", values > 1),
                ("near one", (values > 0.5) & (values < 2)),
            ):
                self._counts[role, kind] += int(np.count_nonzero(rows))

    def refuse_faults(self, source: SumstatsSource, roles: dict[str, list[str]]) -> None:
        for role, (column, *_) in roles.items():
            if fault := self._fault(role, column, named=role in source.columns):
                raise InputError(f"{source.path}: the column {column!r}, read as {role}, {fault}")

    def _fault(self, role: str, column: str, named: bool) -> str | None:
        positive, negative = self._counts[role, "positive"], self._counts[role, "negative"]
        a_few = max(2, (positive + negative) / 50)
        if role == "odds_ratio" and negative > a_few:
            return (
                f"is often negative, so it is no odds ratio. Write `columns: {{beta: {column}}}`."
            )
        if role == "p" and negative + self._counts[role, "above one"] > a_few:
            return (
                "is often outside 0 to 1, so it is no p-value. If it is minus log10 of one, write "
                f"`columns: {{log10_p: {column}}}`."
            )
        if role not in ("z", "beta") or negative or positive < _ENOUGH_ROWS:
            return None
        if role == "beta" and self._counts[role, "near one"] > 0.6 * positive:
            return (
                "is never negative and lies around 1, as an odds ratio does. "
                f"Write `columns: {{odds_ratio: {column}}}`."
            )
        if named:
            return None
        return (
            "is never negative, so it may have no sign. Name a signed column or, if the effect "
            f"allele always raises the trait, write `columns: {{{role}: {column}}}`."
        )
