import numpy as np
import pytest

from twasflow.methods.eqtls.point_weights import eqtls_from_weights
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.packs import MolecularTrait
from twasflow.qtl.summary import Reference, fit_weights


def test_a_panels_weights_place_its_eqtls():
    factor = np.linalg.cholesky(0.8 ** np.abs(np.subtract.outer(*[np.arange(60)] * 2))).T
    reference = Reference(np.arange(60) * 5000, np.ones(60), lambda rows: (factor[:, rows], 500))
    trait = MolecularTrait("panel", np.arange(1), 1, np.nan, np.nan, (0, 0), np.zeros(1, int))
    weights = [np.array([12, 40])], [np.array([0.3, -0.25])]
    known = np.array([500.0]), np.array([0.2])
    eqtls = fit_weights(trait, *weights, *known, reference, EqtlPrior()).eqtls
    sure = eqtls.probability[0] > 0.5
    assert eqtls.variant[sure].tolist() == [12, 40]
    assert np.sign(eqtls.mean[0, sure]).tolist() == [1, -1]


def test_without_r2_a_models_scale_counts_only_relative_to_its_panels():
    weights, unknown = np.zeros((1, 60)), np.array([np.nan])
    weights[0, [12, 40]] = 0.2, -0.2

    def placed(scale, median):
        prior = EqtlPrior(median_variance=median)
        flat = np.full(60, 1 / 60)
        return eqtls_from_weights(
            weights * scale, unknown, unknown, np.eye(60), flat, prior
        ).probability

    assert placed(10, 8) == pytest.approx(placed(1, 0.08), abs=1e-4)
    # At the median the two weights share a chi-square of 400 * 0.07 + 10, so neither is sure. And
    # where two tie exactly, half an effect at each is a fixed point of the mean-field fit.
    assert placed(0.1, 0.08)[0].sum() < 0.5 < 1 < placed(1, 0.08)[0].sum()
