"""Colocalise a window's signals with its models' eQTLs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twasflow.data.eqtls import GeneEqtls
from twasflow.data.window import Window
from twasflow.methods.coloc import colocalise

# An effect is clear in a tissue if it acts there, at one of its listed places, with this
# probability.
CLEAR = 0.5
# A signal keeps only the variants whose log Bayes factor is within this much of its best.
_KEPT_LOG_BAYES = 20


@dataclass(frozen=True)
class BayesFactors:
    """Of one effect. A variant that is not listed has a factor of one, and NaN is not tested."""

    # Rows of the variant table.
    variants: np.ndarray
    log_bayes: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """A signal against one clear eQTL that is in LD with it."""

    # The row of the eQTL's likeliest variant.
    eqtl: int
    factors: BayesFactors
    # PP0 to PP4, or NaN where the two studies share too few variants.
    hypotheses: np.ndarray
    # Rows of the models in whose tissue the eQTL is clear, and its probability in each.
    models: np.ndarray
    eqtl_pip: np.ndarray
    from_weights: bool


@dataclass(frozen=True)
class Colocalised:
    """Of one signal."""

    factors: BayesFactors
    comparisons: list[Comparison]


def clear_effects(eqtls: GeneEqtls) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Each effect's entries, its likeliest one, and its probability in each measured tissue."""
    if not len(eqtls.effect):
        return
    starts = np.flatnonzero(np.diff(eqtls.effect, prepend=-1))
    measured, edges = eqtls.probability[:-1], [*starts.tolist(), len(eqtls.effect)]
    by_tissue, by_entry = np.add.reduceat(measured, starts, axis=1), measured.sum(axis=0)
    for effect in np.flatnonzero(by_tissue.max(axis=0) >= CLEAR).tolist():
        entries = slice(*edges[effect : effect + 2])
        yield entries, entries.start + int(by_entry[entries].argmax()), by_tissue[:, effect]


def single_effect(z: np.ndarray, information: np.ndarray) -> np.ndarray:
    """SuSiE's log Bayes factors, with the prior variance that suits the best variant."""
    best = (z**2 / np.maximum(information, 0.1)).max()
    variance = max(best - 1, 1)
    return (variance * z**2 / (1 + variance * information) - np.log1p(variance * information)) / 2


def colocalise_models(
    window: Window, signals: Sequence[tuple[np.ndarray, np.ndarray]], information: np.ndarray
) -> list[Colocalised]:
    """A signal is the places of the variants in LD with it, and z with the others taken out.

    `information` is below one for an imputed variant. As in coloc, z is taken at face value.
    A pair is compared on the variants that either lists, so that their factors alone give the
    result. An eQTL is placed by all of a gene's tissues together.
    """
    trait = np.zeros((len(signals), len(window.variants)))
    linked, listed = np.zeros((2, *trait.shape), bool)
    for number, (variants, z) in enumerate(signals):
        log_bayes = single_effect(z[variants], information[variants])
        kept = log_bayes > log_bayes.max() - _KEPT_LOG_BAYES
        trait[number, variants[kept]] = log_bayes[kept]
        linked[number, variants] = listed[number, variants[kept]] = True
    found = [
        Colocalised(BayesFactors(window.variants[own], log_bayes[own]), [])
        for own, log_bayes in zip(listed, trait, strict=True)
    ]
    for fit in window.eqtls:
        eqtls = fit.eqtls
        if not linked[:, eqtls.variant].any():
            continue
        for entries, best, pips in clear_effects(eqtls):
            places, acts = eqtls.variant[entries], pips >= CLEAR
            for signal in np.flatnonzero(linked[:, places].any(axis=1)):
                log_bayes = np.full(len(window.variants), np.nan)
                log_bayes[eqtls.cis], log_bayes[places] = 0, eqtls.log_bayes[entries]
                both = np.union1d(np.flatnonzero(listed[signal]), places)
                own = both[log_bayes[both] != 0]
                comparison = Comparison(
                    eqtl=int(window.variants[eqtls.variant[best]]),
                    factors=BayesFactors(window.variants[own], log_bayes[own]),
                    hypotheses=colocalise(trait[None, signal, both], log_bayes[None, both])[0, 0],
                    models=window.models[fit.models[acts]],
                    eqtl_pip=np.minimum(pips[acts], 1),
                    from_weights=bool(eqtls.from_weights),
                )
                found[signal].comparisons.append(comparison)
    return found
