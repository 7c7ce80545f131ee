"""Fit one window: find its signals, and weigh every variant and gene as their cause."""

from dataclasses import replace

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.background import Shadow
from twasflow.data.locus import Locus
from twasflow.data.window import Window
from twasflow.methods.agreement import eqtl_effects
from twasflow.methods.imputation import TileMemory, completed_of
from twasflow.methods.joint.candidates import candidates_of, states_of
from twasflow.methods.joint.claims import Claimants
from twasflow.methods.joint.direct import unclaimed_of, weigh_effects
from twasflow.methods.joint.records import JointFit, SignalFit
from twasflow.methods.joint.settings import DIRECT, SETTINGS, START
from twasflow.methods.joint.signals import Association, Signals
from twasflow.methods.shared_variants import colocalise_models


def fit_window(locus: Locus, memory: TileMemory | None = None) -> JointFit:
    window, none = locus.window, np.zeros(len(locus.z))
    shadow = locus.shadow or Shadow(none, none)
    completed = completed_of(replace(locus, z=locus.z - shadow.mean), memory)
    columns, people = np.ascontiguousarray(completed.factor.T), locus.n_reference or np.inf
    noise = none + locus.background, shadow.variance
    candidates = candidates_of(locus)
    classes, states = candidates.variant_classes, states_of(candidates, window)
    where = completed.observed, window.in_block, window.positions
    data = Association(completed.z, columns, *noise, *where, people)
    signals = Signals(data, np.dot(START.variant_rates, classes))
    parts = parts_of(window.positions[[signal.ld.lead for signal in signals.found]])
    signals.found = [signals.found[at] for at in np.argsort(parts, kind="stable")]
    parts, effects = np.sort(parts), weigh_effects(signals)
    scale = locus.scale / np.median(locus.scale) if locus.in_sample else locus.scale
    claims = Claimants(signals, effects, candidates, columns, scale, window).claims(parts)
    described = _described(signals, completed.z + shadow.mean, window)
    leads = np.searchsorted(window.variants, [signal.lead for signal in described]).tolist()
    shared, variance = [signal.shared for signal in described], signals.noise_sd**2
    return JointFit(
        block=window.block,
        converged=locus.converged and len(parts) < CONSTANTS.most_signals,
        signals=described,
        parts=parts,
        echoes=signals.echoes,
        unclaimed=unclaimed_of(effects, classes),
        exposure=np.maximum((classes * window.in_block) @ (1 - effects.left[DIRECT].T), 0),
        genes=candidates.genes,
        states=states,
        claims=claims,
        eqtl_effects=eqtl_effects(window, completed.z, columns, variance, scale, leads, shared),
    )


def parts_of(positions: np.ndarray, most: int = SETTINGS.most_shared) -> np.ndarray:
    """Number the parts of at most `most` neighbours that cuts at the widest gaps leave."""
    parts, todo = np.zeros(len(positions), int), [np.argsort(positions, kind="stable")]
    while todo:
        if len(own := todo.pop()) > most:
            left, right = np.split(own, [np.diff(positions[own]).argmax() + 1])
            parts[right] = parts.max() + 1
            todo += left, right
    return parts


def _described(signals: Signals, z: np.ndarray, window: Window) -> list[SignalFit]:
    apart = [(signal.ld.variants, signals.left + signal.removed) for signal in signals.found]
    products, sizes = signals.products, np.sqrt([signal.strength for signal in signals.found])
    r = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    strengths = sizes**2 / np.maximum(np.linalg.inv(r).diagonal(), 1)
    r2 = (r**2 * (strengths[:, None] < strengths)).max(axis=1, initial=0)
    described = []
    for number, shared in enumerate(colocalise_models(window, apart, signals.information)):
        signal = signals.found[number]
        lead, pip = signals.lead(signal), signal.pip
        described.append(
            SignalFit(
                lead=int(window.variants[lead]),
                variants=window.variants[signal.ld.variants],
                pip=pip.astype(np.float32),
                z=float(z[lead]),
                strength=float(strengths[number]),
                explained=float(max(sizes[number] * r[number] @ sizes, 0)) * signal.is_fitted,
                r2=float(r2[number]),
                home=bool(window.in_block[lead]),
                in_block=float(pip @ window.in_block[signal.ld.variants]),
                hit_probability=signal.hit_probability,
                shared=shared,
            )
        )
    return described
