"""Colocalise a window's signals with its models' eQTLs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twasflow.data.eqtls import GeneEqtls
from twasflow.data.window import Window
from twasflow.methods.coloc import colocalise

# An effect is clear in a tissue if it acts there, at one of its listed places, with this chance.
CLEAR = 0.5


@dataclass(frozen=True)
class Colocalised:
    """Of one signal: an entry for each model's clear eQTL that is in LD with it."""

    # Rows of the model table, and of the variant table for the eQTL's likeliest place.
    model: np.ndarray
    eqtl: np.ndarray
    pp3: np.ndarray
    pp4: np.ndarray
    from_weights: np.ndarray


def clear_effects(eqtls: GeneEqtls) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """Each effect's entries, its likeliest one, and its chance in each measured tissue."""
    for effect in np.unique(eqtls.effect):
        entries = np.flatnonzero(eqtls.effect == effect)
        chances = eqtls.chance[:-1, entries]
        if chances.sum(axis=1).max() >= CLEAR:
            yield entries, entries[chances.sum(axis=0).argmax()], chances.sum(axis=1)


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
    Variants that a signal or an eQTL does not list count as no evidence. An eQTL is placed by all
    of a gene's tissues, so a tissue's PP3 and PP4 are scaled by how likely it is to act there.
    """
    trait, linked = np.zeros((2, len(signals), len(window.variants)))
    for number, (variants, z) in enumerate(signals):
        trait[number, variants] = single_effect(z[variants], information[variants])
        linked[number, variants] = 1
    rows: list[list[tuple]] = [[] for _ in signals]
    for fit in window.eqtls:
        eqtls = fit.eqtls
        if not linked[:, eqtls.variant].any():
            continue
        for entries, best, chances in clear_effects(eqtls):
            places = eqtls.variant[entries]
            if not (near := np.flatnonzero(linked[:, places].any(axis=1))).size:
                continue
            own = np.full((1, len(window.variants)), np.nan)
            own[0, eqtls.cis], own[0, places] = 0, eqtls.log_bayes[entries]
            posteriors = colocalise(trait[near], own)[:, 0, 3:]
            acts = chances >= CLEAR
            for signal, pp in zip(near, posteriors, strict=True):
                if not np.isnan(pp[0]):
                    row = window.variants[eqtls.variant[best]]
                    rows[signal] += [
                        (model, row, *pp * chance / chances.max(), eqtls.from_weights)
                        for model, chance in zip(
                            window.models[fit.models[acts]], chances[acts], strict=True
                        )
                    ]
    columns = (np.reshape(own, (-1, 5)).T for own in rows)
    return [
        Colocalised(model.astype(int), eqtl.astype(int), pp3.copy(), pp4.copy(), weights > 0)
        for model, eqtl, pp3, pp4, weights in columns
    ]
