"""A trait's result tables, joined so that each model and each gene has all its evidence."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from twasflow.errors import InputError
from twasflow.io.results import read_result

# The first of these that ran makes the report's calls.
METHOD_NAMES = {"joint": "Joint", "mfabio": "mFABIO", "focus": "FOCUS"}
_PAIR_KEY = ["gene", "tissue", "modality", "panel", "model", "z"]


@dataclass(frozen=True)
class Results:
    trait: str
    fdr: float
    methods: list[str]
    # twas.tsv, with `context`, `anchor`, `first_row`, `stop_row` and each method's pip, q and set.
    models: pd.DataFrame
    # Each tested gene's best row of `models`, with each method's gene_pip and gene_q; best first.
    genes: pd.DataFrame
    blocks: pd.DataFrame
    qc: pd.DataFrame
    tissues: pd.DataFrame | None

    @property
    def main_method(self) -> str | None:
        return self.methods[0] if self.methods else None

    @cached_property
    def calls(self) -> pd.DataFrame:
        return self.genes[self.genes["called"]]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Genes that are not called, but that another method calls or a credible set holds."""
        return self.genes[self.genes["candidate"] & ~self.genes["called"]]

    @cached_property
    def loci(self) -> list[str]:
        """The blocks that get a figure, the strongest first."""
        return pd.concat([self.calls["block"], self.candidates["block"]]).unique().tolist()

    @cached_property
    def untested(self) -> pd.DataFrame:
        """One row for each gene that has no tested model."""
        return self.models[~self.models["gene"].isin(self.genes["gene"])].drop_duplicates("gene")

    @cached_property
    def bonferroni_log10_p(self) -> float:
        return float(np.log10(0.05 / self.models["z"].count()))

    @cached_property
    def bonferroni_z(self) -> float:
        return float(-ndtri(10**self.bonferroni_log10_p / 2))


def read_results(folder: Path, methods: list[str], fdr: float, places: pd.DataFrame) -> Results:
    """`places` is the model table that twas.tsv was made from, row for row."""
    methods = [method for method in METHOD_NAMES if method in methods]
    models = read_result(folder / "twas.tsv")
    if len(models) != len(places) or (models["gene"] != places["gene"]).any():
        raise InputError(
            f"{folder / 'twas.tsv'} was edited, or made with other settings. "
            "Delete it and run the workflow again."
        )
    models = models.join(places[["anchor", "first_row", "stop_row"]].astype(float))
    models["context"] = contexts(models)
    for method in methods:
        models = _with_pairs(models, method, read_result(folder / f"{method}.pairs.tsv"))
    by_gene = {m: read_result(folder / f"{m}.genes.tsv").set_index("gene") for m in methods}
    return Results(
        trait=folder.name,
        fdr=fdr,
        methods=methods,
        models=models,
        genes=_gene_table(models[models["z"].notna()], by_gene, fdr),
        blocks=read_result(folder / "blocks.tsv").set_index("block", drop=False),
        qc=read_result(folder / "qc.tsv"),
        tissues=read_result(folder / "tissues.tsv") if "joint" in methods else None,
    )


def contexts(table: pd.DataFrame) -> pd.Series:
    """The tissue, and the modality where that is not expression."""
    both = table["tissue"] + " (" + table["modality"] + ")"
    return table["tissue"].where(table["modality"] == "expression", both)


def _with_pairs(models: pd.DataFrame, method: str, pairs: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs.astype(dict.fromkeys(("z", "pip", "q"), float))
    if method == "focus":
        in_set = pairs["in_credible_set"]
    else:
        # An effect that is most likely a variant, or nothing, has a set too. It is no gene's.
        numbers = pairs["credible_set"].str.split(",").explode()
        members = pairs[["block", "pip"]].join(numbers[numbers != "NA"], how="inner")
        mass = members.groupby(["block", "credible_set"])["pip"].transform("sum")
        in_set = pd.Series(pairs.index.isin(members.index[mass >= 0.5]), pairs.index)
    own = {f"{method}_pip": pairs["pip"], f"{method}_q": pairs["q"], f"{method}_set": in_set}
    evidence = pairs[_PAIR_KEY].assign(**own).drop_duplicates(_PAIR_KEY)
    joined = models.merge(evidence, how="left", on=_PAIR_KEY)
    joined[f"{method}_set"] = joined[f"{method}_set"].eq(True)
    return joined


def _gene_table(tested: pd.DataFrame, by_gene: dict[str, pd.DataFrame], fdr: float) -> pd.DataFrame:
    methods = list(by_gene)
    ranks = pd.DataFrame(index=tested.index)
    for method in methods[:1]:
        top_tissue = tested["gene"].map(by_gene[method]["top_tissue"])
        ranks = ranks.assign(top=tested["tissue"] == top_tissue, pip=tested[f"{method}_pip"])
    ranks["strength"] = tested["z"].abs()
    order = ranks.sort_values(list(ranks), ascending=False, kind="stable").index
    genes = tested.loc[order].drop_duplicates("gene").assign(strength=ranks["strength"])
    genes["called"] = genes["candidate"] = False if methods else genes["bonferroni"]
    for method, table in by_gene.items():
        genes[f"{method}_gene_pip"] = genes["gene"].map(table["pip"]).astype(float)
        genes[f"{method}_gene_q"] = genes["gene"].map(table["q"]).astype(float)
        genes[f"{method}_set"] = genes["gene"].isin(tested.loc[tested[f"{method}_set"], "gene"])
        passes = genes[f"{method}_gene_q"] <= fdr
        genes["candidate"] |= passes | genes[f"{method}_set"]
        if method == methods[0]:
            genes["called"] = passes
    keys = [*(f"{method}_gene_pip" for method in methods[:1]), "strength"]
    return genes.sort_values(keys, ascending=False, kind="stable")
