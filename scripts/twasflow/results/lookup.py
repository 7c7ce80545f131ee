"""A user's own list of genes, in every trait."""

from collections.abc import Iterable

import pandas as pd

from twasflow.results.names import gene_names
from twasflow.results.rows import Frames

# Those of genes.tsv that are printed unless all are asked for.
BRIEF = [
    *("query", "trait", "gene", "symbol", "status", "pip", "q", "called", "evidence", "locus"),
    *("joint_pip", "top_tissue", "effect", "twas_tissue", "z", "p"),
]
# The status of a gene that genes.tsv lacks, and of a name that the trait does not know.
NOT_A_CANDIDATE, UNKNOWN = "not_a_candidate", "unknown_gene"


def look_up(queries: list[str], traits: Iterable[tuple[str, Frames]]) -> pd.DataFrame:
    """A row for each name and trait, in their order. A name of several genes has one for each."""
    parts = []
    for trait, tables in traits:
        names = gene_names(tables)
        matches = names.matches(queries)
        own = pd.DataFrame({"query": queries, "gene": [matches[query] for query in queries]})
        own = own.explode("gene").astype("str")
        own.insert(1, "trait", trait)
        own = own.merge(tables["genes"], how="left", on="gene")
        symbols = names.table[names.table["rank"] <= 1].drop_duplicates("gene", keep="last")
        own["symbol"] = own["symbol"].fillna(own["gene"].map(symbols.set_index("gene")["name"]))
        absent = own["gene"].isna().map({True: UNKNOWN, False: NOT_A_CANDIDATE})
        parts.append(own.assign(status=own["status"].fillna(absent), called=own["called"].eq(True)))
    order = {query: at for at, query in enumerate(queries)}
    table = pd.concat(parts).sort_values("query", key=lambda own: own.map(order), kind="stable")
    whole = [name for name in ("start", "stop", "n_models") if name in table]
    return table.astype(dict.fromkeys(whole, "Int64")).reset_index(drop=True)
