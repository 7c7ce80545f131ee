"""Sharing out signals: against a plain enumeration, and in windows crowded with them."""

import itertools

import numpy as np
import pytest

from joint_windows import Toy, banded
from twasflow.methods.joint import Joint
from twasflow.methods.joint.fit import parts_of
from twasflow.methods.joint.sharing import share_out


@pytest.mark.parametrize("seed", range(3))
def test_sharing_out_equals_an_enumeration(seed):
    """Two parts, of four signals and of two. Each gene takes one of its sets, or none."""
    parts = [[[1, 4, 5], [2, 3, 12, 15], [8]], [[1, 2], [1, 3]]]
    rng, expected, weights, log_total = np.random.default_rng(seed), [], [], 0
    for genes in parts:
        own = [dict(zip(sets, rng.lognormal(0, 2, len(sets)), strict=True)) for sets in genes]
        ways = {
            way: np.prod([sets.get(mask, 1) for sets, mask in zip(own, way, strict=True)])
            for way in itertools.product(*([0, *sets] for sets in genes))
            if sum(way) == np.bitwise_or.reduce(way)
        }
        total = sum(ways.values())
        log_total += np.log(total)
        for gene, sets in enumerate(own):
            weights += sets.values()
            expected += [sum(w for way, w in ways.items() if way[gene] == m) / total for m in sets]
    genes = [sets for part in parts for sets in part]
    layout = np.array([0, 3, 5]), np.array([4, 2]), np.cumsum([0, *map(len, genes)])
    found = share_out(*layout, np.concatenate(genes), np.array(weights))
    assert found[0] == pytest.approx(expected)
    assert found[1] == pytest.approx(log_total)


def test_parts_are_cut_at_the_widest_gaps():
    parts = parts_of(np.array([900, 10, 310, 20, 300, 30, 910]), 3)
    assert parts[[1, 2, 0]].tolist() == parts[[3, 4, 6]].tolist() == parts[[5, 4, 6]].tolist()
    assert len(set(parts)) == 3
    assert not parts_of(np.arange(3), 3).any()


@pytest.mark.parametrize("n_signals", [14, 30])
def test_no_bystander_is_called_in_a_window_crowded_with_signals(n_signals):
    """Five genes weigh the weakest causal variant, and another that leaves the trait unmoved."""
    effects, weights = np.zeros(700), np.zeros((700, 5))
    causal = 10 + 20 * np.arange(n_signals)
    effects[causal] = np.linspace(14, 9, n_signals)
    weights[causal[-1]], weights[630 + 12 * np.arange(5), np.arange(5)] = 1, 0.4
    toy = Toy(banded(700), weights, np.arange(5))
    locus = toy.locus(toy.draw(effects, np.random.default_rng(0)), n=300, r2=0.1)
    # As in a genome with no polygenic background, which this window alone would suggest.
    (fit,) = Joint().learn([Joint().fit(locus)], locus.tissues, None).results
    assert fit.gene_pip.sum() < 1.2
    assert len(fit.signals) == n_signals
