import re

import numpy as np
import pandas as pd
import pytest

import twasflow
from focus_reference import plain_posterior
from workflow_runs import ROOT, read_result


def test_the_documented_examples_run(demo_run, monkeypatch):
    monkeypatch.chdir(demo_run)
    text, names = (ROOT / "docs" / "python.md").read_text(), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(example, names)
    assert names["fit"].genes.set_index("symbol")["pip"].idxmax() == names["gene"]
    assert names["own_fit"].genes.set_index("gene")["pip"].idxmax() == "B"
    assert len(names["every_pair"].pairs) == names["models"]["z"].count()
    assert len(twasflow.fine_map(names["own"], priors=names["fit"].priors).genes) == 3


@pytest.mark.parametrize(
    ("trait", "method"),
    [
        ("cholesterol", "joint"),
        ("cholesterol", "focus"),
        ("disease", "mfabio"),
        ("disease", "joint"),
    ],
)
def test_a_locus_gets_the_runs_results(demo_run, trait, method):
    study = twasflow.load(demo_run / "config.yaml")
    genes = read_result(demo_run, trait, f"{method}.genes")
    best = genes.loc[genes["pip"].idxmax()]
    locus = study.locus(trait, best["symbol"].lower())
    fit, expected = twasflow.fine_map(locus, method), genes[genes["block"] == best["block"]]
    assert fit.genes["gene"].tolist() == expected["gene"].tolist()
    np.testing.assert_allclose(fit.genes["pip"], expected["pip"], atol=1e-6)
    twas = study.table(trait, "twas")
    own = twas[twas["block"] == best["block"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(twasflow.twas(locus), own, check_dtype=False)


def test_a_locus_is_found_by_variant_and_position_and_nothing_else(demo_run):
    study = twasflow.load(demo_run / "config.yaml")
    block = read_result(demo_run, "cholesterol", "blocks").iloc[3]
    for what in (block["lead_variant"], f"chr{block['chrom']}:{block['start']}"):
        assert study.locus("Cholesterol", what).window.block == 3
    for trait, what in (("cholesterol", "NOSUCH"), ("cholesterol", "1:5"), ("height", "22:1")):
        with pytest.raises(twasflow.InputError):
            study.locus(trait, what)


@pytest.fixture
def arrays():
    rng = np.random.default_rng(2)
    ld = np.corrcoef(np.cumsum(rng.normal(size=(40, 400)), axis=0) + 3 * rng.normal(size=(40, 400)))
    weights = rng.normal(size=(40, 4)) * (rng.random((40, 4)) < 0.2)
    z = ld @ (2 * weights[:, 1]) + np.linalg.cholesky(ld) @ rng.normal(size=40)
    return {"z": z, "ld": ld, "weights": weights, "genes": list("BABC"), "n_reference": 400}


def test_arrays_give_the_textbook_answers_in_their_own_order(arrays):
    locus, weights = twasflow.Locus.from_arrays(**arrays), arrays["weights"]
    covariance = weights.T @ arrays["ld"] @ weights
    spread = np.sqrt(np.diag(covariance))
    z = weights.T @ arrays["z"] / spread
    table = twasflow.twas(locus)
    assert table["gene"].tolist() == list("BABC")
    np.testing.assert_allclose(table["z"], z, atol=1e-5)
    pip, *_ = plain_posterior(z, covariance / np.outer(spread, spread), [0, 1, 0, 2], 4, 1e-3, 40)
    pairs = twasflow.fine_map(locus, "focus", models="all").pairs.sort_values("model")
    np.testing.assert_allclose(pairs["pip"], pip, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("weights", np.transpose, "`weights` has the shape"),
        ("ld", lambda ld: 2 * ld, "ones on its diagonal"),
        ("z", lambda z: z * np.nan, "finite z-scores"),
        ("n_reference", lambda _: None, "n_reference"),
    ],
)
def test_bad_arrays_are_named(arrays, name, change, cause):
    with pytest.raises(twasflow.InputError, match=cause):
        twasflow.Locus.from_arrays(**arrays | {name: change(arrays[name])})


def test_an_unknown_method_or_option_is_named(arrays):
    locus = twasflow.Locus.from_arrays(**arrays)
    with pytest.raises(twasflow.InputError, match="focus, joint, mfabio"):
        twasflow.fine_map(locus, "susie")
    with pytest.raises(twasflow.InputError, match="no option 'pror'"):
        twasflow.fine_map(locus, "focus", pror=0.1)
