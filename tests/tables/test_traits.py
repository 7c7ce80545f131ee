import numpy as np
import pandas as pd

from twasflow.tables.traits import across_traits


def tables(z, best, pips):
    """Genes A, B and C in two tissues each."""
    twas = pd.DataFrame({"gene": list("AABBCC"), "tissue": ["Liver", "Lung"] * 3, "z": z})
    twas = twas.assign(modality="expression", panel="p", model=twas["gene"]).dropna()
    genes = twas.loc[best].assign(pip=pips, status="ok", start=1, stop=2, n_models=2)
    return {"twas": twas, "genes": genes.assign(symbol=genes["gene"], called=genes["pip"] > 0.9)}


def test_directions_are_those_of_one_model_in_all_traits():
    traits = {
        "one": tables([7, -1, 1, 6, 0, 0], [0, 3, 4], [0.999, 0.95, 0]),
        "two": tables([np.nan, np.nan, -8, 3, 0, 0], [2, 4], [0.99, 0]),
    }
    found = across_traits(list(traits), lambda trait, name: traits[trait][name])
    columns = ["gene", "trait", "called", "z", "common_tissue", "common_z", "status"]
    assert found[columns].astype(object).fillna("NA").to_numpy().tolist() == [
        ["B", "one", True, 6, "Liver", 1, "ok"],
        ["B", "two", True, -8, "Liver", -8, "ok"],
        ["A", "one", True, 7, "Liver", 7, "ok"],
        ["A", "two", False, "NA", "Liver", "NA", "not_in_panels"],
    ]


def test_no_calls():
    own = tables([0.0] * 6, [0, 2, 4], [0, 0, 0])
    assert across_traits(["one"], lambda _, name: own[name]).empty
