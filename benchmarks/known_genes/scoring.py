"""Compares the methods' genes with the known ones. Any other gene counts as false."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration.scoring import FDR
from benchmarks.calibration.targets import Verdict, most_false

TOPS = (50, 100, 200)
LIKELY_PIP = 0.5
LEAST_CALLS = 15
PIP_MARGIN = 0.07
GAIN = 1.1


def read_genes(results: Path, method: str, truth: pd.DataFrame) -> pd.DataFrame:
    """All traits' genes in one list, from the highest PIP. TWAS is ranked by p, and has no PIP."""
    table = "twas.tsv" if method == "twas" else f"{method}.genes.tsv"
    genes = pd.concat(
        pd.read_csv(results / trait / table, sep="\t").assign(trait=trait)
        for trait in truth["trait"].unique()
    )
    if method == "twas":
        genes = genes.assign(pip=np.nan, rank=-genes["z"].abs())
    else:
        genes = genes.assign(rank=-genes["pip"])
    genes = genes.dropna(subset="rank").sort_values("rank", kind="stable")
    genes = genes.drop_duplicates(["trait", "gene"], ignore_index=True)
    known = pd.MultiIndex.from_frame(truth[["trait", "gene"]])
    genes["true"] = pd.MultiIndex.from_frame(genes[["trait", "gene"]]).isin(known)
    return genes[["trait", "block", "gene", "symbol", "rank", "pip", "q", "true"]]


def measure(genes: pd.DataFrame) -> dict[str, float]:
    """Calls are made twice: by each trait's own q, and by a q over the one list."""
    ties = genes.groupby("rank")
    list_q = (1 - genes["pip"]).expanding().mean().groupby(genes["rank"]).transform("max")
    by_trait, in_list = genes["true"][genes["q"] <= FDR], genes["true"][list_q <= FDR]
    likely = genes[genes["pip"] > LIKELY_PIP]
    # Equal PIPs share their true genes, so the order of the rows cannot matter.
    shared = ties["true"].transform("mean")
    return {
        "calls": len(by_trait),
        "false_calls": int((~by_trait).sum()),
        "list_calls": len(in_list),
        "list_false_calls": int((~in_list).sum()),
        "likely": len(likely),
        "likely_mean_pip": round(likely["pip"].mean(), 3),
        "likely_true_share": round(likely["true"].mean(), 3),
        **{f"true_in_top_{top}": round(shared[:top].sum()) for top in TOPS},
    }


def judge(ours: dict[str, float], release: dict[str, float] | None) -> Iterator[Verdict]:
    for case, prefix in (("by each trait's q", ""), ("by one list's q", "list_")):
        calls, false = ours[f"{prefix}calls"], ours[f"{prefix}false_calls"]
        yield Verdict("calls", case, f"{calls}", f"at least {LEAST_CALLS}", calls >= LEAST_CALLS)
        bound = most_false(calls)
        yield Verdict(
            "false calls", case, f"{false} of {calls}", f"at most {bound}", false <= bound
        )
    gap = ours["likely_true_share"] - ours["likely_mean_pip"]
    case, required = f"PIP over {LIKELY_PIP}", f"within {PIP_MARGIN}"
    yield Verdict("true share less mean PIP", case, f"{gap:+.3f}", required, abs(gap) <= PIP_MARGIN)
    if release:
        found, before = (sum(one[f"true_in_top_{top}"] for top in TOPS) for one in (ours, release))
        yield Verdict(
            "true genes over the release's",
            "the top lists together",
            f"{found / max(before, 1):.2f} ({found} and {before})",
            f"at least {GAIN}",
            found >= GAIN * before,
        )


def likely_false(genes: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Each false gene with a high PIP, beside the known gene of the nearest locus."""
    false = genes[(genes["pip"] > LIKELY_PIP) & ~genes["true"]]
    place = false["block"].str.extract(r"(?P<chrom>\w+):(?P<first>\d+)-(?P<last>\d+)")
    known = truth.merge(genes[["trait", "gene", "pip"]], how="left").astype({"chrom": str})
    both = false.join(place).merge(known, on=["trait", "chrom"], suffixes=("", "_known"))
    ends = both[["first", "last"]].astype(int)
    both["gap"] = np.maximum(both["start"] - ends["last"], ends["first"] - both["stop"])
    nearest = both.sort_values("gap").drop_duplicates(["trait", "gene"]).sort_values("rank")
    return nearest[["trait", "block", "symbol", "pip", "q", "symbol_known", "pip_known"]]
