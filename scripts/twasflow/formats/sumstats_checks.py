"""Faults of a GWAS that show only in many rows together."""

from collections import Counter

import numpy as np

from twasflow.errors import InputError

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

    _FAULTS = (
        ("z", "is never negative, so it has no sign", "a signed z or beta"),
        (
            "beta",
            "is never negative, so it is an odds ratio or has no sign",
            "it as odds_ratio, or a signed effect",
        ),
        ("odds_ratio", "is often negative, so it is no odds ratio", "it as beta"),
        ("p", "is often outside 0 to 1, so it is no p-value", "it as log10_p, or another as p"),
    )

    def __init__(self) -> None:
        self._rows: Counter[str] = Counter()
        self._negative: Counter[str] = Counter()
        self._above_one: Counter[str] = Counter()

    def add(self, statistics: dict[str, np.ndarray]) -> None:
        for role, values in statistics.items():
            self._rows[role] += int(np.count_nonzero(np.isfinite(values) & (values != 0)))
            self._negative[role] += int(np.count_nonzero(values < 0))
            self._above_one[role] += int(np.count_nonzero(values > 1))

    def refuse_faults(self, path: str, roles: dict[str, list[str]]) -> None:
        for role, fault, fix in self._FAULTS:
            if self._is_faulty(role):
                raise InputError(
                    f"{path}: the column {roles[role][0]!r}, read as {role}, {fault}. "
                    f"In the trait's `columns:`, name {fix}."
                )

    def _is_faulty(self, role: str) -> bool:
        rows, negative = self._rows[role], self._negative[role]
        if role in ("z", "beta"):
            return rows >= _ENOUGH_ROWS and not negative
        impossible = negative + (self._above_one[role] if role == "p" else 0)
        return impossible > max(2, rows / 50)
