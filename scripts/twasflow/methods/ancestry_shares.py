"""Who is in a pooled meta-analysis, from its allele frequencies and sample sizes."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from twasflow.data.members import Members
from twasflow.data.sampling import EVEN_SHARE

_SAMPLE, _ENOUGH, _AT_ONCE = 20_000, 50, 100_000
_COMMON = 0.05
# A share stays above this, so that every variant has a column of LD.
_LEAST_SHARE = 1e-4
# No variant's squared misfit counts for more than this many times the median's.
_CAP = 20
# What a frequency may be rounded by.
_ROUNDING = 0.003
# The error in a share, when a variant's N is that of some ancestries exactly.
_SHARE_ERROR = 0.015
# What a reference's sampling, and imputation, leave a variant's information off by.
_INFORMATION_ERROR = 0.06
_ROUNDS = 20


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray
    # METAL averages frequencies with the weights of the effects, and most programs by N.
    by_information: bool
    # The variance of the frequencies around the mixture's, beyond sampling, over f (1 - f). It is
    # about twice the Fst between the GWAS and the mixture. NaN without frequencies.
    misfit: float

    def parts(self, tested: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """References by variants: their weights in the pooled frequency."""
        parts = self.shares[:, None] * tested * (variances + 1e-6 if self.by_information else 1)
        return parts / parts.sum(axis=0)


def fit_mixture(
    frequency: np.ndarray,
    tested: np.ndarray,
    members: Members,
    n_people: np.ndarray,
    given: np.ndarray | None = None,
) -> Mixture | None:
    """None if too few frequencies are known. Both arrays are the GWAS's, by variant."""
    # Here, as reading any GWAS imports this module.
    from scipy.optimize import least_squares

    rows = _with_everyone(frequency, tested, members)
    if not len(rows) or np.ptp(frequency[rows]) == 0:
        return None
    theirs, ours, variances = (
        frequency[rows],
        members.frequencies[:, rows],
        members.variances[:, rows],
    )
    spread = ours.mean(axis=0) * (1 - ours.mean(axis=0))

    def errors(shares: np.ndarray, by_information: bool) -> np.ndarray:
        parts = Mixture(shares, by_information, 0).parts(np.ones(1), variances)
        return (theirs - (parts * ours).sum(axis=0)) / np.sqrt(spread)

    def fitted(by_information: bool) -> Mixture:
        shares = given
        if shares is None:
            shares = least_squares(
                lambda own: np.append(errors(own, by_information), own.sum() - 1),
                np.full(len(ours), 1 / len(ours)),
                bounds=(_LEAST_SHARE, 1),
                loss="soft_l1",
                f_scale=0.1,
            ).x
        shares = shares / shares.sum()
        squares = errors(shares, by_information) ** 2
        parts = Mixture(shares, by_information, 0).parts(np.ones(1), variances)
        misfit = np.minimum(squares, _CAP * np.median(squares)).mean()
        misfit -= (_sampling_variance(parts, variances, n_people) / spread).mean()
        return Mixture(shares, by_information, float(misfit))

    return min(map(fitted, (False, True)), key=lambda each: each.misfit)


def information_shares(se: np.ndarray, tested: np.ndarray, members: Members) -> np.ndarray | None:
    """The shares that make up 1 / se² from the references' variances, if any do."""
    from scipy.optimize import least_squares

    if not len(rows := _with_everyone(se, tested, members)):
        return None
    design = (members.variances[:, rows] * se[rows] ** 2).T
    design /= np.median(design)
    fit = least_squares(
        lambda sizes: np.log(design @ sizes),
        np.full(len(members.names), 1 / len(members.names)),
        bounds=(_LEAST_SHARE, np.inf),
        loss="cauchy",
        f_scale=_INFORMATION_ERROR,
    )
    return fit.x / fit.x.sum() if np.median(np.abs(fit.fun)) < _INFORMATION_ERROR else None


def _with_everyone(values: np.ndarray, tested: np.ndarray, members: Members) -> np.ndarray:
    """A sample of the common variants that have a value, and no ancestry missing. Or none."""
    known = ~np.isnan(values) & (members.rows >= 0).all(axis=0)
    known &= np.abs(members.frequencies.mean(axis=0) - 0.5) < 0.5 - _COMMON
    if np.count_nonzero(known) < _ENOUGH:
        return np.empty(0, int)
    rows = np.flatnonzero(known & (tested >= 0.98 * np.quantile(tested[known], 0.95)))
    return rows[:: len(rows) // _SAMPLE + 1]


def _sampling_variance(
    parts: np.ndarray, variances: np.ndarray, n_people: np.ndarray
) -> np.ndarray:
    """Of a mixture's frequency. An allele that a reference lacks may have a copy or two."""
    people = n_people[:, None]
    return (parts**2 * (variances + 2 / people) / (4 * people)).sum(axis=0)


@dataclass(frozen=True)
class Attendance:
    """By variant. `tested` is references by variants, as in Sampling."""

    tested: np.ndarray
    expected_frequency: np.ndarray
    # How many standard deviations the GWAS's frequency is from the closest that could be.
    distance: np.ndarray


def find_attendance(
    frequency: np.ndarray,
    tested: np.ndarray,
    members: Members,
    n_people: np.ndarray,
    mixture: Mixture,
    shares: np.ndarray,
    of_information: bool,
) -> Attendance:
    """Which ancestries each variant was tested in: the posterior mean over all their subsets.

    It has either all the people of a subset, or an even part of them. How often each of those
    happens is learned from the variants themselves. `tested` is a share of the people, or else
    `of_information`, as a standard error gives it. `shares` are the references' of the same.
    """
    subsets = np.array(list(product([1.0, 0.0], repeat=len(n_people)))[:-1])

    def sizes_of(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """What `tested` would be for each subset, and its error."""
        if not of_information:
            return (subsets @ shares)[:, None], _SHARE_ERROR
        parts = shares[:, None] * (members.variances[:, rows] + 1e-6)
        copies = (n_people[:, None] * members.variances[:, rows] + 1) / (parts / parts.sum(0)) ** 2
        return subsets @ parts / parts.sum(axis=0), 3 * _SHARE_ERROR + (1 / copies).sum(0) ** 0.5

    def weigh(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Likelihoods, of all and of part of each subset; and each's frequencies and distances."""
        ours, variances = members.frequencies[:, rows], members.variances[:, rows]
        expected, errors = np.empty((2, len(subsets), len(rows)))
        for at, subset in enumerate(subsets):
            parts = mixture.parts(subset[:, None], variances)
            expected[at] = (parts * ours).sum(axis=0)
            drift = np.fmax(mixture.misfit, 0) * expected[at] * (1 - expected[at])
            errors[at] = np.sqrt(
                _sampling_variance(parts, variances, n_people) + drift + _ROUNDING**2
            )
        distances = np.abs(frequency[rows] - expected) / errors
        # Student's t with 7 degrees of freedom, so that one wrong frequency decides nothing.
        fit = np.nan_to_num((1 + distances**2 / 7) ** -4 / errors, nan=1.0)
        # Someone with the allele must have been tested.
        fit *= (subsets @ variances > 0) + 1e-12
        sizes, error = sizes_of(rows)
        excess = (np.minimum(tested[rows], 1) - sizes) / error
        whole = np.exp(-(excess**2) / 2) / (error * np.sqrt(2 * np.pi))
        return np.array([whole, (excess < 2) / (sizes + error)]) * fit, expected, distances

    observed = np.flatnonzero(tested > 0)
    likelihoods = weigh(observed[:: len(observed) // _SAMPLE + 1])[0]
    prior = np.ones((2, len(subsets), 1))
    for _ in range(_ROUNDS):
        prior = _normalised(prior * likelihoods).sum(axis=2, keepdims=True) + 1
    found = Attendance(
        np.zeros(members.rows.shape, np.float32),
        (mixture.shares @ members.frequencies).astype(np.float32),
        np.full(len(tested), np.nan, np.float32),
    )
    for rows in np.array_split(observed, len(observed) * len(subsets) // (8 * _AT_ONCE) + 1):
        likelihoods, expected, distances = weigh(rows)
        (whole, part), sizes = _normalised(prior * likelihoods), sizes_of(rows)[0]
        found.tested[:, rows] = subsets.T @ (whole + part * np.minimum(tested[rows] / sizes, 1))
        found.expected_frequency[rows] = ((whole + part) * expected).sum(axis=0)
        possible = sizes >= EVEN_SHARE * np.minimum(tested[rows], 1)
        found.distance[rows] = np.where(possible, distances, np.inf).min(axis=0)
    return found


def _normalised(probabilities: np.ndarray) -> np.ndarray:
    return probabilities / probabilities.sum(axis=(0, 1))
