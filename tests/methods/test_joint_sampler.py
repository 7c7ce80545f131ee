"""The joint model against a plain sampler, and on draws from its own prior."""

from dataclasses import replace

import numpy as np
import pytest

from joint_reference import Model, Way, sampled_pips
from joint_windows import Toy, banded
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.window import ModelEqtls
from twasflow.methods.joint import Joint, priors
from twasflow.methods.joint.fit import fit_window
from twasflow.methods.joint.settings import GENE_Z, OWN_SIZES, SETTINGS, SIZE_SPREAD, SIZES

VARIANTS, GENES = 40, 3
LD = banded(VARIANTS, 0.7)
# The likelihood as it stands: no allowance for untyped variants, and all evidence in full.
PLAIN = replace(SETTINGS, untagged=0, uncontested=1, elsewhere_sharing=1, elsewhere_eqtls=1e-9)
RATES = priors.Rates(
    tissues=np.array([0.12, 0.06]),
    elsewhere=0.06,
    no_model=1e-9,
    noncoding=1.0,
    as_given=1.0,
    further=1e-9,
    gene_sizes=np.array([0.3, 0.5, 0.2, *[1e-12] * 5]),
    variant_rates=np.array([0.002, 0.04, 1e-12]),
    variant_sizes=np.tile([0.3, 0.4, 0.3, *[1e-12] * 8], (3, 1)),
)


def random_eqtls(rng, shared):
    """Two effects, each at one of three neighbours. Every gene's first is near `shared`."""
    centres = [shared + rng.integers(-1, 2), rng.choice([4, 10, 29, 35]) + rng.integers(-2, 3)]
    variant = np.concatenate([centre + np.arange(-1, 2) for centre in centres])
    chance = (
        np.repeat(rng.uniform(0.6, 0.99, (3, 2)), 3, axis=1) * rng.dirichlet([1] * 3, 2).ravel()
    )
    sizes = rng.choice([-1, 1], 2) * rng.uniform(0.15, 0.35, (3, 2))
    mean = np.repeat(sizes, 3, axis=1)
    none = np.full(3, 1e-9)
    return GeneEqtls(
        effect=np.repeat([0, 1], 3),
        variant=variant,
        log_bayes=np.zeros(6),
        chance=chance,
        mean=mean,
        variance=np.full((3, 6), 0.05**2),
        cis=np.arange(VARIANTS),
        faint_share=np.full(VARIANTS, 1 / VARIANTS),
        faint_count=none,
        faint_variance=none,
    )


def plain_model(eqtls):
    ways, is_eqtl = [], np.zeros(VARIANTS)
    for gene, own in enumerate(eqtls):
        np.add.at(is_eqtl, own.variant, own.chance.max(axis=0))
        for tissue, odds in enumerate([*RATES.tissues, RATES.elsewhere]):
            chance, mean, variance = own.chance[tissue], own.mean[tissue], own.variance[tissue]
            explained = chance @ (mean**2 + variance) + PLAIN.least_heritability
            variance = (variance + (PLAIN.misfit * mean) ** 2) / explained
            parts = own.variant, chance, mean / np.sqrt(explained), variance
            effects = [tuple(part[own.effect == effect] for part in parts) for effect in (0, 1)]
            ways.append(Way(gene, odds, effects))
    rates = RATES.variant_rates[0] + RATES.variant_rates[1] * is_eqtl
    odds = np.outer(RATES.variant_sizes[0], rates)
    weights = np.tile(np.repeat(RATES.gene_sizes, 3), 2)
    sizes = SIZES[OWN_SIZES]
    both = np.vstack([odds, odds]) / 2, np.r_[-sizes, sizes]
    return Model(LD, ways, np.r_[-GENE_Z, GENE_Z], weights / weights.sum(), *both, SIZE_SPREAD)


def locus_of(eqtls):
    weights = np.zeros((VARIANTS, 2 * GENES))
    for gene, own in enumerate(eqtls):
        weights[own.variant, 2 * gene : 2 * gene + 2] = (own.chance * own.mean)[:2].T
    locus = Toy(LD, weights, np.repeat(np.arange(GENES), 2)).locus(np.zeros(VARIANTS))
    fits = [ModelEqtls(2 * gene + np.arange(2), own) for gene, own in enumerate(eqtls)]
    return replace(locus, window=replace(locus.window, eqtls=fits))


def fitted(locus, scores):
    fits = [fit_window(replace(locus, z=z), PLAIN) for z in scores]
    return Joint().learn(fits, locus.tissues, priors.as_json(RATES, locus.tissues, "")).results


def test_pips_are_near_a_samplers_where_genes_share_their_eqtls():
    errors, largest = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        eqtls = [random_eqtls(rng, 20) for _ in range(GENES)]
        model = plain_model(eqtls)
        z = next(z for z, causal in iter(lambda: model.draw(rng), None) if causal.any())  # noqa: B023
        sampled = sampled_pips(model, z, rng, steps=6000, atoms=12000).reshape(GENES, 3)
        (block,) = fitted(locus_of(eqtls), [z])
        errors += [
            *(block.gene_pip[::2] - sampled.sum(axis=1)),
            *(block.pip - sampled[:, :2].ravel()),
        ]
        largest.append(sampled.sum(axis=1).max())
    assert np.mean(largest) > 0.5
    assert np.mean(np.abs(errors)) < 0.03
    assert np.max(np.abs(errors)) < 0.15


def test_pips_are_calibrated_on_draws_from_the_prior():
    rng, pips, truth = np.random.default_rng(100), [], []
    for _ in range(30):
        eqtls = [random_eqtls(rng, 20) for _ in range(GENES)]
        model = plain_model(eqtls)
        scores, causal = zip(*(model.draw(rng) for _ in range(40)), strict=True)
        pips += [block.gene_pip[::2] for block in fitted(locus_of(eqtls), scores)]
        truth += causal
    pips, truth = np.ravel(pips), np.ravel(truth)
    for low, high in [(0, 0.1), (0.1, 0.3), (0.3, 0.6), (0.6, 0.9), (0.9, 1)]:
        inside = (pips > low) & (pips <= high)
        error = np.sqrt(np.sum(pips[inside] * (1 - pips[inside])))
        assert inside.sum() > 50
        assert truth[inside].sum() == pytest.approx(pips[inside].sum(), abs=3 * error)
