"""Fine-map one gene's eQTLs in all its tissues together, as a sum of single effects.

Each effect lies at one variant for all tissues, and tissues are independent given its size and
the noise that they share, so the cost is linear in them. With one tissue and one normal size this
is SuSiE (Wang et al. 2020). Numbers in brackets cite docs/model.md.
"""

from dataclasses import dataclass, replace

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.eqtls import GeneEqtls
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.methods.eqtls.shared_noise import SharedNoise


@dataclass(frozen=True)
class EqtlFit:
    eqtls: GeneEqtls
    # Tissues by variants: posterior mean effects on standardised genotypes.
    weights: np.ndarray
    # Each variant's probability of being an eQTL.
    pip: np.ndarray
    # The expected number of effects, by size and activity.
    counts: np.ndarray
    # Tissues by variants: what the effects leave of z, in units of its noise. NaN if untested.
    residual: np.ndarray


def fine_map_gene(
    z: np.ndarray,
    n: np.ndarray,
    factor: np.ndarray,
    places: np.ndarray,
    reference_people: float | np.ndarray,
    prior: EqtlPrior,
    settled_z: float | None = None,
) -> EqtlFit:
    """(3, 7). `z` is tissues by variants: root n times the correlation, NaN where untested.

    `n` is each tissue's sample size, or NaN. The LD is `factor`'F with unit columns, from
    `reference_people` other people, or infinity if it is the donors' own. `places` is
    `prior.place_weights` of the variants.
    """
    factor = np.asarray(factor, dtype=np.float32)
    untested, z = np.isnan(z), _filled(z, factor)
    strongest = (z**2).max(axis=1)
    n = np.where(np.isnan(n), np.maximum(prior.assumed_n, 2 * strongest), n)
    noise = 1 + strongest * (1 / reference_people + prior.untagged)
    scales = np.sqrt(n / noise)
    left = (z / np.sqrt(noise)[:, None]).astype(np.float32)

    shared, means = SharedNoise(prior, len(z)), np.concatenate([-prior.sizes, prior.sizes])
    grid = (
        means,
        (prior.spread * means) ** 2,
        np.tile(prior.size_weights, 2) / 2,
        np.array(prior.activities),
        np.array(prior.activity_weights),
    )
    log_prior = np.log(places * prior.presence + 1e-300)
    log_absent = np.log(1 - prior.presence + 1e-300)
    used, count, shape = prior.n_effects, prior.most_effects, z.shape
    fitted = np.zeros((count, *shape), np.float32)
    seen: dict[int, np.ndarray] = {}
    log_bayes, probabilities = np.zeros((2, count, shape[1]))
    moments = np.zeros((count, 3, shape[0] + 1, shape[1]), np.float32)
    counts = np.zeros((count, len(means), len(prior.activities)))
    # Few variants' matrix is smaller than the factor twice over. Only many tissues repay making it.
    ld = factor.T @ factor if shape[1] < 2 * min(len(factor), 50 * shape[0]) else None
    for _ in range(CONSTANTS.most_sweeps):
        moved = False
        for effect in range(used):
            own = left + fitted[effect]
            if effect in seen and np.abs(own - seen[effect]).max() < (settled_z or prior.settled_z):
                continue
            moved, seen[effect] = True, own
            log_bayes[effect], moments[effect], kinds = shared.weigh_effect(own, scales, *grid)
            log_odds = log_prior + log_bayes[effect]
            top = max(log_odds.max(), log_absent)
            odds = np.exp(log_odds - top)
            probabilities[effect] = odds / (odds.sum() + np.exp(log_absent - top))
            counts[effect] = kinds @ probabilities[effect].astype(np.float32)
            # The floor keeps denormal numbers, which are slow, out of the products.
            shares = np.where(probabilities[effect] > 1e-12, probabilities[effect], 0)
            in_z = (moments[effect, 1, :-1] * shares * scales[:, None]).astype(np.float32)
            fitted[effect] = (in_z @ factor.T) @ factor if ld is None else in_z @ ld
            left = own - fitted[effect]
        if used < count and probabilities[:used].sum(axis=1).min() > prior.sure:
            used += 1
        elif not moved:
            break
    probabilities, log_bayes, moments = probabilities[:used], log_bayes[:used], moments[:used]
    weighted = moments * probabilities[:, None, None, :]
    listed = _listed(probabilities, log_bayes, moments, weighted, prior)
    return EqtlFit(
        eqtls=replace(listed, reach_weights=prior.reach_weights),
        weights=weighted[:, 1, :-1].sum(axis=0),
        counts=counts.reshape(2 * count, len(prior.sizes), -1).sum(axis=0),
        pip=1 - np.prod(1 - probabilities, axis=0),
        residual=np.where(untested, np.nan, left),
    )


def _filled(z: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """A variant that one tissue did not test takes what its best proxy there implies."""
    z = np.array(z, dtype=float)
    for row in z:
        missing = np.isnan(row)
        if missing.all():
            raise ValueError("a tissue has no z-score")
        if missing.any():
            correlation = factor[:, missing].T @ factor[:, ~missing]
            best = np.abs(correlation).argmax(axis=1)
            row[missing] = correlation[np.arange(len(best)), best] * row[~missing][best]
    return z


def _listed(
    probabilities: np.ndarray,
    log_bayes: np.ndarray,
    moments: np.ndarray,
    weighted: np.ndarray,
    prior: EqtlPrior,
) -> GeneEqtls:
    least = np.where(probabilities.sum(axis=1) > prior.sure, prior.listed**2, prior.listed)
    if probabilities.shape[1] > prior.most_places:
        # Twins tie, and are listed together so that their order does not matter.
        last = np.partition(probabilities, -prior.most_places, axis=1)[:, -prior.most_places]
        least = np.maximum(least, last * 0.999)
    listed = probabilities >= least[:, None]
    effect, variant = np.nonzero(listed)
    acts, first, second = moments[effect, :, :, variant].transpose(1, 2, 0)
    mean, square = (moment / np.maximum(acts, 1e-20) for moment in (first, second))
    faint = np.einsum("ekts,es->kts", weighted, ~listed)
    faint_count = faint[0].sum(axis=1)
    return GeneEqtls(
        effect=effect.astype(np.int16),
        variant=variant,
        log_bayes=log_bayes[listed].astype(np.float32),
        probability=(acts * probabilities[listed]).astype(np.float32),
        mean=mean,
        variance=np.maximum(square - mean**2, 0),
        cis=np.arange(probabilities.shape[1]),
        faint_share=(faint[0, -1] / max(faint_count[-1], 1e-30)).astype(np.float32),
        faint_count=faint_count,
        faint_variance=faint[2].sum(axis=1) / np.maximum(faint_count, 1e-30),
    )
