"""Whether a reference's LD is that of the GWAS at all, judged from z-scores over the genome.

Another ancestry shows in one of two ways. Where the reference has the stronger LD, z-scores miss
what their neighbours predict. Where it has the weaker, variants have one z-score though the
reference does not tie them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy

from twasflow.constants import CONSTANTS
from twasflow.methods.lapack import checked

_STRETCH, _STRETCHES_A_BLOCK, _ENOUGH_STRETCHES = 64, 8, 4
_MANY_VARIANTS, _STRETCHES_AMONG_MANY = 800_000, 2
# What proxies in a reference of n people still differ by in a GWAS: the first, plus the second / n.
_FLOOR, _FLOOR_BY_PEOPLE = 0.01, 4
# A wrong row counts as no more than three standard deviations.
_CAP = 9
# Real GWAS have a misfit of 0.5 to 0.8 on references of their own ancestry.
_MOST_MISFIT = 1.0
_PROXY_GAP, _LAGS, _TIED = 0.025, 8, 0.8
# Of all proxies, and for each variant. A right reference leaves next to none untied.
_MOST_UNTIED_SHARE, _MOST_UNTIED_RATE = 0.15, 0.005


@dataclass(frozen=True)
class LdFit:
    """One entry for each stretch of neighbouring variants that was tried."""

    # The mean squared error of predicting each z from the others, over what the LD allows.
    misfit: np.ndarray = field(default_factory=lambda: np.empty(0))
    # Pairs with the same |z|, beyond chance; and those of them that the reference does not tie.
    proxies: np.ndarray = field(default_factory=lambda: np.empty(0))
    untied: np.ndarray = field(default_factory=lambda: np.empty(0))


def stretches_a_block(all_z: np.ndarray) -> int:
    """A whole genome gives thousands of stretches with fewer in each block."""
    n_tested = 100 * np.count_nonzero(~np.isnan(all_z[::100]))
    return _STRETCHES_A_BLOCK if n_tested < _MANY_VARIANTS else _STRETCHES_AMONG_MANY


def measure_fit(
    z: np.ndarray,
    factor: np.ndarray,
    usable: np.ndarray,
    n_people: int,
    most: int = _STRETCHES_A_BLOCK,
) -> LdFit:
    """`usable` marks the variants to try: observed, and common enough for their LD to be known."""
    at = np.flatnonzero(usable)
    count = min(len(at) // _STRETCH, most)
    if not count:
        return LdFit()
    starts = np.linspace(0, len(at) - _STRETCH, count).astype(int)
    rows = at[starts[:, None] + np.arange(_STRETCH)]
    columns = factor.T[rows]
    correlation = columns @ columns.transpose(0, 2, 1)
    return LdFit(_misfit(z[rows], correlation, n_people), *_proxies(z[rows], correlation))


def _misfit(z: np.ndarray, correlation: np.ndarray, n_people: int) -> np.ndarray:
    ridged = correlation + CONSTANTS.ridge * np.eye(_STRETCH, dtype=np.float32)
    lowers = (checked(scipy.linalg.lapack.spotrf(each.T, lower=True)) for each in ridged)
    roots = np.array([checked(scipy.linalg.lapack.strtri(lower, lower=True)) for lower in lowers])
    inverse = roots.transpose(0, 2, 1) @ roots
    precision = np.einsum("sii->si", inverse)
    error = np.einsum("sij,sj->si", inverse, z) / precision
    in_reference = (precision - CONSTANTS.ridge * (inverse**2).sum(axis=2)) / precision**2
    # Generalised cross-validation: a reference predicts its own people better than any others.
    freedom = _STRETCH - CONSTANTS.ridge * precision.sum(axis=1, keepdims=True)
    expected = in_reference / (1 - freedom / n_people) ** 2 + _FLOOR + _FLOOR_BY_PEOPLE / n_people
    # Signal widens the errors, though by less than it does the z-scores: much of it is predicted.
    expected *= np.sqrt(np.maximum(np.mean(z**2, axis=1, keepdims=True), 1))
    return np.minimum(error**2 / expected, _CAP).mean(axis=1)


def _proxies(z: np.ndarray, correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first = np.repeat(np.arange(_STRETCH - _LAGS), _LAGS)
    near = first + np.tile(np.arange(1, _LAGS + 1), _STRETCH - _LAGS)
    size = np.abs(z)

    def excess(second: np.ndarray) -> np.ndarray:
        """Gaps that are next to nothing, less as many as the slightly wider ones predict."""
        gap = np.abs(size[:, first] - size[:, second])
        return (1.5 * (gap < _PROXY_GAP) - 0.5 * (gap < 3 * _PROXY_GAP)) * (size[:, first] > 0.5)

    # Rounding makes proxies of distant variants too.
    beyond_chance = excess(near) - excess((near + _STRETCH // 2) % _STRETCH)
    loose = np.abs(correlation[:, first, near]) < _TIED
    return beyond_chance.sum(axis=1), (beyond_chance * loose).sum(axis=1)


def mismatch(fits: Sequence[LdFit]) -> str | None:
    """The evidence that the reference is not of the GWAS's population, if it is clear."""
    misfit, proxies, untied = (
        np.concatenate([getattr(fit, name) for fit in [LdFit(), *fits]])
        for name in ("misfit", "proxies", "untied")
    )
    if len(misfit) < _ENOUGH_STRETCHES:
        return None
    if _surely_above(misfit, _MOST_MISFIT):
        return (
            f"z-scores miss what their neighbours predict by {misfit.mean():.1f} times the "
            "variance that the reference's LD allows"
        )
    if _surely_above(untied, _MOST_UNTIED_RATE * _STRETCH) and _surely_above(
        untied - _MOST_UNTIED_SHARE * proxies, 0
    ):
        share = min(untied.sum() / max(proxies.sum(), 1), 1)
        return f"{share:.0%} of neighbours with one z-score are in no strong LD in the reference"
    return None


def _surely_above(values: np.ndarray, limit: float) -> bool:
    """By two standard errors, and by more where few values leave that error itself uncertain."""
    error = values.std(ddof=1) / np.sqrt(len(values))
    return bool(values.mean() - (2 + 8 / len(values)) * error > limit)
