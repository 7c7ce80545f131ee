"""Pool one trait's separate GWAS, allowing for their scales and for people that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import chdtrc, chdtri

from twasflow.data.gwas import GENOME_WIDE_P, GwasSummary
from twasflow.data.members import Members
from twasflow.data.sampling import Sampling
from twasflow.errors import InputError
from twasflow.qc import QcRow, warning

# Stretches of this length count as independent.
_STRETCH_BASES = 1_000_000
# The variance of the count of an allele with a frequency of 5%.
_COMMON_VARIANCE = 0.095
# Studies on one scale have about the same information for each person.
_SAME_SCALE = 1.5
# What Cochran's Q, summed over the hits, must fall by for one weighting to be the better.
_CLEARLY_BETTER = 10
_CLEAR_Z, _ENOUGH_HITS, _OPPOSED_SHARE, _OTHER_SCALE = 3, 8, 0.9, 3
_SAMPLE, _ENOUGH_STRETCHES, _SURE_ERRORS = 200_000, 8, 4
# A chi-square counts as 9 at most, which leaves a null one this mean.
_CAP, _CAPPED_MEAN = 9, 0.995
_SAME_DATA, _MOST_BETWEEN_REFERENCES = 0.9, 0.2


@dataclass(frozen=True)
class StudyScores:
    """One GWAS, on the trait's variants."""

    name: str
    # Its place among the trait's references.
    reference: int
    z: np.ndarray
    se: np.ndarray
    # The share of its people in whom each variant was tested; zero where z is NaN.
    tested: np.ndarray
    # Its full size, effective if it has cases; and the same as its standard errors imply, which
    # depends on its scale. NaN is unknown.
    n: float
    implied_n: float


@dataclass(frozen=True)
class Pooling:
    """How the studies were put together. Arrays are by study."""

    names: list[str]
    # A variant's information is this, times its variance and the share tested.
    sizes: np.ndarray
    # What puts a study's effects on the scale of the first that has standard errors.
    scales: np.ndarray
    # Of the studies' errors, through shared people.
    correlation: np.ndarray


def study_on(
    members: Members,
    name: str,
    reference: int,
    z: np.ndarray,
    se: np.ndarray,
    sampling: Sampling,
    summary: GwasSummary,
) -> StudyScores:
    """From a study's arrays by the rows of its own reference."""
    tested = sampling.tested[0] if sampling.tested.size else np.ones(len(z))
    z, se, tested = (members.gather(reference, each).astype("f4") for each in (z, se, tested))
    tested[np.isnan(z)] = 0
    variance = members.variances[reference]
    used = (se > 0) & (tested > 0) & (variance > _COMMON_VARIANCE)
    sizes = 1 / (se[used].astype(float) ** 2 * variance[used] * tested[used])
    implied = float(np.median(sizes)) if used.any() else np.nan
    n = summary.n if np.isnan(summary.n_effective) else summary.n_effective
    return StudyScores(name, reference, z * members.signs[reference], se, tested, n, implied)


def plan_pooling(
    studies: Sequence[StudyScores], variances: np.ndarray, sites: np.ndarray, trait: str
) -> tuple[Pooling, list[QcRow]]:
    """`variances` is references by variants, and `sites` are the variants' site keys."""
    stretches = sites // _STRETCH_BASES
    z, exposure = _on_rows(studies, variances, _hits(studies, stretches))
    sizes, scales, qc = _choose_sizes(studies, z, exposure, trait)
    _check_effects(studies, z, exposure * sizes[:, None], trait)
    sample = np.arange(0, len(sites), len(sites) // _SAMPLE + 1)
    z, exposure = _on_rows(studies, variances, sample)
    common = np.array([variances[study.reference, sample] > _COMMON_VARIANCE for study in studies])
    correlation = np.eye(len(studies))
    for pair in map(list, combinations(range(len(studies)), 2)):
        used = (common[pair] & (exposure[pair] > 0)).all(axis=0)
        information = exposure[pair][:, used] * sizes[pair, None]
        if shared := _error_correlation(z[pair][:, used], information, stretches[sample][used]):
            allowed, row = _judge_overlap(studies[pair[0]], studies[pair[1]], shared, trait)
            correlation[pair, pair[::-1]] = allowed
            qc.append(row)
    for study, size in zip(studies, sizes, strict=True):
        text = f"{study.name} has {size / sizes.sum():.1%} of the weight"
        qc.append(QcRow(trait, "study", int(np.count_nonzero(study.tested)), 0, text, "variants"))
    return Pooling([study.name for study in studies], sizes, scales, correlation), qc


def _on_rows(
    studies: Sequence[StudyScores], variances: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Studies by those variants: z, and the information for each unit of a study's size."""
    z = np.nan_to_num([study.z[rows] for study in studies])
    return z, np.array(
        [own.tested[rows] * variances[own.reference, rows] for own in studies], float
    )


def _hits(studies: Sequence[StudyScores], stretches: np.ndarray) -> np.ndarray:
    """The strongest variant of each stretch, if it is significant whatever the studies' weights."""
    chi_square = sum(np.nan_to_num(study.z) ** 2 for study in studies)
    rows = np.flatnonzero(chi_square > chdtri(len(studies), GENOME_WIDE_P))
    rows = rows[np.argsort(-np.asarray(chi_square)[rows], kind="stable")]
    return rows[np.unique(stretches[rows], return_index=True)[1]]


def _choose_sizes(
    studies: Sequence[StudyScores], z: np.ndarray, exposure: np.ndarray, trait: str
) -> tuple[np.ndarray, np.ndarray, list[QcRow]]:
    """By the standard errors if they are on one scale, and else by N. The arrays are the hits'."""
    n, implied = np.array([[study.n, study.implied_n] for study in studies]).T
    per_person = implied / n
    if not np.isnan(implied).any():

        def cochran(sizes: np.ndarray) -> float:
            roots = np.sqrt(exposure * sizes[:, None])
            return (z**2).sum() - ((roots * z).sum(axis=0) ** 2 / (roots**2).sum(axis=0)).sum()

        # Few cases make for little information too, on the same scale. Only the hits can tell.
        if (
            np.isnan(n).any()
            or per_person.max() < _SAME_SCALE * per_person.min()
            or cochran(implied) < cochran(n) - _CLEARLY_BETTER
        ):
            return implied, np.ones(len(studies)), []
    if lacking := [study.name for study in studies if np.isnan(study.n)]:
        raise InputError(
            f"Trait {trait}: not all its studies have standard errors, so they are weighted by "
            f"their sizes, and {lacking[0]} has none. Give that study's `n:`."
        )
    first = int(np.isnan(per_person).argmin())
    unit = np.nan_to_num(per_person[first], nan=1)
    scales = np.nan_to_num(np.sqrt(per_person / unit), nan=1)
    others = [
        f"{study.name} (by {1 / scale:.3g} times)"
        for study, scale in zip(studies, scales, strict=True)
        if max(scale, 1 / scale) ** 2 >= _SAME_SCALE
    ]
    text = (
        f"the effects of {', '.join(others)} are on another scale than those of "
        f"{studies[first].name}, so the studies are weighted by their sizes. For cases and "
        "controls, `n:` should then be the effective size, 4 / (1 / cases + 1 / controls)."
    )
    return n * unit, scales, [warning(trait, text)] if others else []


def _check_effects(
    studies: Sequence[StudyScores], z: np.ndarray, information: np.ndarray, trait: str
) -> None:
    """Hold each study's effects at the hits against the rest's, from the smallest study up."""
    scores = z * np.sqrt(information)
    for at in np.argsort(information.sum(axis=1)):
        rest = information.sum(axis=0) - information[at]
        their_z = (scores.sum(axis=0) - scores[at]) / np.sqrt(np.maximum(rest, 1e-30))
        clear = np.minimum(np.abs(z[at]), np.abs(their_z)) > _CLEAR_Z
        if np.count_nonzero(clear) < _ENOUGH_HITS:
            continue
        ratios = z[at, clear] / their_z[clear] * np.sqrt(rest[clear] / information[at, clear])
        found = f"Trait {trait}: at {len(ratios)} loci, the effects of {studies[at].name} are"
        if np.mean(ratios < 0) >= _OPPOSED_SHARE:
            raise InputError(
                f"{found} mostly opposite to the other studies'. Check which allele each file's "
                "effects are for, and that all code the trait the same way round."
            )
        size = np.median(np.abs(ratios))
        if max(size, 1 / size) > _OTHER_SCALE and any(np.isnan(own.n) for own in studies):
            raise InputError(
                f"{found} about {size:.2g} times the other studies', so their scales differ. "
                "Give each study's `n:`, by which they will be weighted."
            )


def _error_correlation(z: np.ndarray, information: np.ndarray, stretches: np.ndarray) -> float:
    """Of two studies, or zero if it is in doubt.

    Shared effects correlate z-scores too, but they cancel in the difference of two estimates, whose
    variance only shared people can lower.
    """
    groups = np.unique(stretches, return_inverse=True)[1]
    if groups.max(initial=0) + 1 < _ENOUGH_STRETCHES:
        return 0.0
    roots = np.sqrt(information / information.sum(axis=0))
    lacking = 1 - np.minimum((roots[1] * z[0] - roots[0] * z[1]) ** 2, _CAP) / _CAPPED_MEAN
    lacking, room = np.bincount(groups, lacking), np.bincount(groups, 2 * roots[0] * roots[1])
    estimate = lacking.sum() / room.sum()
    error = np.linalg.norm(lacking - estimate * room) / room.sum()
    # Genomic control lowers that variance too, but correlates nothing.
    estimate = min(estimate, np.mean(z[0] * z[1]) / min(np.sqrt((z**2).mean(axis=1).prod()), 1))
    return float(estimate) if estimate > (_SURE_ERRORS + 20 / len(room)) * error else 0.0


def _judge_overlap(
    one: StudyScores, other: StudyScores, correlation: float, trait: str
) -> tuple[float, QcRow]:
    """The correlation to allow for, and what to say of it."""
    found = f"the errors of {one.name} and {other.name} have a correlation of {correlation:.2f}"
    if correlation > _SAME_DATA:
        raise InputError(f"Trait {trait}: {found}, so they are of the same people. Keep one.")
    if one.reference == other.reference:
        return correlation, warning(trait, f"{found}, as if they shared people. It is allowed for.")
    if correlation > _MOST_BETWEEN_REFERENCES:
        raise InputError(
            f"Trait {trait}: {found}, so they share people, yet they have different references. "
            "Keep one, or give both the same `reference`."
        )
    return 0.0, warning(trait, f"{found}. Check that they share no people.")


def pool(
    studies: Sequence[StudyScores], pooling: Pooling, variances: np.ndarray
) -> tuple[np.ndarray, Sampling]:
    """The fixed-effect z-scores, and each reference's part in them."""
    z, sizes = np.full(variances.shape, np.nan), np.zeros(variances.shape)
    for reference in range(len(variances)):
        own = [at for at, study in enumerate(studies) if study.reference == reference]
        total, variance, score = np.zeros((3, variances.shape[1]))
        for at in own:
            root = np.sqrt(pooling.sizes[at] * studies[at].tested)
            score += root * np.nan_to_num(studies[at].z)
            total += root**2
            for other in np.flatnonzero(pooling.correlation[at]).tolist():
                other_root = np.sqrt(pooling.sizes[other] * studies[other].tested)
                variance += pooling.correlation[at, other] * root * other_root
        has = total > 0
        z[reference, has] = score[has] / np.sqrt(variance[has])
        sizes[reference, has] = total[has] ** 2 / variance[has]
    full = sizes.max(axis=1)
    shares, tested = full / full.sum(), (sizes / full[:, None]).astype(np.float32)
    if len(variances) == 1:
        return z[0], Sampling(shares, tested)
    information = sizes * variances
    with np.errstate(invalid="ignore"):
        pooled = np.nansum(np.sqrt(information) * z, axis=0) / np.sqrt(information.sum(axis=0))
    return pooled, Sampling(shares, tested, z.astype(np.float32))


def estimates_of(
    studies: Sequence[StudyScores], pooling: Pooling, variances: np.ndarray
) -> np.ndarray:
    """z and the standard error on the common scale, each as studies by variants.

    Where a file has no standard error, it follows from the study's size.
    """
    found = np.full((2, len(studies), variances.shape[1]), np.nan, np.float32)
    for at, study in enumerate(studies):
        has = study.tested > 0
        implied = (pooling.sizes[at] * study.tested[has] * variances[study.reference, has]) ** -0.5
        given = study.se[has] * pooling.scales[at]
        found[:, at, has] = study.z[has], np.where(given > 0, given, implied)
    return found


def heterogeneity_p(z: np.ndarray, se: np.ndarray, correlation: np.ndarray) -> float:
    """Cochran's test of one variant's effects, by study. NaN unless two studies have it."""
    has = np.flatnonzero(~np.isnan(z + se))
    if len(has) < 2:
        return np.nan
    inverse, z, roots = np.linalg.inv(correlation[np.ix_(has, has)]), z[has], 1 / se[has]
    cochran = z @ inverse @ z - (roots @ inverse @ z) ** 2 / (roots @ inverse @ roots)
    return float(chdtrc(len(has) - 1, max(cochran, 0)))
