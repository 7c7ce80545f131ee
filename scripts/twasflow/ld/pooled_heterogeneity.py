"""Effects that differ between ancestries, in a GWAS that has already pooled them.

The ancestries' own z-scores are gone, but a variant that tags a signal in one ancestry alone still
tells of the effect there. Equation 6 of docs/studies-model.md.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.special import chdtri

from twasflow.constants import CONSTANTS
from twasflow.data.gwas import HIT_Z
from twasflow.ld.heterogeneity import HETEROGENEITY_P, LINKED_R2, MOST_SIGNALS

_MOST_NEIGHBOURS, _NEIGHBOUR_R2, _LEAST_SHARE = 200, 0.05, 0.1
# What a further signal must add to the chi-square.
_FURTHER_SIGNAL = 14


def pattern_weights(
    scores: np.ndarray, columns: list[np.ndarray], usable: np.ndarray, n_reference: float
) -> sparse.csr_array | None:
    """Variants by variants: what turns `scores` into those for each signal's own relative effects.

    None if all effects are shared. `columns` are by ancestry, and together give the covariance.
    """
    variances = np.array([np.vecdot(own, own) for own in columns], float) + 1e-9
    spread = np.sqrt(variances.sum(axis=0))
    z = np.where(usable, scores / spread, 0)
    strength, done, changes = np.abs(z), np.zeros(len(z), bool), []
    for _ in range(MOST_SIGNALS):
        if strength[lead := int(strength.argmax())] < HIT_Z:
            break
        links = np.array([own @ own[lead] for own in columns])
        # The most of the lead's chi-square that a variant could have, were it one ancestry's alone.
        shares = np.maximum(variances[:, lead, None] / spread[lead] ** 2, _LEAST_SHARE)
        r2 = (np.abs(links / shares).max(axis=0) / (spread * spread[lead])) ** 2 * usable
        near = np.argsort(-r2, kind="stable")[:_MOST_NEIGHBOURS]
        near = near[r2[near] > _NEIGHBOUR_R2]
        strength[r2 > _NEIGHBOUR_R2] = 0
        parts = np.array([own[near] @ own.T for own in columns], float)
        parts /= np.outer(spread[near], spread)
        noise = 1 + z[lead] ** 2 / n_reference
        if (weights := _weights(z[near], parts, near, noise)) is not None:
            linked = (r2[near] > LINKED_R2) & ~done[near]
            done[rows := near[linked]] = True
            changes.append((rows, near, weights[linked] * spread[rows, None] / spread[near]))
    if not changes:
        return None
    whole = sparse.diags_array(1.0 * ~done).tolil()
    for rows, near, weights in changes:
        whole[np.ix_(rows, near)] = weights
    return sparse.csr_array(whole, dtype=np.float32)


def _weights(z: np.ndarray, parts: np.ndarray, near: np.ndarray, noise: float) -> np.ndarray | None:
    """For one signal's neighbours. `parts` is each ancestry's part of their LD with the rest."""
    own = parts[:, :, near]
    ld = own.sum(axis=0)
    lower = linalg.cholesky(ld + CONSTANTS.ridge * np.eye(len(z)), lower=True)
    whitening = linalg.solve_triangular(lower, np.eye(len(z)), lower=True)
    data, shared = whitening @ z / np.sqrt(noise), whitening @ parts.sum(axis=0)
    # Variants, by whitened neighbours, by ancestries: what an effect in each would give.
    apart = (whitening @ own).transpose(2, 1, 0)
    bases = np.linalg.qr(apart)[0]
    causal = int(((data @ bases) ** 2).sum(axis=1).argmax())
    left, others = _stepwise(data, shared, bases[causal])
    cost = _FURTHER_SIGNAL + chdtri(len(parts) - 1, HETEROGENEITY_P)
    if left + cost >= _stepwise(data, shared, np.empty((len(z), 0)))[0]:
        return None
    # A faint prior keeps an ancestry that tells next to nothing at the shared effect.
    design = np.column_stack([apart[causal], shared[:, [near[causal], *others]]])
    prior = np.diag([1 / (data @ data)] * len(parts) + [1e-9] * (1 + len(others)))
    effects = np.linalg.solve(design.T @ design + prior, design.T @ data)
    pattern, shares = effects[: len(parts)] + effects[len(parts)], own.diagonal(0, 1, 2)
    pattern *= np.copysign((pattern**2 @ shares[:, causal]) ** -0.5, pattern @ shares[:, causal])
    # A variant's own z keeps its weight in full, and only the rest is shrunk by the ridge.
    means = pattern @ shares
    rest = np.tensordot(pattern, own, 1) - means[:, None] * ld
    return np.diag(means) + rest @ whitening.T @ whitening


def _stepwise(data: np.ndarray, columns: np.ndarray, basis: np.ndarray) -> tuple[float, list[int]]:
    """Add columns to an orthonormal basis. Returns the misfit plus their cost, and the columns."""
    left, open_ = (each - basis @ (basis.T @ each) for each in (data, columns))
    chosen: list[int] = []
    while len(chosen) < MOST_SIGNALS:
        lengths = np.vecdot(open_.T, open_.T) + 1e-3
        gains = (left @ open_) ** 2 / lengths
        if gains[best := int(gains.argmax())] < _FURTHER_SIGNAL:
            break
        unit = open_[:, best] / np.linalg.norm(open_[:, best])
        left, open_ = left - unit * (unit @ left), open_ - np.outer(unit, unit @ open_)
        chosen.append(best)
    return left @ left + _FURTHER_SIGNAL * len(chosen), chosen
