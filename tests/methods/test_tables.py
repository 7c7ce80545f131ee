from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from twasflow.methods.tables import MODEL_COLUMNS, pairs_and_genes


def tables(tissues, pips):
    twas = pd.DataFrame({"tissue": tissues, "z": 5.0}).assign(
        **dict.fromkeys(set(MODEL_COLUMNS) - {"tissue"}, "one")
    )
    rows = np.arange(len(pips))
    fit = SimpleNamespace(models=rows, pip=np.array(pips), gene_pip=np.full(len(pips), 0.99))
    return pairs_and_genes("m", twas, [fit])


def test_models_that_share_a_tissue_count_as_one_pair():
    once = tables(["Lung", "Liver"], [0.02, 0.97])["m.pairs"]
    twice = tables(["Lung", "Liver", "Liver"], [0.02, 0.485, 0.485])["m.pairs"]
    np.testing.assert_allclose(twice["pair_pip"], [0.02, 0.97, 0.97])
    np.testing.assert_allclose(twice["q"], once["q"].iloc[[0, 1, 1]])
    assert (
        tables(["Lung", "Liver", "Liver"], [0.4, 0.3, 0.29])["m.genes"]["top_tissue"][1] == "Liver"
    )


def test_a_pair_is_no_likelier_than_its_gene():
    assert tables(["Liver", "Liver"], [0.9, 0.8])["m.pairs"]["pair_pip"].max() == pytest.approx(
        0.99
    )
