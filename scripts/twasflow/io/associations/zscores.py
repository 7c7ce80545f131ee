"""z-scores from whichever of a table's rounded statistics say most about them."""

from dataclasses import dataclass

import numpy as np
import scipy

EFFECTS = ("z", "beta", "odds_ratio")
# Any of these gives a test its sign.
SIGNED = (*EFFECTS, "score", "direction")
P_VALUES = ("p", "log10_p")
# Columns that must all come from one analysis.
STATISTICS = (*SIGNED, "se", "variance", "chi_square", *P_VALUES)
# Where a double's p becomes 0. Programs that stop p short of that do so between these.
CLAMPED_Z, UNDERFLOW_Z = 37, 38.5
# Two sources of z that are this close agree.
_AGREEMENT = 1e-4
# A number with more significant digits counts as having this many.
_DIGITS = 7
_POWERS = 10.0 ** np.arange(_DIGITS + 1)


@dataclass(frozen=True)
class ZScores:
    # NaN where the row gives none.
    z: np.ndarray
    se: np.ndarray
    # Rows whose p is far from their z, and not through rounding.
    contradicted: np.ndarray
    # |z| by p alone; NaN where there is none.
    size_from_p: np.ndarray
    # Rows whose z is that of their p.
    by_p: np.ndarray


def in_usual_terms(given: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With a score and its variance, a chi-square and a direction turned into z, beta and se."""
    usual = dict(given)
    score, variance, chi_square, sign = (
        usual.pop(role, None) for role in ("score", "variance", "chi_square", "direction")
    )
    with np.errstate(all="ignore"):
        if score is not None:
            usual.pop("se", None)
            usual["beta"] = score
            if variance is not None:
                usual |= {"beta": score / variance, "se": variance**-0.5}
        if sign is not None:
            usual |= {role: sign * np.abs(usual[role]) for role in ("z", "beta") if role in usual}
            if usual.keys().isdisjoint(EFFECTS):
                usual.pop("se", None)
                usual["beta"] = sign
        if chi_square is not None and "z" not in usual:
            usual["z"] = _sign(_Statistics(usual).effect()) * np.sqrt(chi_square)
    return usual


def rounding_error(values: np.ndarray) -> np.ndarray:
    """Half a unit in the last decimal place that each number needs; infinite for zero."""
    size = np.abs(values)
    with np.errstate(all="ignore"):
        unit = 10.0 ** (np.floor(np.log10(size)) - (_DIGITS - 1))
        digits = np.nan_to_num(np.rint(size / unit), posinf=0).astype(np.int32)
    zeros = sum((digits % 10**place == 0).view(np.int8) for place in range(1, _DIGITS))
    return np.where(size > 0, 0.5 * unit * _POWERS[zeros], np.inf)


def _size_from_log_p(log10_p: np.ndarray) -> np.ndarray:
    size = -scipy.special.ndtri(0.5 * 10.0**-log10_p)
    tiny = log10_p > 300
    size[tiny] = -scipy.special.ndtri_exp(-log10_p[tiny] * np.log(10) - np.log(2))
    return size


def _size_error(size: np.ndarray, log_error: np.ndarray) -> np.ndarray:
    """The error in |z| from an error in ln p, by an upper bound on Mills' ratio."""
    return log_error * 2 / (size + np.sqrt(size**2 + 8 / np.pi))


class _Statistics:
    """The statistics of some rows, each NaN where it is absent or impossible."""

    def __init__(self, values: dict[str, np.ndarray]) -> None:
        self.values = values
        self.absent = np.full(len(next(iter(values.values()))), np.nan)

    def take(self, rows: np.ndarray) -> "_Statistics":
        return _Statistics({role: values[rows] for role, values in self.values.items()})

    def get(self, role: str) -> np.ndarray:
        return self.values.get(role, self.absent)

    def effect(self) -> np.ndarray:
        if "odds_ratio" not in self.values:
            return self.get("beta")
        beta = self.get("beta")
        return np.where(np.isnan(beta), np.log(self.get("odds_ratio")), beta)

    def z_error(self) -> np.ndarray:
        return rounding_error(self.get("z"))

    def ratio_error(self) -> np.ndarray:
        effect, se, odds = self.effect(), self.get("se"), self.get("odds_ratio")
        se_error = rounding_error(se)
        error = rounding_error(self.get("beta"))
        if "odds_ratio" in self.values:
            error = np.where(np.isnan(self.get("beta")), rounding_error(odds) / odds, error)
        # An effect rounded to nothing shows no decimals, so it is taken to have the SE's.
        error = np.where(effect == 0, se_error, error)
        return (error + np.abs(effect) / se * se_error) / (se - se_error)

    def p_error(self, size: np.ndarray) -> np.ndarray:
        p, log10_p = self.get("p"), self.get("log10_p")
        error = rounding_error(p) / p
        if "log10_p" in self.values:
            error = np.where(np.isnan(p), rounding_error(log10_p) * np.log(10), error)
        return _size_error(size, error)

    def size_from_p(self) -> np.ndarray:
        size = -scipy.special.ndtri(0.5 * self.get("p"))
        if "log10_p" in self.values:
            rows = np.flatnonzero(np.isnan(size))
            size[rows] = _size_from_log_p(self.get("log10_p")[rows])
        return size


def _possible(role: str, values: np.ndarray) -> np.ndarray:
    possible = np.isfinite(values)
    if role in ("se", "odds_ratio", "p"):
        possible &= values > (1e-300 if role == "p" else 0)
    if role == "p":
        possible &= values <= 1
    return np.where(possible, np.abs(values) if role == "log10_p" else values, np.nan)


def z_scores(statistics: dict[str, np.ndarray]) -> ZScores:
    """z from any of the columns z, beta, odds_ratio, se, p and log10_p.

    The z column comes first, then beta / se, then p with the effect's sign. A later source
    replaces an earlier one where it has more digits and rounding explains their difference. If
    rounding does not, they are different tests, and the earlier one stands.
    """
    with np.errstate(all="ignore"):
        given = _Statistics({role: _possible(role, values) for role, values in statistics.items()})
        effect, se = given.effect(), statistics.get("se", given.absent)
        ratio = effect / given.get("se")
        ratio[np.isinf(ratio)] = np.nan
        from_ratio = np.isnan(given.get("z"))
        z = np.where(from_ratio, ratio, given.get("z"))

        rows = np.flatnonzero(np.abs(z - ratio) > _AGREEMENT)
        some = given.take(rows)
        rows = rows[_improves(z[rows] - ratio[rows], some.z_error(), some.ratio_error())]
        z[rows], from_ratio[rows] = ratio[rows], True

        if statistics.keys().isdisjoint(P_VALUES):
            none = np.zeros(len(z), bool)
            return ZScores(z, se, none, given.absent, none)
        size = given.size_from_p()
        from_p = size * _sign(np.where(np.isnan(z) | (z == 0) & (effect != 0), effect, z))
        rows = np.flatnonzero(np.abs(z - from_p) > _AGREEMENT)
        some, gap = given.take(rows), z[rows] - from_p[rows]
        error = some.ratio_error()
        if "z" in statistics:
            error = np.where(from_ratio[rows], error, some.z_error())
        p_error = some.p_error(size[rows])
        far = np.abs(gap) > error + p_error + 0.2 * size[rows] + 0.1
        contradicted = np.zeros(len(z), bool)
        contradicted[rows[far & (from_p[rows] != 0)]] = True
        clamped = (size[rows] > CLAMPED_Z) & (size[rows] < UNDERFLOW_Z)
        rows = rows[_improves(gap, error, p_error) & ~clamped]
        by_p = np.isnan(z) & ~np.isnan(from_p)
        by_p[rows] = True
        # With no standard error, an effect rounded to nothing says nothing unless p is large.
        by_p &= ~(np.isnan(z) & (from_p == 0) & (size > 1))
        return ZScores(np.where(by_p, from_p, z), se, contradicted, size, by_p)


def _improves(gap: np.ndarray, error: np.ndarray, new_error: np.ndarray) -> np.ndarray:
    gap = np.abs(gap)
    return (new_error < error) & (gap > new_error) & (gap < 2 * (error + new_error))


def _sign(effect: np.ndarray) -> np.ndarray:
    """A file that writes -0.000 has kept the sign of the effects that it rounded to nothing."""
    if np.signbit(effect[effect == 0]).any():
        return np.where(np.isnan(effect), np.nan, np.copysign(1, effect))
    return np.sign(effect)
