"""Weigh each variant as the cause of each signal. Numbers in brackets cite docs/model.md."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from twasflow.methods.joint.priors import GENE_SIZES
from twasflow.methods.joint.records import Claims, Kind, States, Unclaimed
from twasflow.methods.joint.settings import DIRECT, SETTINGS, SIZE_SPREAD, SIZES, START
from twasflow.methods.joint.signals import Signals, log_bayes

# Where the search finds an ordinary variant: (16) at `least_odds`, for a large variance.
_FOUND_Z = math.sqrt(
    2 * np.log(SETTINGS.least_odds / START.variant_rates[0]) + np.log1p(SETTINGS.least_variance)
)


@dataclass(frozen=True)
class Effects:
    """The Bayes factors of one effect. Each signal's are over its largest, whose log is `unit`."""

    # Signals by SIZES by variants.
    found: np.ndarray
    unit: np.ndarray
    # SIZES by variants: the probability that such an effect would have been found.
    power: np.ndarray
    # The DIRECT sizes by variants: the Bayes factor of one more effect, in what the signals leave.
    left: np.ndarray


def weigh_effects(signals: Signals) -> Effects:
    sd, information, count = signals.noise_sd, signals.information, len(signals.found)
    found, unit = np.zeros((count, len(SIZES), len(sd))), np.zeros(count)
    for number, signal in enumerate(signals.found):
        own = signal.ld.variants
        score = signals.left[own] / sd[own] + signal.fitted[own]
        logs = _by_size(SIZES, score, information[own], sd[own])
        unit[number] = max(logs.max(), 0)
        found[number][:, own] = np.exp(logs - unit[number])
    # Single precision serves what is left.
    rest = np.array([signals.left / sd, information, sd], np.float32)
    sizes = SIZES.astype(np.float32)
    power = ndtr(np.outer(sizes, np.sqrt(rest[1]) / rest[2]) - _FOUND_Z)
    return Effects(found, unit, power, np.exp(_by_size(sizes[DIRECT], *rest), dtype=float))


def _by_size(
    sizes: np.ndarray, score: np.ndarray, information: np.ndarray, sd: np.ndarray
) -> np.ndarray:
    """The log Bayes factor of an effect that is normal around a size of either sign (23)."""
    means = sizes[:, None] / sd
    variances = (SIZE_SPREAD * means) ** 2
    shrunk = means / (1 + variances * information)
    pull = np.abs(shrunk * score)
    either_sign = pull + np.log((1 + np.exp(-2 * np.minimum(pull, 20))) / 2)
    return log_bayes(score, information, variances) - means * shrunk * information / 2 + either_sign


def unclaimed_of(
    signals: Signals, effects: Effects, classes: np.ndarray, states: States, claims: Claims
) -> Unclaimed:
    """(24, 25). `classes` is WindowGenes.variant_classes."""
    found, count = effects.found[:, DIRECT], len(signals.found)
    # Signals by stronger ones: the square of their correlation, where they cancel each other.
    strengths = np.array([signal.strength for signal in signals.found])
    masking = np.minimum(signals.correlations, 0) ** 2 * (strengths[:, None] < strengths)
    # Such a pair may be one untyped eQTL. Acting directly, it would fit as well as its gene does.
    measured = states.kind < Kind.AS_GIVEN
    shares = measured / np.maximum(np.bincount(states.gene, measured), 1)[states.gene]
    weights = shares[claims.state] * (np.exp(claims.log_bayes, dtype=float) @ GENE_SIZES)
    as_eqtl = (claims.signals == 1 << np.arange(count)[:, None]) @ weights
    return Unclaimed(
        nothing=np.exp(-effects.unit),
        direct=(found @ classes.T).transpose(0, 2, 1),
        untyped=masking.max(axis=0, initial=0) * as_eqtl,
        remainder=masking.max(axis=1, initial=0) * (found.max(axis=1) @ classes[1]),
        parent=masking.argmax(axis=1) if count else np.zeros(0, int),
    )
