import numpy as np
import pandas as pd

from twasflow.tables.traits import across_traits


def tables(z, best, pips):
    """Genes A, B and C in two tissues each."""
    twas = pd.DataFrame({"gene": list("AABBCC"), "tissue": ["Liver", "Lung"] * 3, "z": z})
    twas = twas.assign(modality="expression", panel="p", model=twas["gene"]).dropna()
    genes = twas.loc[best].assign(pip=pips, status="ok", start=1, stop=2, n_models=2)
    final = genes.assign(symbol=genes["gene"], called=genes["pip"] > 0.9).reset_index(drop=True)
    return {"twas": twas, "evidence.genes": genes, "genes": final}


def test_directions_are_those_of_one_model_in_all_traits():
    traits = {
        "one": tables([7, -1, 1, 6, 0, 0], [0, 3, 4], [0.999, 0.95, 0]),
        "two": tables([np.nan, np.nan, -8, 3, 0, 0], [2, 4], [0.99, 0]),
    }
    found = across_traits(traits)
    columns = ["gene", "trait", "called", "z", "common_tissue", "common_z", "status"]
    assert found[columns].astype(object).fillna("NA").to_numpy().tolist() == [
        ["B", "one", True, 6, "Liver", 1, "ok"],
        ["B", "two", True, -8, "Liver", -8, "ok"],
        ["A", "one", True, 7, "Liver", 7, "ok"],
        ["A", "two", False, "NA", "Liver", "NA", "not_in_panels"],
    ]


def test_no_calls():
    own = tables([0.0] * 6, [0, 2, 4], [0, 0, 0])
    assert across_traits({"one": own}).empty


def test_a_trait_of_signals_takes_no_z_from_an_earlier_gwas_of_its_name():
    own = tables([7, -1, 1, 6, 0, 0], [0, 3, 4], [0.999, 0.95, 0])
    own["genes"]["status"] = "no_model"
    found = across_traits({"one": own})
    assert found["gene"].tolist() == ["A", "B"]
    assert found["common_z"].isna().all()
