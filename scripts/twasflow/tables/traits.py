"""genes.tsv across traits: each gene that any trait calls, in every trait."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from twasflow.methods.tables import contexts

_MODEL = ["gene", "tissue", "modality", "panel", "model"]


def across_traits(tables: Mapping[str, Mapping[str, pd.DataFrame]]) -> pd.DataFrame:
    """From each trait's tables. The genes that most traits call come first.

    A gene's best tissue differs between traits, and its direction may with it. So `common_z` is of
    one model in all traits: the best of the gene's surest call.
    """
    calls = []
    for own in tables.values():
        called = own["genes"].query("called")[["gene", "pip"]]
        calls.append(called.merge(_models(own, "evidence.genes")[_MODEL], how="left"))
    surest = pd.concat(calls).sort_values("pip", ascending=False, kind="stable")
    surest["n_calls"] = surest.groupby("gene")["pip"].transform("size")
    surest = surest.drop_duplicates("gene").sort_values("n_calls", ascending=False, kind="stable")
    rows = []
    for trait, own in tables.items():
        twas = _models(own, "twas").drop_duplicates(_MODEL)
        z = surest.merge(twas, how="left", on=_MODEL)["z"]
        genes = surest[["gene"]].merge(own["genes"], how="left", on="gene")
        genes.insert(0, "trait", trait)
        rows.append(genes.assign(common_tissue=contexts(surest).to_numpy(), common_z=z))
    genes = pd.concat(rows).sort_index(kind="stable").reset_index(drop=True)
    return genes.assign(
        symbol=genes.groupby("gene")["symbol"].transform("first"),
        status=genes["status"].fillna("not_in_panels"),
        called=genes["called"].eq(True),
    ).astype({"start": "Int64", "stop": "Int64", "n_models": "Int64"})


def _models(tables: Mapping[str, pd.DataFrame], name: str) -> pd.DataFrame:
    """A trait of published signals has none, whatever an earlier GWAS of its name left behind."""
    if (tables["genes"]["status"] == "no_model").all():
        return pd.DataFrame(columns=_MODEL, dtype="str").assign(z=np.nan)
    return tables[name]
