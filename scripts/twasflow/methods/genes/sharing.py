"""The exact sum over the ways in which a locus's signals can share genes.

A set of signals is a bit mask, in which the lowest bit is the strongest signal.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np


@dataclass(frozen=True)
class LocusOdds:
    """Of loci with the same number of signals, the strongest first."""

    # Loci x signals x genes: that the signal is the strongest of the gene's.
    first: np.ndarray
    # Likewise, what a further signal of the gene multiplies that by.
    further: np.ndarray
    # Loci x signals: that it acts through a gene out of reach; that it is real; and whether it
    # says anything of its own about a stronger signal's gene.
    outside: np.ndarray
    real: np.ndarray
    independent: np.ndarray


@cache
def _subsets(mask: int) -> np.ndarray:
    return np.array([subset for subset in range(1, mask + 1) if subset & mask == subset])


def share_genes(odds: LocusOdds) -> tuple[np.ndarray, np.ndarray]:
    """Equations G6 to G8: P(gene | signal), loci x signals x genes; and PIPs, loci x genes."""
    n_loci, n_signals, n_genes = odds.first.shape
    n_sets = 1 << n_signals
    groups = _group_odds(odds)
    totals = groups.sum(axis=2)
    totals[1 << np.arange(n_signals)] += odds.outside.T

    # Sums over all ways to group each set: without each gene in turn, and last with all of them.
    allowed = totals[:, :, None] - np.pad(groups, ((0, 0), (0, 0), (0, 1)))
    sums = np.ones((n_sets, n_loci, n_genes + 1))
    for mask in range(1, n_sets):
        own = _subsets(mask)[::2]
        sums[mask] = np.einsum("slg,slg->lg", allowed[own], sums[mask ^ own])
    whole = sums[:, :, -1]

    members = (np.arange(n_sets)[:, None] >> np.arange(n_signals) & 1).astype(bool)
    # That just these signals are real.
    real = np.where(members[:, None, :], odds.real, 1 - odds.real).prod(axis=2)
    pips = 1 - np.einsum("sl,slg->lg", real / whole, sums[:, :, :-1])
    rest = np.zeros((n_sets, n_loci))
    for mask in range(1, n_sets):
        own = _subsets(mask)
        rest[own] += whole[mask ^ own] * (real[mask] / whole[mask])
    by_signal = np.tensordot(members.T.astype(float), groups * rest[:, :, None], 1)
    return by_signal.transpose(1, 0, 2).clip(0, 1), pips.clip(0, 1)


def _group_odds(odds: LocusOdds) -> np.ndarray:
    """Sets x loci x genes: that the set's signals, and no others, act through the gene."""
    n_loci, n_signals, n_genes = odds.first.shape
    shares = odds.first / (odds.first.sum(axis=2) + odds.outside)[:, :, None]
    # A signal that may be an echo joins a stronger one without choosing among its genes.
    echoing = np.einsum("lhg,lsg->lhs", shares, odds.further)
    groups = np.zeros((1 << n_signals, n_loci, n_genes))
    for mask in range(1, len(groups)):
        strongest, weakest = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
        if strongest == weakest:
            groups[mask] = odds.first[:, strongest]
        else:
            groups[mask] = groups[mask ^ 1 << weakest] * np.where(
                odds.independent[:, weakest, None],
                odds.further[:, weakest],
                echoing[:, strongest, weakest, None],
            )
    return groups
