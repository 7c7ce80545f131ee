"""What strong signals beyond a window add to its z-scores: equation 15 of docs/model.md."""

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.background import Peaks, Shadow
from twasflow.data.gwas import HIT_Z
from twasflow.data.locus import Locus
from twasflow.methods.linkage import Conditional, reliability


def shadow_of(locus: Locus, inside: Peaks, genome: Peaks) -> Shadow | None:
    """None unless one of the window's peaks is in clear LD with a stronger one beyond it."""
    window, reach = locus.window, CONSTANTS.shadow_bases
    first, last = window.positions[[0, -1]]
    near = genome[(genome.positions > first - reach) & (genome.positions < last + reach)]
    outside = near[(np.abs(near.z) > HIT_Z) & ~np.isin(near.variants, window.variants)]
    if not (locus.nearby and len(inside.z) and len(outside.z)):
        return None
    peaks = Peaks.joined([inside, outside])
    order = np.argsort(peaks.variants)
    peaks, beyond = peaks[order], order >= len(inside.z)
    people = min(locus.n_people, CONSTANTS.nearby_people)
    r = locus.nearby(peaks.variants)(slice(None), slice(None)).astype(float)
    r *= r**2 * people > CONSTANTS.peak_z**2
    linked = ~beyond | r[~beyond].any(axis=0)
    peaks, beyond, r = peaks[linked], beyond[linked], r[np.ix_(linked, linked)]
    chosen = _independent(peaks.z, r, beyond)
    if not beyond[chosen].any():
        return None
    effects = np.linalg.lstsq(r[np.ix_(chosen, chosen)], peaks.z[chosen])[0][beyond[chosen]]
    casting = peaks.variants[chosen][beyond[chosen]]
    rows = np.union1d(window.variants, casting)
    ld, own = locus.nearby(rows), ~np.isin(rows, casting)
    mean, variance = np.zeros((2, len(window.variants)))
    places = peaks.positions[chosen][beyond[chosen]]
    for at, place, effect in zip(rows.searchsorted(casting), places, effects, strict=True):
        with_peak = ld(slice(at, at + 1), slice(None))[0, own]
        believed = reliability(with_peak**2, np.ones(len(mean)), window.positions - place, people)
        mean += effect * believed * with_peak
        variance += effect**2 * believed / people
    return Shadow(mean, variance)


def _independent(z: np.ndarray, r: np.ndarray, beyond: np.ndarray) -> list[int]:
    """Forward selection. A window that has a close proxy of a peak keeps that signal itself."""
    conditional, chosen = Conditional(z, r.diagonal(), r.__getitem__), []
    for _ in z:
        scores = conditional.chi_square * np.where(beyond, CONSTANTS.proxy_r2, 1)
        if scores.max() < CONSTANTS.peak_z**2:
            break
        chosen.append(int(scores.argmax()))
        conditional.add(chosen[-1])
    return chosen
