"""Python's arguments are matched by label, and checked as a config's are."""

import numpy as np
import pandas as pd
import pytest

import twasflow
from twasflow import InputError, Locus

VARIANTS, GENES = [f"rs{n}" for n in range(30)], ["A", "B", "C"]


@pytest.fixture(scope="module")
def arrays():
    ld = 0.7 ** np.abs(np.subtract.outer(np.arange(30), np.arange(30)))
    weights = np.zeros((30, 3))
    weights[[2, 6], 0] = weights[[12, 16], 1] = weights[[22, 26], 2] = 1
    z = ld @ (5 * weights[:, 1])
    return {"z": z, "ld": ld, "weights": weights, "genes": GENES, "n_reference": 500}


def labelled(arrays):
    return arrays | {
        "z": pd.Series(arrays["z"], VARIANTS),
        "ld": pd.DataFrame(arrays["ld"], VARIANTS, VARIANTS),
        "weights": pd.DataFrame(arrays["weights"], VARIANTS, GENES),
    }


def z_of(arguments):
    return twasflow.twas(Locus.from_arrays(**arguments)).set_index("gene")["z"].sort_index()


def test_pandas_objects_are_matched_by_their_labels(arrays):
    given, rng = labelled(arrays), np.random.default_rng(0)
    given["z"] = given["z"].loc[rng.permutation(VARIANTS)]
    given["weights"] = given["weights"].loc[rng.permutation(VARIANTS)]
    given["ld"] = given["ld"][rng.permutation(VARIANTS)]
    pd.testing.assert_series_equal(z_of(given), z_of(arrays))
    # A list of the columns' own names, and a Series by model, in other orders.
    given |= {"genes": GENES[::-1], "r2": pd.Series([0.3, 0.1, 0.2], ["C", "A", "B"])}
    pd.testing.assert_series_equal(z_of(given), z_of(arrays))
    assert Locus.from_arrays(**given).window.accuracy.tolist() == [0.1, 0.2, 0.3]


def test_labels_that_differ_or_leave_an_array_in_doubt_are_refused(arrays):
    given = labelled(arrays)
    with pytest.raises(InputError, match="must have the same labels"):
        z_of(given | {"z": given["z"].rename({"rs0": "rs99"})})
    with pytest.raises(InputError, match="that of `weights` is in doubt"):
        z_of(given | {"z": given["z"][::-1], "weights": arrays["weights"]})


@pytest.mark.parametrize(
    "bad",
    [
        {"n": -5},
        {"n": "many"},
        {"r2": 40},
        {"n_reference": "500"},
        {"n_reference": float("nan")},
        {"z": ["high"] * 30},
        {"genes": "ABC"},
        {"positions": [np.nan] * 30},
    ],
)
def test_a_bad_array_is_named(arrays, bad):
    with pytest.raises(InputError, match=f"`{next(iter(bad))}`"):
        Locus.from_arrays(**arrays | bad)


@pytest.mark.parametrize(
    ("method", "bad"),
    [
        ("focus", {"prior": 2}),
        ("focus", {"max_causal": 0}),
        ("focus", {"models": "some"}),
        ("focus", {"level": "high"}),
        ("focus", {"intercept": "maybe"}),
        ("focus", {"tissue": "Nope"}),
        ("focus", {"priors": {}}),
        ("joint", {"priors": 3}),
    ],
)
def test_a_bad_option_is_named(arrays, method, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        twasflow.fine_map(Locus.from_arrays(**arrays), method, **bad)
