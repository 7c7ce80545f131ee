"""Which eQTLs agree with the trait, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from twasflow.data.eqtls import GeneEqtls
from twasflow.data.locus import Locus
from twasflow.data.window import ModelEqtls
from twasflow.results.agreement import eqtls_against_trait, fill_gaps
from twasflow.results.explanation import verdict
from twasflow.results.region import Marker, RegionSignal

LD = 0.9 ** np.abs(np.arange(80)[:, None] - np.arange(80))
PLACES, SIZES = np.array([10, 16]), np.array([0.5, -0.3])


def judged(effects, others=(), missing=()):
    """The eQTLs of a gene, if the trait has these effects by variant and no noise."""
    z = LD[:, list(effects)] @ list(effects.values())
    signals = [RegionSignal("", 1, Marker("", 0, z[at]), at, {}, True, [], {}, "") for at in others]
    z[list(missing)] = np.nan
    weights = np.eye(80)[:, PLACES] @ SIZES[:, None]
    locus = Locus.from_arrays(z=z, ld=LD, weights=weights, genes=["A"], n_reference=500)
    ones = np.ones((2, 2))
    eqtls = GeneEqtls(np.arange(2), PLACES, ones[0], ones, ones * SIZES, ones / 1e3, *[ones[0]] * 4)
    locus = replace(locus, window=replace(locus.window, eqtls=[ModelEqtls(np.array([0]), eqtls)]))
    names = [f"rs{at}" for at in range(80)]
    return eqtls_against_trait(locus, fill_gaps(locus, [0], signals), 0, signals, {}, names)


@pytest.mark.parametrize(
    ("second", "expected"),
    [(-9, "agrees"), (0, "leaves the trait unmoved"), (9, "moves the trait the other way")],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_ld_between_two_eqtls_does_not_mislead(second, expected, sign):
    first, other = judged({10: sign * 15, 16: sign * second})
    assert (first.variant, np.sign(first.z)) == ("rs10", sign)
    assert other.z * other.z_error == pytest.approx(-sign * second, abs=0.01)
    assert verdict(other).startswith(expected)


def test_a_neighbouring_signal_is_taken_out():
    assert verdict(judged({10: 15, 21: -14})[1]).startswith("agrees")
    assert verdict(judged({10: 15, 21: -14}, others=[21])[1]) == "leaves the trait unmoved"


def test_an_eqtl_that_the_gwas_lacks_is_imputed():
    assert verdict(judged({10: 15, 16: -9}, missing=[16])[1]).startswith("agrees")
