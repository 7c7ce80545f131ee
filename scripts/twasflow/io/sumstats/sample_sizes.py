"""The share of a GWAS's people in whom each variant was tested."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from twasflow.data.sampling import EVEN_SHARE
from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.io.associations.zscores import rounding_error
from twasflow.qc import QcRow, warning

# With less than this share of its chromosome's usual size, a variant's z is more harm than help.
LEAST_SHARE, _USUAL_PERCENTILE = 0.05, 90
# A size that is only implied also falls with imputation quality, and where covariates explain a
# variant. Those give a smooth tail. Lost cohorts leave many variants far down, or set apart.
_LOW_IMPLIED, _VERY_LOW_IMPLIED, _MANY, _FEW_BETWEEN = 0.8, 0.5, 0.1, 0.2
_COMMON, _ENOUGH_COMMON, _ENOUGH_LOW = 0.1, 50, 20
# The variants tested in everyone imply one size: these percentiles are within this factor.
_PLATEAU, _PLATEAU_WIDTH = (85, 95), 1.15


@dataclass(frozen=True)
class SampleSizes:
    # Of the largest size.
    share: np.ndarray
    too_few: np.ndarray
    # The role of the column that told, or "se".
    told_by: str
    qc: list[QcRow]


def find_sample_sizes(
    numbers: dict[str, np.ndarray], genotypes: Frequencies, edges: np.ndarray, label: str
) -> SampleSizes:
    """By the effective size or the size if it varies, or else by the standard errors.

    A column that holds one number is the study's size, and says nothing of each variant's.
    `numbers` has the columns by role, and `edges` part the chromosomes.
    """
    known = {role: numbers[role][numbers[role] > 0] for role in ("n_effective", "n")}
    role = next((role for role, n in known.items() if len(n) and n.min() < n.max()), "se")
    share, too_few = np.ones(len(numbers["se"]), np.float32), np.zeros(len(numbers["se"]), bool)
    denied = False
    # X is often tested in fewer people throughout.
    for at in (slice(*ends) for ends in pairwise(edges) if ends[0] < ends[1]):
        ours = Frequencies(genotypes.frequency[at], genotypes.minor_count[at])
        errors = numbers["se"][at], numbers["frequency"][at], ours
        if role == "se":
            share[at] = _implied_share(_implied(*errors), any(map(len, known.values())))
        else:
            n = numbers[role][at]
            typical = np.median(n[n > 0] if (n > 0).any() else known[role])
            share[at] = np.where(n >= 0, n, typical) / known[role].max()
            low = share[at] < _LOW_IMPLIED * np.percentile(share[at], _USUAL_PERCENTILE)
            if np.count_nonzero(low) >= _ENOUGH_LOW:
                denied |= _denies(_implied(*errors)[0], low)
        too_few[at] = share[at] <= LEAST_SHARE * np.percentile(share[at], _USUAL_PERCENTILE)
    qc = []
    if count := int(np.count_nonzero((share < EVEN_SHARE) & ~too_few)):
        source = "their standard errors" if role == "se" else f"the file's {role}"
        text = f"tested in under {EVEN_SHARE:.0%} of the people by {source}, which is allowed for"
        qc.append(QcRow(label, "uneven sample size", count, 0, text, "variants"))
    if denied:
        text = (
            f"variants with a low {role} have standard errors as small as the others'. "
            f"If that column is no sample size, write `columns: {{{role}: none}}`."
        )
        qc.append(warning(label, text))
    return SampleSizes(share, too_few, role, qc)


def _denies(implied: np.ndarray, low: np.ndarray) -> bool:
    fewer, rest = (implied[rows & np.isfinite(implied)] for rows in (low, ~low))
    enough = min(len(fewer), len(rest)) >= _ENOUGH_LOW
    return bool(enough and np.median(fewer) > np.median(rest) * EVEN_SHARE)


def _implied_share(implied: np.ndarray, is_stated: bool) -> np.ndarray | float:
    least, likeliest, most = implied
    if not np.isfinite(least).any():
        return 1.0
    lower, usual, upper = np.nanpercentile(least, [_PLATEAU[0], _USUAL_PERCENTILE, _PLATEAU[1]])
    if upper >= _PLATEAU_WIDTH * lower:
        return 1.0
    low, very_low = most < _LOW_IMPLIED * usual, most < _VERY_LOW_IMPLIED * usual
    between = ~low & (most < EVEN_SHARE * usual)
    is_apart = low.mean() >= _MANY and between.sum() < _FEW_BETWEEN * low.sum()
    if not (is_apart or very_low.mean() >= _MANY):
        low = very_low & (not is_stated)
    return np.where(low, likeliest / usual, 1)


def _implied(se: np.ndarray, frequency: np.ndarray, genotypes: Frequencies) -> np.ndarray:
    """1 / (f (1 - f) se²) is N up to a factor: its least for common variants, itself, and its most.

    All are NaN unless the standard errors follow the frequencies, as those per allele do.
    """
    se, given = se.astype(float), frequency[np.isfinite(frequency)]
    own = len(given) > len(se) / 2 and given.min() < given.max()
    frequency = (frequency if own else genotypes.frequency).astype(float)
    minor = np.minimum(frequency, 1 - frequency)
    nothing = np.full((3, len(se)), np.nan)
    with np.errstate(all="ignore"):
        spread = np.log(minor * (1 - minor))
        fitted = (minor >= 0.01) & (se > 0)
        common = fitted & (minor >= _COMMON)
        if np.count_nonzero(common) < _ENOUGH_COMMON:
            return nothing
        covariance = np.cov(spread[fitted], np.log(se[fitted]))
        # The slope should be -1/2.
        if not -0.8 < covariance[0, 1] / covariance[0, 0] < -0.3:
            return nothing
        error = rounding_error(frequency) if own else 3 * minor / np.sqrt(genotypes.minor_count)
        rarest, se_error = np.maximum(minor - error, 0), rounding_error(se)
        least = np.where(common, 1 / (minor * (1 - minor) * (se + se_error) ** 2), np.nan)
        most = 1 / (rarest * (1 - rarest) * (se - se_error) ** 2)
        return np.array([least, 1 / (minor * (1 - minor) * se**2), most])
