import numpy as np
import pytest

from small_study import linked_genotypes, unit_rows
from twasflow.constants import CONSTANTS
from twasflow.methods import outliers


@pytest.mark.parametrize("memory", [0.5, 0.99])
def test_the_quick_screen_decides_as_the_whole_inverse_does(memory):
    rng = np.random.default_rng(0)
    rows = unit_rows(linked_genotypes(60, 300, rng, memory=memory))
    ridged = rows @ rows.T + CONSTANTS.ridge * np.eye(60)
    inverse, noise = np.linalg.inv(ridged), outliers._noise(60, 0, 300)
    lower = np.linalg.cholesky(ridged).astype(np.float32) + np.triu(np.ones((60, 60), "f4"), 1)
    verdicts = []
    for _ in range(400):
        z, judged = rows @ rng.standard_normal(300), rng.random(60) < 0.7
        z[rng.integers(60)] += rng.normal(0, 8)
        expected = outliers._suspect(z, inverse @ z, inverse.diagonal(), noise)[judged].any()
        assert outliers.any_suspect(z, inverse @ z, lower, judged, 300) == expected
        verdicts.append(expected)
    assert 0 < sum(verdicts) < len(verdicts)
