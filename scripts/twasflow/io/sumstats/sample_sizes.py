"""Which variants were tested in too few people for their z-scores to sit beside the others."""

from dataclasses import dataclass

import numpy as np

from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.io.associations.zscores import rounding_error

# LD score regression's rule: under two thirds of the 90th percentile.
_LOW_SHARE, _USUAL_PERCENTILE = 2 / 3, 90
# A size that is only implied also moves with imputation quality and with large effects.
_LOW_IMPLIED_SHARE = 1 / 2
# Against a stated size, fewer variants than this that look small are just poorly imputed.
_SHARE_TO_OVERRULE = 0.1
_COMMON, _ENOUGH_COMMON, _ENOUGH_LOW = 0.1, 50, 20
# The variants tested in everyone imply one size: these percentiles are within this factor.
_PLATEAU, _PLATEAU_WIDTH = (85, 95), 1.15


@dataclass(frozen=True)
class LowSampleSizes:
    low: np.ndarray
    # The role of the column that told, or "se".
    told_by: str
    # Whether the standard errors deny that those variants had fewer people.
    denied: bool = False


def low_sample_size(n: np.ndarray) -> np.ndarray:
    """NaN is not low."""
    known = n[np.isfinite(n)]
    if not len(known):
        return np.zeros(len(n), bool)
    return n < _LOW_SHARE * np.percentile(known, _USUAL_PERCENTILE)


def find_low_sample_sizes(
    stated: dict[str, np.ndarray], se: np.ndarray, frequency: np.ndarray, genotypes: Frequencies
) -> LowSampleSizes:
    """Judge one chromosome by the first of `stated` that varies, or else by the standard errors.

    A column that holds one number is the study's size, and says nothing of each variant's.
    """
    for role, n in stated.items():
        known = n[np.isfinite(n)]
        if len(known) and known.min() < known.max():
            low = low_sample_size(n)
            if np.count_nonzero(low) < _ENOUGH_LOW:
                return LowSampleSizes(low, role)
            implied = _implied(se, frequency, genotypes)[0]
            fewer, rest = (implied[rows & np.isfinite(implied)] for rows in (low, ~low))
            denied = min(len(fewer), len(rest)) >= _ENOUGH_LOW
            return LowSampleSizes(
                low, role, bool(denied and np.median(fewer) > np.median(rest) * 0.9)
            )
    least, most = _implied(se, frequency, genotypes)
    if np.isfinite(least).any():
        lower, usual, upper = np.nanpercentile(least, [_PLATEAU[0], _USUAL_PERCENTILE, _PLATEAU[1]])
        if upper < _PLATEAU_WIDTH * lower:
            low = most < _LOW_IMPLIED_SHARE * usual
            is_stated = any(np.isfinite(n).any() for n in stated.values())
            if not is_stated or low.mean() >= _SHARE_TO_OVERRULE:
                return LowSampleSizes(low, "se")
    return LowSampleSizes(np.zeros(len(se), bool), "se")


def _implied(
    se: np.ndarray, frequency: np.ndarray, genotypes: Frequencies
) -> tuple[np.ndarray, np.ndarray]:
    """1 / (f (1 - f) se²) is N up to a factor. Its least for common variants, and its most for all.

    Both are NaN unless the standard errors follow the frequencies, as those per allele do.
    """
    se, given = se.astype(float), frequency[np.isfinite(frequency)]
    own = len(given) > len(se) / 2 and given.min() < given.max()
    frequency = (frequency if own else genotypes.frequency).astype(float)
    minor = np.minimum(frequency, 1 - frequency)
    nothing = np.full(len(se), np.nan)
    with np.errstate(all="ignore"):
        spread = np.log(minor * (1 - minor))
        fitted = (minor >= 0.01) & (se > 0)
        common = fitted & (minor >= _COMMON)
        if np.count_nonzero(common) < _ENOUGH_COMMON:
            return nothing, nothing
        covariance = np.cov(spread[fitted], np.log(se[fitted]))
        # The slope should be -1/2.
        if not -0.8 < covariance[0, 1] / covariance[0, 0] < -0.3:
            return nothing, nothing
        error = rounding_error(frequency) if own else 3 * minor / np.sqrt(genotypes.minor_count)
        rarest, se_error = np.maximum(minor - error, 0), rounding_error(se)
        least = np.where(common, 1 / (minor * (1 - minor) * (se + se_error) ** 2), np.nan)
        return least, 1 / (rarest * (1 - rarest) * (se - se_error) ** 2)
