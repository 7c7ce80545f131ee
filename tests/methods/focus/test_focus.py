import json
import math
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from focus_blocks import correlation_of, hard_block, scores, tissue_block
from focus_reference import largest_error, log_weight, plain_posterior
from twasflow.methods.focus import choose_models, enumeration, fine_map, posterior
from twasflow.methods.focus.fit import without_intercept
from twasflow.methods.focus.kernel import Kernel, ModelBlock
from twasflow.methods.focus.summaries import credible_set, predictive_p

PRIORS = {"prior": 1e-3, "prior_variance": 40.0}
DEFAULTS = {"max_causal": 5, "level": 0.9, "seed": 0, **PRIORS}


def small_block(seed, n_genes=4, n_tissues=2, effect=5.0, within=0.9):
    """Models in shuffled order, so that a gene's are not together."""
    rng = np.random.default_rng(seed)
    correlation, root, genes = tissue_block(rng, n_genes, n_tissues, within, 0.6)
    z = scores(rng, root, [0, len(genes) - 1], [effect, -effect])
    order = rng.permutation(len(genes))
    return z[order], correlation[np.ix_(order, order)], genes[order]


def test_pips_equal_pyfocus_on_height(real_data):
    lines = (real_data / "expected" / "focus_height.jsonl").read_text().splitlines()
    assert len(lines) == 13
    for block in map(json.loads, lines):
        z, correlation = np.array(block["z"]), np.array(block["correlation"])
        result = posterior(
            z, correlation, np.arange(len(z)), largest_set=block["max_causal"], **PRIORS
        )
        assert largest_error(result, (block["pip"], block["pip"], block["null"])) < 1e-8


def test_the_bayes_factor_is_the_papers_ratio_of_normal_densities():
    z, correlation, genes = small_block(0)
    members = [1, 4, 6]
    columns = correlation[:, members]
    ratio = stats.multivariate_normal.logpdf(
        z, cov=correlation + 40 / 3 * columns @ columns.T
    ) - stats.multivariate_normal.logpdf(z, cov=correlation)
    kernel = Kernel(ModelBlock(z, correlation, genes, 0.5, 40.0), 3)
    assert kernel.log_weights(np.array(members)[:, None]) == pytest.approx([ratio])


def test_adding_one_model_equals_weighing_the_longer_set():
    z, correlation, genes = small_block(1, within=1.0)
    kernel = Kernel(ModelBlock(z, correlation, genes, **PRIORS), 3)
    expected = [
        -np.inf if model in (2, 5) else log_weight(z, correlation, [2, 5, model], **PRIORS)
        for model in range(len(z))
    ]
    assert kernel.with_one_more(np.array([[2], [5]]))[0] == pytest.approx(expected)


def test_all_sets_lists_each_once():
    for n_models, size in [(5, 0), (5, 1), (7, 3), (6, 6)]:
        listed = sorted(map(tuple, enumeration.all_sets(n_models, size).T))
        assert listed == list(combinations(range(n_models), size))


@pytest.mark.parametrize("few_sets", [0, enumeration.FEW_SETS], ids=["shared stems", "afresh"])
@pytest.mark.parametrize(("effect", "within"), [(0, 0.5), (5, 0.9), (40, 1.0), (200, 1.0)])
@pytest.mark.parametrize("prior", [1e-3, 0.4])
def test_enumeration_equals_the_plain_reference(monkeypatch, few_sets, effect, within, prior):
    monkeypatch.setattr(enumeration, "FEW_SETS", few_sets)
    block = small_block(2, n_genes=3, n_tissues=3, effect=effect, within=within)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        result = fine_map(*block, **DEFAULTS | {"max_causal": 1, "prior": prior})
    exact = plain_posterior(*block, 9, prior, 40.0)
    assert largest_error(result, exact) < 1e-9
    assert result.expected_causal == pytest.approx(exact[0].sum())
    assert result.exhaustive


def test_max_causal_applies_from_twenty_models():
    for n_models, expected in [(19, 4), (20, 2)]:
        z = np.r_[[12.0] * 4, np.zeros(n_models - 4)]
        result = fine_map(z, np.eye(n_models), np.arange(n_models), **DEFAULTS | {"max_causal": 2})
        assert result.expected_causal == pytest.approx(expected, abs=0.1)


def test_one_model_and_none():
    odds = math.exp(0.5 * 16 * 40 / 41) / math.sqrt(41) / 999
    one = fine_map(np.array([4.0]), np.eye(1), np.array([0]), **DEFAULTS)
    assert one.pip == pytest.approx([odds / (1 + odds)])
    none = fine_map(np.zeros(0), np.eye(0), np.zeros(0, dtype=int), **DEFAULTS)
    assert (none.null, none.null_in_set, len(none.pip)) == (1, True, 0)


def test_identical_models_split_the_pip_and_leave_the_genes_whole():
    result = fine_map(np.full(12, 7.0), np.ones((12, 12)), np.zeros(12, dtype=int), **DEFAULTS)
    assert result.pip == pytest.approx(np.full(12, 1 / 12), abs=0.001)
    assert result.gene_pip == pytest.approx([1], abs=1e-5)
    assert result.in_credible_set.all()
    assert not result.null_in_set


@pytest.mark.parametrize(("kind", "n_models"), [("several", 24), ("masked", 80), ("tissues", 90)])
def test_order_signs_and_gene_codes_do_not_matter(kind, n_models):
    z, correlation, genes = hard_block(kind, 4, n_models)
    rng = np.random.default_rng(0)
    order, signs = rng.permutation(len(z)), rng.choice([-1, 1], len(z))
    codes = rng.permutation(genes.max() + 1)
    flipped = (correlation * np.outer(signs, signs))[np.ix_(order, order)]
    one = fine_map(z, correlation, genes, **DEFAULTS)
    other = fine_map((z * signs)[order], flipped, codes[genes][order], **DEFAULTS)
    assert one.exhaustive == (n_models < 60)
    assert other.pip == pytest.approx(one.pip[order], abs=1e-9)
    assert other.gene_pip[codes] == pytest.approx(one.gene_pip, abs=1e-9)
    assert other.fit_p == pytest.approx(one.fit_p[order])
    assert (other.in_credible_set == one.in_credible_set[order]).all()


@pytest.mark.parametrize(
    ("z", "correlation", "message"),
    [
        ([1, np.nan, 1], np.eye(3), "finite"),
        ([1, 2, 3], [[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]], "semidefinite"),
    ],
)
def test_impossible_input_is_refused(z, correlation, message):
    with pytest.raises(ValueError, match=message):
        fine_map(np.array(z), np.array(correlation), np.arange(3), **DEFAULTS)


@pytest.mark.parametrize(
    ("pip", "null", "level", "models", "null_in_set"),
    [
        ([0.05, 0.6, 0.32], 0.03, 0.9, [1, 2], False),
        ([0.05, 0.6, 0.15], 0.2, 0.9, [1, 2], True),
        ([1.0, 0.9, 0.1], 0.0, 0.9, [0, 1], False),
        ([0.6, 0.3, 0.1], 0.0, 0.9, [0, 1], False),
        ([0.85, 0.07, 0.07], 0.01, 0.9, [0, 1, 2], False),
        ([0.01, 0.02], 0.97, 0.9, [], True),
        ([0.7, 0.2], 0.1, 1.0, [0, 1], True),
    ],
)
def test_credible_set(pip, null, level, models, null_in_set):
    inside, null_inside = credible_set(np.array(pip), null, level)
    assert (np.flatnonzero(inside).tolist(), null_inside) == (models, null_in_set)


def test_the_predictive_check_is_the_limit_of_the_papers_simulation():
    rng = np.random.default_rng(3)
    correlation, root, _ = tissue_block(rng, 3, 2, 0.7, 0.3, dimensions=12)
    pip, z = np.array([1, 0.5, 0.3, 0, 0.02, 0.8]), np.array([9, -6, 3, 0.5, 2, -7])
    causal = rng.random((200_000, 6)) < pip
    effects = causal * rng.normal(size=causal.shape) * np.sqrt(40 / causal.sum(axis=1))[:, None]
    replicates = effects @ correlation + rng.normal(size=(len(causal), 12)) @ root.T
    simulated = 2 * stats.norm.sf(np.abs(replicates.mean(axis=0) - z) / replicates.std(axis=0))
    assert predictive_p(z, correlation, pip, 40) == pytest.approx(simulated, rel=0.03)


def test_the_intercept_is_least_squares_on_whitened_scores_even_with_repeated_models():
    rng = np.random.default_rng(5)
    correlation, root = correlation_of(rng.normal(size=(6, 30)))
    direction, z = root.sum(axis=1), scores(rng, root, [2], [6])
    whiten = np.linalg.inv(np.linalg.cholesky(correlation))
    slope = np.linalg.lstsq((whiten @ direction)[:, None], whiten @ z)[0]
    twice = np.r_[np.arange(6), 2, 4]
    residual = without_intercept(z[twice], correlation[np.ix_(twice, twice)], direction[twice])
    assert residual == pytest.approx((z - slope * direction)[twice])
    assert without_intercept(z, correlation, np.zeros(6)) == pytest.approx(z)


def test_the_intercept_absorbs_uniform_pleiotropy():
    correlation, root = correlation_of(np.random.default_rng(6).normal(size=(8, 30)))
    direction = root.sum(axis=1)
    block = 8 * direction, correlation, np.arange(8)
    assert fine_map(*block, **DEFAULTS).null < 0.001
    assert fine_map(*block, intercept_direction=direction, **DEFAULTS).null > 0.99


@pytest.mark.parametrize(
    ("in_tissue", "accuracy", "expected"),
    [
        ([0, 1, 0], [0.5, 0.1, 0.3], [1]),
        ([0, 1, 0], [0.5, np.nan, 0.3], [1]),
        ([0, 1, 1], [0.5, 0.1, 0.3], [2]),
        ([0, 1, 1], [0.5, np.nan, np.nan], [1, 2]),
        ([0, 0, 0], [0.1, 0.5, 0.3], [1]),
        ([0, 0, 0], [np.nan, np.nan, -0.01], [2]),
        ([0, 0, 0], [0.1, 0.5, 0.5], [1]),
        ([0, 0, 0], [np.nan] * 3, [0, 1, 2]),
    ],
)
def test_choose_models(in_tissue, accuracy, expected):
    """Gene 7 is under test; gene 2's one model, in the trait's tissue, must not disturb it."""
    chosen = choose_models(
        np.array([7, 7, 7, 2]), np.array([*in_tissue, 1], dtype=bool), np.array([*accuracy, 0.9])
    )
    assert np.flatnonzero(chosen).tolist() == [*expected, 3]


@pytest.mark.parametrize(("hsq", "best"), [([0.5, 0.2], 1), ([0.5, np.nan], 0), ([0.5, -0.1], 0)])
def test_a_proxy_tissue_is_chosen_by_accuracy_over_heritability(hsq, best):
    chosen = choose_models(np.zeros(2), np.zeros(2, bool), np.array([0.3, 0.18]), np.array(hsq))
    assert np.flatnonzero(chosen).tolist() == [best]
