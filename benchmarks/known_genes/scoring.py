"""Compares the methods' genes with the known ones. Any other gene counts as false."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration.scoring import FDR
from twasflow.tables.genes import LIKELY_PIP, is_called

# The gene step's, and then those of expression alone.
METHODS = {"genes": "genes", "joint": "joint.genes", "focus": "focus.genes", "twas": "twas"}
TOP = 400
SURE_PIP = 0.9


def read_genes(results: Path, method: str, truth: pd.DataFrame) -> pd.DataFrame:
    """All traits' genes in one list, from the highest PIP. TWAS is ranked by p, and has no PIP."""

    def read(table: str) -> pd.DataFrame:
        return pd.concat(
            pd.read_csv(results / trait / f"{table}.tsv", sep="\t", dtype={"chrom": str}).assign(
                trait=trait
            )
            for trait in truth["trait"].unique()
        )

    genes = read(METHODS[method])
    if method == "twas":
        genes = genes.assign(pip=np.nan, rank=-genes["z"].abs())
    places = read("genes")[["trait", "gene", "chrom", "start", "stop"]]
    return ranked(
        genes.drop(columns=["chrom", "start", "stop"], errors="ignore").merge(places), truth
    )


def ranked(genes: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """`genes` has trait, gene, symbol, chrom, start, stop, pip and q."""
    # A panel and the annotation may each have their own id for a known gene. Either is right.
    ids = genes["gene"].map(dict(zip(truth["todays_id"], truth["gene"], strict=True)))
    genes = genes.assign(gene=ids.fillna(genes["gene"]), rank=genes.get("rank", -genes["pip"]))
    genes = genes.dropna(subset="rank").sort_values("rank", kind="stable")
    genes = genes.drop_duplicates(["trait", "gene"], ignore_index=True)
    known = pd.MultiIndex.from_frame(truth[["trait", "gene"]])
    genes["true"] = pd.MultiIndex.from_frame(genes[["trait", "gene"]]).isin(known)
    return genes[["trait", "gene", "symbol", "chrom", "start", "stop", "rank", "pip", "q", "true"]]


def _at_loci(genes: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Each gene beside each locus that it reaches into."""
    loci = truth.reset_index(names="locus")
    both = genes.merge(loci, on=["trait", "chrom"], suffixes=("", "_known"))
    return both[(both["start"] <= both["stop_known"]) & (both["stop"] >= both["start_known"])]


def measure(genes: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    calls = genes["true"][is_called(genes["pip"], genes["q"], FDR)]
    likely, sure = (genes[genes["pip"] > least] for least in (LIKELY_PIP, SURE_PIP))
    near = _at_loci(genes, truth)
    # Equal PIPs share their true genes, so the order of the rows cannot matter.
    best = near[near["rank"] == near.groupby("locus")["rank"].transform("min")]
    first = (best["gene"] == best["gene_known"]).groupby(best["locus"]).mean()
    return {
        "true_first": round(first.sum() / len(truth), 3),
        "calls": len(calls),
        "false_calls": int((~calls).sum()),
        "likely": len(likely),
        "likely_mean_pip": round(likely["pip"].mean(), 3),
        "likely_true_share": round(likely["true"].mean(), 3),
        "sure_true_share": round(sure["true"].mean(), 3),
        f"true_in_top_{TOP}": round(genes.groupby("rank")["true"].transform("mean")[:TOP].sum()),
    }


def likely_false(genes: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Each false gene with a high PIP, beside the known gene of its locus."""
    false = genes[(genes["pip"] > LIKELY_PIP) & ~genes["true"]]
    known = truth.merge(genes[["trait", "gene", "pip"]], how="left")
    beside = _at_loci(false, known)[["trait", "gene", "symbol_known", "pip_known"]]
    table = false.merge(beside.drop_duplicates(["trait", "gene"]), how="left")
    return table[["trait", "chrom", "symbol", "pip", "q", "symbol_known", "pip_known"]]
