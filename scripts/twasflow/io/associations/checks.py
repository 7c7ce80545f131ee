"""Faults of a table of tests that show only in many rows together."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from twasflow.errors import InputError
from twasflow.io.associations.columns import ALL_PAIRS
from twasflow.io.associations.zscores import CLAMPED_Z, P_VALUES, SIGNED, ZScores, rounding_error
from twasflow.qc import ENOUGH_TO_JUDGE, refuse_if_contradicted

_ENOUGH_ROWS = 100
# Even the densest signal leaves many variants with p > 0.05.
_NOMINAL_Z, _MIN_NULL_SHARE = 1.959, 0.05
# Without an effect, 38% of tests are this near zero. Any cut by p-value leaves none.
_SMALL_Z, _MIN_SMALL_SHARE = 0.5, 0.02
# Below this |z|, two tests look alike whatever they are. Above this one, t parts from the normal.
_TELLING_Z, _STRONG_Z = 1.5, 8
# p from a sister test, as in BOLT-LMM, is far from z in up to half of the telling rows.
_MOST_FAR, _MOST_OPPOSITE = 2 / 3, 0.05
_PLACEHOLDERS = (-9, -99, -999, -9999)


def count_sizes(z: np.ndarray) -> np.ndarray:
    """How many z there are, how many have p > 0.05, and how many are near zero."""
    size = np.abs(z)
    return np.array([np.count_nonzero(size < edge) for edge in (np.inf, _NOMINAL_Z, _SMALL_Z)])


def refuse_if_only_significant(sizes: np.ndarray, path: str, qtl: bool = False) -> None:
    """Stop at a table that was cut down to its hits. `sizes` are from `count_sizes`.

    QTL programs cut their output at any p that the user likes, so milder cuts are sought there.
    """
    tests, null, small = sizes
    cut = null < _MIN_NULL_SHARE * tests or (qtl and small < _MIN_SMALL_SHARE * tests)
    if tests >= ENOUGH_TO_JUDGE and cut:
        fix = ALL_PAIRS if qtl else "Use the full summary statistics."
        raise InputError(
            f"{path}: it seems to hold only the significant tests: of {tests:,}, {null:,} have "
            f"p > 0.05 and {small:,} a z-score near zero. {fix}"
        )


def blank_placeholders(statistics: dict[str, np.ndarray]) -> None:
    """Make NaN of -9 and its like. A z or beta may truly be -9, as its row's p or SE then shows."""
    marked = {
        role: np.isin(values, _PLACEHOLDERS)
        for role, values in statistics.items()
        if (values <= -9).any()
    }
    for role in ("odds_ratio", "se", "p"):
        if role in marked:
            statistics[role][marked[role]] = np.nan
    precision = [statistics[role] for role in ("se", *P_VALUES) if role in statistics]
    for role in ("z", "beta"):
        if role in marked and marked[role].any():
            values, rows = statistics[role], marked[role]
            around = np.count_nonzero(np.abs(values[~rows] - np.median(values[rows])) < 2)
            if np.count_nonzero(rows) <= max(2, int(around)):
                rows = rows & (np.isnan(precision).all(axis=0) if precision else False)
            values[rows & ~(statistics.get("p", np.ones(len(rows))) < 1e-15)] = np.nan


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

    def compare(self, statistics: dict[str, np.ndarray], scores: ZScores) -> None:
        """Tally the rows in which two columns tell of different tests."""
        telling = np.flatnonzero(np.fmax(np.abs(scores.z), scores.size_from_p) > _TELLING_Z)
        z, given = scores.z[telling], {role: cells[telling] for role, cells in statistics.items()}
        size = scores.size_from_p[telling]
        self._tally("p", scores.contradicted[telling], np.minimum(np.abs(z), size) < _STRONG_Z)
        self._tally("t", np.abs(z) > size + 1e-5, (size < CLAMPED_Z) & ~scores.by_p[telling])
        with np.errstate(all="ignore"):
            if "odds_ratio" in given:
                given["odds_ratio"] = np.log(given["odds_ratio"])
            for role in ("beta", "odds_ratio"):
                if role in given:
                    self._tally(role, given[role] * z < 0, np.abs(given[role] * z) > 0)
            # Where there is a p, it speaks for z, and the standard error is not needed.
            if {"z", "beta", "se"} <= given.keys() and given.keys().isdisjoint(P_VALUES):
                beta, se = np.abs(given["beta"]), given["se"]
                error = rounding_error(beta) + np.abs(z) * rounding_error(se)
                gap = np.abs(beta - np.abs(z) * se)
                self._tally("se", gap > error + 0.2 * beta, np.isfinite(gap))

    def _tally(self, role: str, against: np.ndarray, compared: np.ndarray) -> None:
        self._counts[role, "against"] += int(np.count_nonzero(against & compared))
        self._counts[role, "compared"] += int(np.count_nonzero(compared))

    @property
    def compared_with_p(self) -> int:
        return self._counts["p", "compared"]

    @property
    def z_is_t(self) -> bool:
        """A t statistic always exceeds the normal deviate of its p. Rounding errs both ways."""
        compared = self._counts["t", "compared"]
        return compared >= 5 and self._counts["t", "against"] > 0.9 * compared

    def refuse_contradictions(self, path: str, roles: dict[str, list[str]]) -> None:
        named = {role: repr(columns[0]) for role, columns in roles.items()}
        effect = next(filter(roles.get, ("z", "chi_square", *SIGNED)))
        is_ratio = effect in ("beta", "odds_ratio")
        ours = f"{named[effect]} over {named.get('se')}" if is_ratio else named[effect]
        p = "p" if "p" in roles else "log10_p"
        without = "se: none" if is_ratio else f"{effect}: none"
        far = f"|z| from {ours} is far from that of"
        for role, claim, other, most in (
            ("beta", f"{ours} and {named.get('beta')} have opposite signs", "beta", _MOST_OPPOSITE),
            (
                "odds_ratio",
                f"{ours} and {named.get('odds_ratio')} point opposite ways",
                "odds_ratio",
                _MOST_OPPOSITE,
            ),
            ("p", f"{far} {named.get(p)}", p, _MOST_FAR),
            ("se", f"{far} {named.get('beta')} over {named.get('se')}", "se", _MOST_FAR),
        ):
            unread = without if role in ("p", "se") else f"{effect}: none"
            fix = (
                "They are not from one test, or one is not what its name says. Say which to leave "
                f"unread: `columns: {{{other}: none}}` or `columns: {{{unread}}}`."
            )
            counts = self._counts[role, "against"], self._counts[role, "compared"]
            refuse_if_contradicted(path, f"where |z| > {_TELLING_Z}, {claim}", *counts, fix, most)

    def refuse_faults(self, path: str, roles: dict[str, list[str]], sure: Collection[str]) -> None:
        """`sure` are the roles whose effects may rightly all be positive."""
        for role, (column, *_) in roles.items():
            if fault := self._fault(role, column, named=role in sure):
                raise InputError(f"{path}: the column {column!r}, read as {role}, {fault}")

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
            "is never negative, so it may have no sign. Name a signed column or a `direction`. If "
            "the effect allele always raises the trait, write "
            f"`columns: {{{role}: {column}}}`."
        )
