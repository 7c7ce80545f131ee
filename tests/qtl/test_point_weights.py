import numpy as np

from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.packs import MolecularTrait
from twasflow.qtl.summary import Reference, fit_weights


def test_a_panels_weights_place_its_eqtls():
    factor = np.linalg.cholesky(0.8 ** np.abs(np.subtract.outer(*[np.arange(60)] * 2))).T
    reference = Reference(np.arange(60) * 5000, np.ones(60), lambda rows: (factor[:, rows], 500))
    trait = MolecularTrait("panel", np.arange(1), 1, np.nan, np.nan, (0, 0))
    weights = [np.array([12, 40])], [np.array([0.3, -0.25])]
    known = np.array([500.0]), np.array([0.2])
    eqtls = fit_weights(trait, *weights, *known, reference, EqtlPrior()).eqtls
    sure = eqtls.chance[0] > 0.5
    assert eqtls.variant[sure].tolist() == [12, 40]
    assert np.sign(eqtls.mean[0, sure]).tolist() == [1, -1]
