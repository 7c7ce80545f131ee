from dataclasses import replace

import numpy as np
import pytest

from twasflow.data.eqtls import GeneEqtls
from twasflow.data.window import ModelEqtls, Window
from twasflow.methods.shared_variants import colocalise_models

LD = 0.9 ** np.abs(np.arange(60)[:, None] - np.arange(60))


def test_each_signal_meets_the_eqtls_in_ld_with_it_in_the_tissues_where_they_act():
    window = Window.from_weights(np.ones((60, 3)), np.zeros(3, int), np.arange(3), np.arange(60))
    # The first effect acts in two of the three tissues, and the second in all.
    chance = np.array([[1, 1], [0.7, 1], [0.05, 1], [0.6, 0.9]])
    places, cis = np.array([10, 43]), np.arange(60)
    eqtls = GeneEqtls(
        np.arange(2), places, np.full(2, 40.0), chance, chance, chance, cis, cis, cis, cis
    )
    window = replace(window, eqtls=[ModelEqtls(np.arange(3), eqtls)], models=np.arange(7, 10))
    signals = [(np.flatnonzero(LD[lead] ** 2 > 0.2), 12 * LD[lead]) for lead in (10, 40, 25)]
    same, beside, alone = colocalise_models(window, signals, np.ones(60))
    (one,), (two,) = same.comparisons, beside.comparisons
    assert (one.models.tolist(), one.eqtl, one.eqtl_pip.tolist()) == ([7, 8], 10, [1, 0.7])
    assert one.hypotheses == pytest.approx([0, 0, 0, 0, 1], abs=1e-3)
    assert (two.models.tolist(), two.eqtl) == ([7, 8, 9], 43)
    assert two.hypotheses == pytest.approx([0, 0, 0, 1, 0], abs=1e-3)
    assert alone.comparisons == []
    assert colocalise_models(window, [], np.ones(60)) == []
