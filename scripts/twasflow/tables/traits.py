"""genes.tsv across traits: each gene that any trait calls, in every trait."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from twasflow.methods.tables import contexts

_MODEL = ["gene", "tissue", "modality", "panel", "model"]


def across_traits(traits: list[str], table: Callable[[str, str], pd.DataFrame]) -> pd.DataFrame:
    """`table(trait, name)` reads a table. The genes that most traits call come first.

    A gene's best tissue differs between traits, and its direction may with it. So `common_z` is of
    one model in all traits: the best of the gene's surest call.
    """
    all_genes = {trait: table(trait, "genes") for trait in traits}
    no_models = pd.DataFrame(columns=_MODEL, dtype="str").assign(z=np.nan)
    twas = {
        t: table(t, "twas") if (own.index >= 0).any() else no_models for t, own in all_genes.items()
    }
    calls = []
    for trait in traits:
        called = all_genes[trait].query("called")
        calls.append(twas[trait][_MODEL].reindex(called.index).assign(**called[["gene", "pip"]]))
    surest = pd.concat(calls).sort_values("pip", ascending=False, kind="stable")
    surest["n_calls"] = surest.groupby("gene")["pip"].transform("size")
    surest = surest.drop_duplicates("gene").sort_values("n_calls", ascending=False, kind="stable")
    rows = []
    for trait in traits:
        own = surest[["gene"]].merge(all_genes[trait], how="left", on="gene")
        z = surest.merge(twas[trait].drop_duplicates(_MODEL), how="left", on=_MODEL)["z"]
        own.insert(0, "trait", trait)
        rows.append(own.assign(common_tissue=contexts(surest).to_numpy(), common_z=z))
    genes = pd.concat(rows).sort_index(kind="stable").reset_index(drop=True)
    return genes.assign(
        symbol=genes.groupby("gene")["symbol"].transform("first"),
        status=genes["status"].fillna("not_in_panels"),
        called=genes["called"].eq(True),
    ).astype({"start": "Int64", "stop": "Int64", "n_models": "Int64"})
