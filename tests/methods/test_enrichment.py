import numpy as np
import pytest

from twasflow.methods.enrichment import enrichment_p


@pytest.mark.parametrize(("n_effects", "sharpness"), [(3, 3.0), (40, 3.0), (40, 0.5)])
def test_the_enrichment_test_holds_its_level(n_effects, sharpness):
    rng = np.random.default_rng(7)
    n_models = np.array([50, 100, 150, 200, 500])
    shares, p = n_models / n_models.sum(), []
    for _ in range(200):
        true = rng.choice(5, n_effects, p=shares)
        seen = sharpness * np.eye(5)[true] + rng.standard_normal((n_effects, 5))
        chances = shares * np.exp(sharpness * seen)
        p += list(enrichment_p(chances / chances.sum(axis=1, keepdims=True), n_models))
    rejected = np.mean(np.array(p) < 0.05)
    assert rejected < 0.07
    assert n_effects < 10 or rejected > 0.015


def test_the_enrichment_test_finds_the_tissue():
    chances = np.eye(4)[[0] * 12 + [1, 2, 3]]
    p = enrichment_p(chances, np.full(4, 100))
    assert p[0] < 1e-3
    assert p[1:].min() > 0.5
