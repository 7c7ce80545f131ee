"""The effects of a gene's eQTLs on the trait, and which agree, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from twasflow.data.eqtls import GeneEqtls
from twasflow.data.locus import Locus
from twasflow.data.window import ModelEqtls
from twasflow.methods.agreement import eqtl_effects, implied_z
from twasflow.methods.imputation import completed_of
from twasflow.methods.shared_variants import colocalise_models

LD = 0.9 ** np.abs(np.arange(80)[:, None] - np.arange(80))
PLACES, SIZES = np.array([10, 16]), np.array([0.5, -0.3])
SIZE_ERROR = 0.03


def fitted(effects, signals=(), missing=(), noise=0, sizes=SIZES):
    """`effects` are the trait's, by variant. `signals` are the variants that lead one."""
    z = LD[:, list(effects)] @ list(effects.values()) + noise
    alone = [(np.flatnonzero(LD[at] ** 2 > 0.2), LD[at] * effects[at]) for at in signals]
    z[list(missing)] = np.nan
    weights = np.eye(80)[:, PLACES] @ SIZES[:, None]
    locus = Locus.from_arrays(z=z, ld=LD, weights=weights, genes=["A"], n_reference=500)
    two, ones = np.ones((2, 2)), np.ones(80)
    by_tissue, faint = (two, two * sizes, two * SIZE_ERROR**2), (np.arange(80), ones, ones, ones)
    eqtls = GeneEqtls(np.arange(2), PLACES, 40 * two[0], *by_tissue, *faint)
    window = replace(locus.window, eqtls=[ModelEqtls(np.array([0]), eqtls)])
    filled, shared = completed_of(locus), colocalise_models(window, alone, ones)
    return eqtl_effects(window, filled.z, filled.factor.T, ones, ones, signals, shared)


def deviation(effects, misfit=0.1):
    """Of the second eQTL from what the first implies, in standard deviations."""
    expected, spread = implied_z(effects, misfit)
    assert np.isnan(expected[0])
    return ((effects.effect / effects.effect_error - expected) / spread)[1]


@pytest.mark.parametrize(("second", "agrees"), [(-9, True), (0, False), (9, False)])
@pytest.mark.parametrize("sign", [1, -1])
def test_ld_between_two_eqtls_does_not_mislead(second, agrees, sign):
    found = fitted({10: sign * 15, 16: sign * second})
    assert found.variant.tolist() == [10, 16]
    assert found.effect == pytest.approx([sign * 15, sign * second], abs=0.01)
    assert (abs(deviation(found)) < 2) == agrees


def test_a_neighbouring_signal_is_taken_out_and_a_shared_one_is_not():
    assert abs(deviation(fitted({10: 15, 21: -14}))) < 2
    found = fitted({10: 15, 21: -14}, signals=[10, 21])
    assert found.effect == pytest.approx([15, 0], abs=0.01)
    # Put back, it gives what a regression on the eQTLs alone does.
    alone = fitted({10: 15, 21: -14}).effect
    assert found.effect + found.gains[:, 1] == pytest.approx(alone, abs=0.01)
    assert not found.gains[:, 0].any()


def test_an_eqtl_that_the_gwas_lacks_is_imputed():
    assert abs(deviation(fitted({10: 15, 16: -9}, missing=[16]))) < 1


def test_the_deviations_of_a_causal_gene_are_about_standard_normal():
    rng, root = np.random.default_rng(0), np.linalg.cholesky(LD)
    deviations = []
    for _ in range(150):
        # So strong that the first eQTL always sets the proportion.
        effects = 40 * SIZES * (1 + 0.1 * rng.normal(size=2))
        noise, sizes = root @ rng.normal(size=80), SIZES + SIZE_ERROR * rng.normal(size=2)
        found = fitted(dict(zip(PLACES, effects, strict=True)), noise=noise, sizes=sizes)
        deviations.append(deviation(found))
    assert np.std(deviations) == pytest.approx(1, abs=0.2)


def test_a_window_with_no_association_is_passed_over():
    assert fitted({10: 2}) is None
