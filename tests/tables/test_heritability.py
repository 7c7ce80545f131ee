from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from twasflow.data.background import Background
from twasflow.tables.heritability import heritability_table


def table_of(count, liver, background=0.0):
    """`count` genes, in Liver with this probability or else Lung, and as many larger variants."""
    names = [f"gene{at}" for at in range(count)]
    signals = pd.DataFrame({"block": np.arange(2 * count), "signal": 1, "home": True})
    is_gene = signals.index < count
    signals = signals.assign(explained=np.where(is_gene, 100, 200), any=1.0 * ~is_gene)
    genes = pd.DataFrame(
        {"gene": names, "pip": 1.0, "modality": "expression", "effect": 10}, dtype=None
    )
    pairs = [genes.assign(tissue="Liver", pip=liver), genes.assign(tissue="Lung", pip=1 - liver)]
    joint = SimpleNamespace(
        signals=signals.assign(eqtl=0.0, near_gene=0.0, unmeasured_gene=0.0),
        owners=signals[:count][["block", "signal"]].assign(gene=genes["gene"], probability=1.0),
        genes=genes,
        pairs=pd.concat(pairs, ignore_index=True),
        tissues=pd.DataFrame({"tissue": ["Liver", "Lung"], "modality": "expression"}),
    )
    return heritability_table(joint, Background(slope=background), 1000, 1e5).set_index("class")


def test_sure_owners_give_their_shares():
    table = table_of(40, 1.0, background=4)
    found = table.loc[["Liver", "Lung", "other variants", "polygenic background"]]
    assert found["share"].tolist() == pytest.approx([0.25, 0, 0.5, 0.25], abs=0.005)
    assert found["h2"].tolist() == pytest.approx([0.04, 0, 0.08, 0.04], abs=0.001)
    assert (table["high"] - table["low"]).max() < 0.05


def test_tissues_that_cannot_be_told_apart_stay_so_however_many_genes_there_are():
    liver = table_of(40, 0.5).loc["Liver"]
    assert liver["low"] < 0.03
    assert liver["high"] > 0.3


@pytest.mark.parametrize("background", [0, 4])
def test_a_trait_with_no_signal(background):
    table = table_of(0, 1.0, background)
    assert table["h2"].sum() == pytest.approx(background / 100)
    assert table["share"].isna().all() == (not background)
