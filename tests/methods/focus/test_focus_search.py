import math
from itertools import permutations

import numpy as np
import pytest

from focus_blocks import KINDS, hard_block
from focus_reference import largest_error, plain_posterior, posterior_of_copies
from twasflow.methods.focus import posterior
from twasflow.methods.focus.sampling import expected_draws

PRIORS = {"prior": 1e-3, "prior_variance": 40.0}


def search_error(block, **options):
    options = {"largest_set": 5, **PRIORS, **options}
    exact = posterior(*block, most_listed=np.inf, **options)
    found = posterior(*block, most_listed=0, **options)
    assert exact.exhaustive
    assert not found.exhaustive
    return largest_error(found, (exact.pip, exact.gene_pip, exact.null))


@pytest.mark.parametrize("kind", KINDS)
def test_the_search_is_within_a_hundredth_of_enumeration(kind):
    assert search_error(hard_block(kind, 2, 48)) < 0.01


def test_a_mode_two_swaps_away_from_all_others_is_found():
    assert search_error(hard_block("decoys", 7, 72), largest_set=4) < 0.01


def test_the_search_widens_where_many_unrelated_sets_explain_the_signal():
    assert search_error(hard_block("low_rank", 2, 300), largest_set=3) < 0.004


def test_a_generous_prior_spreads_the_mass_over_unrelated_sets():
    assert search_error(hard_block("null", 0, 48), prior=0.1) < 0.01


@pytest.mark.parametrize(("n_models", "largest_set"), [(4, 4), (8, 8), (24, 8)])
def test_sets_may_hold_most_of_the_models(n_models, largest_set):
    assert search_error(hard_block("polygenic", 0, n_models), largest_set=largest_set) < 0.01


@pytest.mark.parametrize("kind", ["several", "masked", "extreme"])
def test_mass_spread_over_49_identical_tissues_of_each_gene(kind):
    z, correlation, _ = hard_block(kind, 0, 28)
    z, correlation = z[::4], correlation[::4, ::4]
    genes = np.repeat(np.arange(7), 49)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        found = posterior(
            z[genes], correlation[np.ix_(genes, genes)], genes, largest_set=5, **PRIORS
        )
    assert largest_error(found, posterior_of_copies(z, correlation, 49, 5, **PRIORS)) < 0.01
    assert np.ptp(found.pip.reshape(7, 49), axis=1).max() == 0


def test_the_reference_that_counts_copies_equals_the_plain_one():
    z, correlation, genes = np.array([5.0, -4.0]), np.array([[1, 0.3], [0.3, 1]]), np.arange(6) // 3
    plain = plain_posterior(z[genes], correlation[np.ix_(genes, genes)], genes, 3, **PRIORS)
    for one, other in zip(posterior_of_copies(z, correlation, 3, 3, **PRIORS), plain, strict=True):
        assert one == pytest.approx(other)


def test_a_sets_expected_draws_sum_over_the_orders_of_its_members():
    proposals = np.random.default_rng(0).dirichlet(np.ones(9), size=(2, 4))
    draws, members = np.array([10, 3]), [0, 2, 3, 8]
    expected = sum(
        count * math.prod(slots[range(4), order])
        for slots, count in zip(proposals, draws, strict=True)
        for order in permutations(members)
    )
    assert expected_draws(np.array(members)[:, None], proposals, draws) == pytest.approx([expected])


def test_sets_too_large_to_search_are_refused():
    with pytest.raises(ValueError, match="at most 10"):
        posterior(np.zeros(40), np.eye(40), np.arange(40), largest_set=11, **PRIORS)
