"""Weigh each variant as the cause of each signal. Numbers in brackets cite docs/model.md."""

from dataclasses import dataclass

import numpy as np

from twasflow.methods.joint.records import Unclaimed
from twasflow.methods.joint.settings import DIRECT, SIZE_SPREAD, SIZES
from twasflow.methods.joint.signals import Signals, log_bayes


@dataclass(frozen=True)
class Effects:
    """The Bayes factors of one effect. Each signal's are over its largest, whose log is `unit`."""

    # Signals by SIZES by variants.
    found: np.ndarray
    unit: np.ndarray
    # SIZES by variants: the Bayes factor of one more effect, in what the signals leave.
    left: np.ndarray


def weigh_effects(signals: Signals) -> Effects:
    sd, information, count = signals.noise_sd, signals.information, len(signals.found)
    found, unit = np.zeros((count, len(SIZES), len(sd))), np.zeros(count)
    for number, signal in enumerate(signals.found):
        if not signal.is_fitted:
            continue
        own = signal.ld.variants
        score = signals.left[own] / sd[own] + signal.fitted[own]
        logs = _by_size(SIZES, score, information[own], sd[own])
        unit[number] = max(logs.max(), 0)
        found[number][:, own] = np.exp(logs - unit[number])
    # Single precision serves what is left.
    rest = np.array([signals.left / sd, information, sd], np.float32)
    return Effects(found, unit, np.exp(_by_size(SIZES.astype(np.float32), *rest), dtype=float))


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


def unclaimed_of(effects: Effects, classes: np.ndarray) -> Unclaimed:
    """(24). `classes` is WindowGenes.variant_classes."""
    direct = (effects.found[:, DIRECT] @ classes.T).transpose(0, 2, 1)
    return Unclaimed(nothing=np.exp(-effects.unit), direct=direct)
