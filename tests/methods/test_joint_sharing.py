"""Sharing out signals: against a plain enumeration, and in windows crowded with them."""

import itertools
import json

import numpy as np
import pytest

import twasflow
from joint_windows import Toy, banded
from twasflow.methods.joint import Joint
from twasflow.methods.joint.sharing import share_out
from twasflow.methods.joint.signals import parts_of

PARTS = np.array([0, 1, 0, 0, 1])
GENE_SIGNALS = np.array([[2, 0, -1], [-1, -1, -1], [4, 1, -1], [0, 3, 2], [1, -1, -1]])


def enumerated(weights, unclaimed, further, no_further):
    """Each gene is off or takes a set, and each signal left is alone or follows a taken one."""
    rows, fates = [np.zeros(len(own)) for own in weights], np.zeros((5, 7))
    for choice in itertools.product(*(range(-1, len(own)) for own in weights)):
        on = [(gene, mask) for gene, mask in enumerate(choice) if mask >= 0]
        taken = [k for g, mask in on for at, k in enumerate(GENE_SIGNALS[g]) if mask >> at & 1]
        if len(set(taken)) < len(taken):
            continue
        of_genes = np.prod([weights[gene][mask] for gene, mask in on]) * no_further[taken].prod()
        options = [
            [-2] if k in taken else [-1, *(h for h in taken if PARTS[h] == PARTS[k])]
            for k in range(5)
        ]
        for fate in itertools.product(*options):
            weight = of_genes
            for k, h in enumerate(fate):
                weight *= 1 if h == -2 else unclaimed[k] * (1 if h == -1 else further[k, h])
            fates[np.arange(5), fate] += weight
            for gene, mask in on:
                rows[gene][mask] += weight
    return np.concatenate(rows) / fates[0].sum(), fates / fates[0].sum()


@pytest.mark.parametrize("seed", range(3))
def test_sharing_out_equals_an_enumeration(seed):
    rng = np.random.default_rng(seed)
    weights = [rng.lognormal(-2, 1.5, 1 << (own >= 0).sum()) for own in GENE_SIGNALS]
    unclaimed, no_further = rng.uniform(0.05, 1, (2, 5))
    further, joined = rng.lognormal(0, 1, (5, 5)), np.concatenate(weights)
    offsets, rows = np.array([0, 5]), np.cumsum([0, *map(len, weights)])
    factors, fates = share_out(
        offsets, offsets, PARTS, unclaimed, further, no_further, GENE_SIGNALS, rows, joined
    )
    expected = enumerated(weights, unclaimed, further, no_further)
    np.testing.assert_allclose(factors * joined, expected[0], atol=1e-12)
    np.testing.assert_allclose(fates, expected[1], atol=1e-12)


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
    assert n_signals > 20 or len(fit.signals) == n_signals


def test_a_genes_further_effect_is_not_left_to_a_neighbour():
    """The first gene has a fourth effect that its model lacks, at the second's only eQTL."""
    weights = np.zeros((120, 2))
    weights[[30, 45, 60], 0] = weights[52, 1] = 1
    toy = Toy(banded(120, 0.5), weights, np.arange(2))
    locus = toy.locus(toy.correlation @ (12 * weights.sum(axis=1)))
    priors = twasflow.fine_map(locus).priors
    never, often = (twasflow.fine_map(locus, priors=priors | {"further": x}) for x in (1e-9, 0.7))
    assert often.genes["pip"][0] > 0.99
    assert often.genes["pip"][1] < never.genes["pip"][1] / 2
    fourth = often.signals.set_index("lead_variant").loc["52"]
    assert fourth["gene"] == "gene0"
    assert fourth["gene_probability"] + often.genes["pip"][1] <= 1.01


def test_priors_without_further_effects_get_the_starting_rate():
    toy = Toy(banded(60), np.eye(60)[:, [20]] + np.eye(60)[:, [40]], np.zeros(1, int))
    locus = toy.locus(toy.correlation @ (8 * toy.model(0)))
    fit = twasflow.fine_map(locus)
    stored = json.loads(json.dumps(fit.priors))
    del stored["further"]
    assert twasflow.fine_map(locus, priors=stored).pairs.equals(fit.pairs)
