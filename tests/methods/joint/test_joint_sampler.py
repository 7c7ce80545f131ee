"""The joint model against a plain sampler, and on draws from its own prior."""

from dataclasses import replace

import numpy as np

from joint_reference import Model, Way, sampled_pips
from joint_windows import Toy, banded
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.window import ModelEqtls
from twasflow.methods.joint import Joint, priors
from twasflow.methods.joint.settings import DIRECT, GENE_Z, SETTINGS, SIZE_SPREAD, SIZES

VARIANTS, GENES = 40, 3
LD = banded(VARIANTS, 0.7)
# The model runs with the settings that it ships with. These rates make causal genes common.
RATES = priors.Rates(
    tissues=np.array([0.12, 0.06]),
    elsewhere=0.06,
    no_model=0.05,
    noncoding=1.0,
    as_given=1.0,
    gene_sizes=np.array([0.3, 0.5, 0.2, *[1e-12] * 5]),
    variant_rates=np.array([0.002, 0.04, 0.01]),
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
    return GeneEqtls(
        effect=np.repeat([0, 1], 3),
        variant=variant,
        log_bayes=np.zeros(6),
        probability=chance,
        mean=mean,
        variance=np.full((3, 6), 0.05**2),
        cis=np.arange(VARIANTS),
        faint_share=np.full(VARIANTS, 1 / VARIANTS),
        faint_count=np.full(3, 0.5),
        faint_variance=np.full(3, 0.1**2),
    )


def plain_model(eqtls):
    """Each gene in two tissues and elsewhere, and then as many genes with no model."""
    ways, is_eqtl, anywhere = [], np.zeros(VARIANTS), np.full(VARIANTS, 1 / VARIANTS)
    for gene, own in enumerate(eqtls):
        chances = own.probability * np.array([[1], [1], [SETTINGS.elsewhere_sharing]])
        np.add.at(is_eqtl, own.variant, chances.max(axis=0))
        unseen = [(0.5, 0.1**2)] * 2 + [(SETTINGS.elsewhere_eqtls, SETTINGS.unseen_variance)]
        for tissue, odds in enumerate([*RATES.tissues, RATES.elsewhere]):
            chance, mean, variance = chances[tissue], own.mean[tissue], own.variance[tissue]
            count, each = unseen[tissue]
            explained = chance @ (mean**2 + variance) + count * each + SETTINGS.least_heritability
            variance = (variance + (SETTINGS.misfit * mean) ** 2) / explained
            parts = own.variant, chance, mean / np.sqrt(explained), variance
            effects = [tuple(part[own.effect == effect] for part in parts) for effect in (0, 1)]
            ways.append(Way(gene, odds, effects, (count, anywhere, np.sqrt(each / explained))))
    count, each = SETTINGS.unmeasured_eqtls, SETTINGS.unseen_variance
    size = np.sqrt(each / (count * each + SETTINGS.least_heritability))
    ways += [Way(GENES + g, RATES.no_model, [], (count, anywhere, size)) for g in range(GENES)]
    rates = RATES.variant_rates @ [np.ones(VARIANTS), is_eqtl, 2 * GENES * anywhere]
    odds = np.outer(RATES.variant_sizes[0], rates)
    weights = np.tile(np.repeat(RATES.gene_sizes, 3), 2)
    sizes = SIZES[DIRECT]
    both = np.vstack([odds, odds]) / 2, np.r_[-sizes, sizes]
    spreads = SIZE_SPREAD, SETTINGS.unseen_log_sd
    return Model(LD, ways, np.r_[-GENE_Z, GENE_Z], weights / weights.sum(), *both, *spreads)


def locus_of(eqtls):
    weights = np.zeros((VARIANTS, 2 * GENES))
    for gene, own in enumerate(eqtls):
        weights[own.variant, 2 * gene : 2 * gene + 2] = (own.probability * own.mean)[:2].T
    locus = Toy(LD, weights, np.repeat(np.arange(GENES), 2)).locus(np.zeros(VARIANTS))
    fits = [ModelEqtls(2 * gene + np.arange(2), own) for gene, own in enumerate(eqtls)]
    return replace(locus, window=replace(locus.window, eqtls=fits))


def fitted(locus, scores):
    fits = [Joint().fit(replace(locus, z=z)) for z in scores]
    return Joint().learn(fits, locus.tissues, priors.as_json(RATES, locus.tissues, "")).results


def test_pips_are_near_a_samplers_where_genes_share_their_eqtls():
    errors, largest = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        eqtls = [random_eqtls(rng, 20) for _ in range(GENES)]
        model = plain_model(eqtls)
        z = next(z for z, causal in iter(lambda: model.draw(rng), None) if causal[:GENES].any())  # noqa: B023
        sampled = sampled_pips(model, z, rng)[: 3 * GENES].reshape(GENES, 3)
        (block,) = fitted(locus_of(eqtls), [z])
        errors += [
            *(block.gene_pip[::2] - sampled.sum(axis=1)),
            *(block.pip - sampled[:, :2].ravel()),
        ]
        largest.append(sampled.sum(axis=1).max())
    print(f"mean {np.mean(np.abs(errors)):.3f}, largest {np.max(np.abs(errors)):.3f}")
    assert np.mean(largest) > 0.5
    assert np.mean(np.abs(errors)) < 0.03
    assert np.quantile(np.abs(errors), 0.95) < 0.15
    assert np.max(errors) < 0.15
    # The sampler lets two causes add up to one peak. The model leaves those terms out of its sum,
    # so the lesser cause gets too low a PIP.
    assert np.min(errors) > -0.25


def test_the_sampler_returns_the_prior_where_the_data_say_nothing():
    rng = np.random.default_rng(0)
    model = plain_model([random_eqtls(rng, 20) for _ in range(GENES)])
    sampled = sampled_pips(replace(model, ld=1e-9 * LD), np.zeros(VARIANTS), rng, 20_000)
    odds = np.array([way.odds for way in model.ways])
    genes = [way.gene for way in model.ways]
    assert np.abs(sampled - odds / (1 + np.bincount(genes, odds)[genes])).max() < 0.01


def test_pips_are_calibrated_on_draws_from_the_prior():
    rng, pips, truth = np.random.default_rng(100), [], []
    for _ in range(30):
        eqtls = [random_eqtls(rng, 20) for _ in range(GENES)]
        model = plain_model(eqtls)
        scores, causal = zip(*(model.draw(rng) for _ in range(40)), strict=True)
        pips += [block.gene_pip[::2] for block in fitted(locus_of(eqtls), scores)]
        truth += [own[:GENES] for own in causal]
    pips, truth = np.ravel(pips), np.ravel(truth)
    for low, high in [(0, 0.1), (0.1, 0.3), (0.3, 0.6), (0.6, 0.9), (0.9, 1)]:
        inside = (pips > low) & (pips <= high)
        error = np.sqrt(np.sum(pips[inside] * (1 - pips[inside])))
        assert inside.sum() > 50
        excess = truth[inside].sum() - pips[inside].sum()
        # A signal has one owner, so a causal gene that shares its peak with another cause is given
        # too little. That can only lower a PIP, and leaves it low.
        assert -3 * error < excess < 3 * error + (high < 0.5) * 0.02 * inside.sum()
