from itertools import product

import numpy as np
import pytest

from twasflow.methods.genes.sharing import LocusOdds, share_genes


def groupings(signals):
    if not signals:
        yield []
        return
    for rest in groupings(signals[:-1]):
        yield [*rest, [signals[-1]]]
        for at in range(len(rest)):
            yield [*rest[:at], [*rest[at], signals[-1]], *rest[at + 1 :]]


def by_listing(first, further, outside, real, independent):
    """Every choice of the real signals, of their groups and of each group's gene, one by one."""
    n_signals, n_genes = first.shape
    by_signal, pips = np.zeros(first.shape), np.zeros(n_genes)

    def odds(group, gene):
        head, *rest = group
        if gene is None:
            return 0 if rest else outside[head]
        alone = first[head] / (first[head].sum() + outside[head])
        joining = [further[s, gene] if independent[s] else alone @ further[s] for s in rest]
        return first[head, gene] * np.prod(joining)

    for are_real in product([False, True], repeat=n_signals):
        ways = [
            (np.prod(list(map(odds, groups, genes))), groups, genes)
            for groups in groupings(np.flatnonzero(are_real).tolist())
            for genes in product([None, *range(n_genes)], repeat=len(groups))
        ]
        scale = np.where(are_real, real, 1 - real).prod() / sum(way[0] for way in ways)
        for weight, groups, genes in ways:
            pips[list(set(genes) - {None})] += weight * scale
            for group, gene in zip(groups, genes, strict=True):
                if gene is not None:
                    by_signal[group, gene] += weight * scale
    return by_signal, pips


@pytest.mark.parametrize("n_signals", [1, 2, 3, 4])
def test_the_sum_equals_a_listing_of_every_way(n_signals):
    rng, shape = np.random.default_rng(n_signals), (3, n_signals)
    parts = (
        rng.lognormal(0, 2, (*shape, 3)),
        rng.lognormal(1, 2, (*shape, 3)),
        rng.random(shape),
        np.minimum(rng.random(shape) * 1.5, 1),
        rng.random(shape) < 0.7,
    )
    by_signal, pips = share_genes(LocusOdds(*parts))
    for locus in range(3):
        expected = by_listing(*(part[locus] for part in parts))
        assert by_signal[locus] == pytest.approx(expected[0], abs=1e-10)
        assert pips[locus] == pytest.approx(expected[1], abs=1e-10)
