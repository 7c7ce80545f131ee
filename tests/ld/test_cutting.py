from itertools import combinations
from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose

from twasflow.ld import cutting


def test_the_ld_across_each_place_is_the_sum_over_the_pairs_that_span_it(monkeypatch):
    monkeypatch.setattr(cutting, "_REACH", 7)
    ld = np.corrcoef(np.random.default_rng(0).normal(size=(30, 10)))
    source = SimpleNamespace(
        n_people=100, nearby=lambda rows: lambda some, others: ld[np.ix_(rows[some], rows[others])]
    )
    excess = np.maximum(ld**2 - 0.08, 0)
    expected = [
        sum(excess[i, j] for i in range(at) for j in range(at, min(i + 8, 30))) for at in range(30)
    ]
    assert_allclose(cutting.ld_across(source, np.arange(30)), expected, atol=1e-9)


def test_the_borders_are_the_best_of_all_that_leave_no_block_too_short_or_long():
    for seed in range(5):
        across, positions = np.random.default_rng(seed).random(40), 1000 * np.arange(1, 41)
        allowed = [
            list(borders)
            for borders in combinations(range(40), 3)
            if all(3 <= length <= 25 for length in np.diff([0, *borders, 40]))
        ]
        best = min(allowed, key=lambda borders: across[borders].sum())
        assert cutting.choose_borders(positions, across, 4).tolist() == best


def test_a_short_chromosome_is_one_block():
    assert not len(cutting.choose_borders(np.array([5, 9000]), np.zeros(2)))
