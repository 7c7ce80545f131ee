"""mFABIO from genotypes to PIPs, against references that see every person."""

import numpy as np
import pytest
from scipy.special import expit, logit

from benchmarks import cohort_blocks as blocks
from mfabio_reference import enumerated_pips, gibbs, independent_draws, latent_liability_effect
from twasflow.cohort.probit import Outcome
from twasflow.methods.evidence import evidence_of
from twasflow.methods.fdr import q_from_pips
from twasflow.methods.mfabio import Hierarchy, fine_map
from twasflow.methods.single_effects import Engine

EVEN, RARE = 0.5, 1 / 51


def small_block(n_people, rng):
    """Eight common variants in LD, and two genes in three tissues."""
    latent = np.cumsum(rng.normal(size=(8, 2, n_people)), axis=0) + rng.normal(
        size=(8, 2, n_people)
    )
    values = (blocks.standardise(latent) < rng.uniform(-0.6, 0.6, (8, 1, 1))).sum(1, dtype=np.int8)
    return blocks.make_block(values, blocks.random_weights(8, 6, rng))


def trait(block, pairs, z, case_share, rng):
    effect = blocks.effect_for(z, block.genotypes.n_people, case_share)
    return blocks.draw_outcome(effect * block.expression(pairs).sum(axis=0), case_share, rng)


def fitted(block, people):
    return blocks.linearised(block, people)[1]


def z_per_deviation(block, window):
    """For each pair, the z of an effect of one per standard deviation of its expression."""
    weights = window.window.weights(window.window.home)
    lengths = np.linalg.norm(window.ld.factor @ (weights * window.scale[:, None]), axis=0)
    return lengths / np.linalg.norm(block.ld.factor @ weights, axis=0)


def against(sampler, n_people, case_share, pairs, z, seed, draws=3_000):
    rng = np.random.default_rng(seed)
    block = small_block(n_people, rng)
    people = trait(block, pairs, z, case_share, rng)
    window = fitted(block, people)
    # The sampler gets the same priors, which are on the scale of z.
    genotypes = blocks.standardise(block.genotypes.values).T / window.scale
    expression = block.expression([*range(6)]).T / z_per_deviation(block, window)
    exact = sampler(genotypes, expression, block.window.genes, people.values, draws, rng)
    fit = blocks.fit_mfabio(window)
    return np.array([fit.pip, fit.gene_pip]), np.array(exact)


@pytest.mark.parametrize(("n_people", "case_share"), [(1_000, EVEN), (4_000, RARE)])
@pytest.mark.parametrize(("pairs", "z", "seed"), [([1], 5, 1), ([0, 4], 12, 3)])
def test_pips_are_those_of_an_exact_sampler(n_people, case_share, pairs, z, seed):
    """One doubtful signal, and two clear ones: problems in which a Gibbs sampler mixes."""
    ours, exact = against(gibbs, n_people, case_share, pairs, z, seed)
    assert exact.max() > 0.1
    np.testing.assert_allclose(ours, exact, atol=0.1)


@pytest.mark.parametrize(("n_people", "case_share"), [(1_000, EVEN), (4_000, RARE)])
@pytest.mark.parametrize("z", [7, 12])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_two_signals_have_the_exact_posteriors_pips(n_people, case_share, z, seed):
    ours, exact = against(independent_draws, n_people, case_share, [0, 4], z, seed)
    assert exact.max() > 0.1
    np.testing.assert_allclose(ours, exact, atol=0.06)


@pytest.mark.parametrize("seed", range(4))
def test_two_signals_near_detection_are_weighed_as_by_enumeration(seed):
    """Here the ridge rivals the pairs, and a sampler passes between the two too seldom."""
    rng = np.random.default_rng(seed)
    block = small_block(2_000, rng)
    evidence = evidence_of(fitted(block, trait(block, [0, 4], 6, EVEN, rng)), block.window.home)
    ours = fine_map(evidence, block.window.genes).posterior.pip
    np.testing.assert_allclose(ours, enumerated_pips(evidence, block.window.genes), atol=0.06)


def test_two_effects_that_mask_each_other_are_found():
    rng = np.random.default_rng(2)
    block = small_block(1_000, rng)
    evidence = evidence_of(fitted(block, trait(block, [0, 4], 12, EVEN, rng)), block.window.home)
    ours = fine_map(evidence, block.window.genes).posterior.pip
    assert ours[4] > 0.4
    np.testing.assert_allclose(ours, enumerated_pips(evidence, block.window.genes), atol=0.1)


def against_liability(case_share, seed):
    rng = np.random.default_rng(seed)
    block = small_block(8_000, rng)
    block = blocks.make_block(block.genotypes.values, block.window.weights(np.arange(6) == 0))
    people = trait(block, [0], 14, case_share, rng)
    window = fitted(block, people)
    genotypes = blocks.standardise(block.genotypes.values).T
    paper = latent_liability_effect(genotypes, block.expression([0])[0], people.values)
    return blocks.fit_mfabio(window).effect[0] / z_per_deviation(block, window)[0], paper


@pytest.mark.parametrize("case_share", [EVEN, RARE])
def test_the_effect_is_that_of_the_papers_iteration(case_share):
    ours, paper = against_liability(case_share, seed=1)
    assert ours == pytest.approx(paper, rel=0.05)


@pytest.fixture(scope="module")
def block():
    return blocks.simulate_block(5_000, 80, 12, np.random.default_rng(1))


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_never_falls(block, seed):
    rng = np.random.default_rng(seed)
    people = trait(block, rng.choice(12, 3).tolist(), 5, (EVEN, RARE)[seed % 2], rng)
    evidence = evidence_of(fitted(block, people), block.window.home)
    genes = np.unique(block.window.genes[evidence.models], return_inverse=True)[1]
    prior = Hierarchy(genes)
    engine = Engine(
        evidence.spectrum.likelihood(evidence.model_factor, 0.1 ** (seed % 3 + 1)), prior
    )
    # Copies of one effect are a poor start, which leaves far to climb.
    effects, bounds = [engine.update([])] * 5, []
    for _ in range(16):
        bounds.append(engine.bound(effects) + prior.expected_log_weight(effects))
        engine.sweep(effects)
    assert np.diff(bounds).min() > -1e-4
    assert bounds[-1] > bounds[0] + 1


def test_a_thousand_null_blocks_with_few_pairs_give_no_call():
    rng = np.random.default_rng(1)
    values = small_block(2_000, rng).genotypes.values
    designs = [[0], [0, 0], [0, 1], [0, 0, 0], [0, 0, 1], [0, 1, 2]]
    few = [
        blocks.make_block(values, rng.normal(size=(8, len(genes))), np.array(genes))
        for genes in designs
    ]
    pairs, genes = [], []
    for number in range(1_000):
        own = few[number % 6]
        people = blocks.draw_outcome(np.zeros(2_000), (EVEN, RARE)[number // 500], rng)
        fit = blocks.fit_mfabio(fitted(own, people))
        pairs.extend(fit.pip)
        genes.extend(fit.gene_pip[np.unique(own.window.genes, return_index=True)[1]])
    assert len(pairs) > 2_000
    for pips in (pairs, genes):
        assert q_from_pips(np.array(pips)).min() > 0.05
        assert np.mean(pips) < 0.01


def odds_ratio_of_three(block, pair, case_share, rng):
    """Per standard deviation of expression, from a logistic model, which probit only resembles."""
    n_people = block.genotypes.n_people
    risk = expit(logit(case_share) + np.log(3) * block.expression([pair])[0])
    cases = (rng.random(n_people) < risk).astype(float)
    return Outcome(n_people, np.arange(n_people), cases, True, np.ones((n_people, 1)))


@pytest.mark.parametrize("n_people", [4_000, 50_000])
@pytest.mark.parametrize("case_share", [EVEN, RARE])
def test_an_odds_ratio_of_three_is_one_effect(n_people, case_share):
    rng = np.random.default_rng(2)
    block = blocks.simulate_block(n_people, 80, 12, rng)
    window = fitted(block, odds_ratio_of_three(block, 4, case_share, rng))
    mfabio, joint = blocks.fit_mfabio(window), blocks.fit_joint(window)
    assert mfabio.in_set.any(axis=1).sum() == 1
    # The joint model's sets are of signals, and a gene has one for each of its eQTLs.
    assert {signal.genes[0] for signal in joint.signals} == {1}
    for fit in (mfabio, joint):
        causal = block.window.genes[fit.models] == 1
        assert fit.converged
        assert fit.gene_pip[causal].min() > 0.9
        assert fit.gene_pip[~causal].max() < 0.5


def test_identical_models_split_the_pair_and_leave_the_gene_whole(block):
    weights = block.window.weights(np.isin(np.arange(12), [0, 3]))[:, [0, 0, 1]]
    twins = blocks.make_block(block.genotypes.values, weights, np.array([0, 0, 1]))
    fit = blocks.fit_mfabio(fitted(twins, trait(twins, [0], 12, EVEN, np.random.default_rng(3))))
    np.testing.assert_allclose(fit.pip[:2], 0.5, atol=0.02)
    assert fit.gene_pip[0] > 0.99
    assert fit.in_set[0].tolist() == [True, True, False]


def test_a_predictor_that_did_not_settle_is_reported(block, monkeypatch):
    people = trait(block, [0], 20, RARE, np.random.default_rng(4))
    assert blocks.fit_mfabio(fitted(block, people)).converged
    monkeypatch.setattr("twasflow.cohort.linearisation._MAX_ROUNDS", 1)
    assert not blocks.fit_mfabio(fitted(block, people)).converged
