"""Signals whose effects differ between ancestries.

One effect for all would leave the difference in the variants that tag the signal in only some
ancestries, where it would pass for a second signal. So around such a signal the ancestries are
weighted by their effects. Equation 5 of docs/studies-model.md.
"""

import numpy as np
from scipy.special import chdtrc, chdtri

from twasflow.data.gwas import GENOME_WIDE_P

MOST_SIGNALS = 10
# A smaller difference cannot make a signal of its own.
HETEROGENEITY_P = 1e-3
# A variant tells of a further signal only in an ancestry where the earlier ones leave it this open.
_LEAST_OPEN = 0.1
_RIDGE = 0.02
LINKED_R2 = 0.2


def effect_patterns(
    scores: np.ndarray, columns: list[np.ndarray], usable: np.ndarray, n_people: np.ndarray
) -> np.ndarray:
    """Ancestries by variants: the relative effects to test for. Ones where they are shared.

    An ancestry's `scores` have the covariance of its `columns`' rows, and add up to the shared z.
    """
    patterns = np.ones(scores.shape)
    variances = np.array([np.vecdot(own, own) for own in columns], float)
    if not (leads := _leads(scores, columns, variances, usable, n_people)):
        return patterns
    links = np.array([own @ own[leads].T for own in columns], float)
    effects, errors = np.empty((2, len(columns), len(leads)))
    for number, (among, own) in enumerate(zip(links[:, leads], scores[:, leads], strict=True)):
        inverse = np.linalg.inv(among + np.diag(_RIDGE * among.diagonal() + 1e-9))
        effects[number] = inverse @ own
        # A strong signal magnifies the reference's errors in the others' effects.
        others = own @ effects[number] - effects[number] ** 2 / inverse.diagonal()
        errors[number] = inverse.diagonal() * (1 + others / n_people[number])
    # Each variant's r squared with each lead, in the ancestries where the lead has its effect.
    strengths = effects**2 / errors
    r2 = links**2 / np.maximum(variances[:, :, None] * variances[:, None, leads], 1e-12)
    r2 = (r2 * strengths[:, None]).sum(axis=0) / strengths.sum(axis=0)
    for number, lead in enumerate(leads):
        pattern = _pattern(effects[:, number], errors[:, number], variances[:, lead])
        patterns[:, (r2.argmax(axis=1) == number) & (r2[:, number] > LINKED_R2)] = pattern[:, None]
    return patterns


def _leads(
    scores: np.ndarray,
    columns: list[np.ndarray],
    variances: np.ndarray,
    usable: np.ndarray,
    n_people: np.ndarray,
) -> list[int]:
    """Stepwise, with a free effect in each ancestry."""
    left, open_, explained = scores.copy(), variances.copy(), np.zeros(len(scores))
    taken: list[list[np.ndarray]] = [[] for _ in columns]
    leads: list[int] = []
    while len(leads) < MOST_SIGNALS:
        telling = usable & (open_ > _LEAST_OPEN * variances + 1e-9)
        noise = variances * (explained / n_people)[:, None]
        chi_square = np.where(telling, left**2 / np.maximum(open_ + noise, 1e-9), 0).sum(axis=0)
        if chi_square.max() < chdtri(len(scores), GENOME_WIDE_P):
            break
        leads.append(lead := int(chi_square.argmax()))
        for number in np.flatnonzero(telling[:, lead]):
            own, spread = columns[number], np.sqrt(open_[number, lead])
            link = (own @ own[lead] - sum(row * row[lead] for row in taken[number])) / spread
            step = left[number, lead] / spread
            left[number] -= link * step
            open_[number] -= link**2
            explained[number] += step**2
            taken[number].append(link)
    return leads


def _pattern(effects: np.ndarray, errors: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The effects shrunk towards their mean, as random effects, with a mean square of one."""
    precision = 1 / errors
    mean = np.average(effects, weights=precision)
    cochran, freedom = precision @ (effects - mean) ** 2, len(effects) - 1
    if chdtrc(freedom, cochran) > HETEROGENEITY_P:
        return np.ones(len(effects))
    between = (cochran - freedom) / (precision.sum() - precision @ precision / precision.sum())
    shrunk = mean + (effects - mean) * between / (between + errors)
    return shrunk * np.copysign(np.average(shrunk**2, weights=information) ** -0.5, mean)
