"""The numbers that need no labels: what genes look like, and how the builds differ."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from twasflow.data.gene_evidence import GeneInputs
from twasflow.data.genes import PROTEIN_CODING
from twasflow.data.guides import make_guides
from twasflow.data.sites import sites_of
from twasflow.harmonise.gene_evidence import gene_evidence
from twasflow.harmonise.signal_builds import BUILDS, LANDMARK_BASES
from twasflow.methods.genes.loci import REACH
from twasflow.methods.genes.place import in_coding_sequence
from twasflow.methods.genes.rivals import log_length, name_denies_protein

LANDMARKS_PER_CHROMOSOME = 5
SHIFT_STEP = 10_000


def own_protein(genes: pd.DataFrame) -> np.ndarray:
    return (genes["gene_type"] == PROTEIN_CODING).to_numpy() & ~name_denies_protein(genes)


def usual_genes(genes: pd.DataFrame, leads: pd.DataFrame) -> dict[str, Any]:
    coding = genes[own_protein(genes)]
    by_chromosome = coding.groupby("chrom", sort=False)
    megabases = (by_chromosome["stop"].max() - by_chromosome["start"].min()) / 1e6
    middles = np.sort(sites_of(coding["chrom"], (coding["start"] + coding["stop"]) // 2))
    sites = sites_of(leads["chrom"], leads["pos"])
    around = middles.searchsorted(sites + REACH) - middles.searchsorted(sites - REACH)
    lengths = (coding["stop"] - coding["start"]).astype(float).quantile([1 / 6, 1 / 2, 5 / 6])
    return {
        "density": (by_chromosome.size() / megabases).astype(float).round(2).to_dict(),
        "density_at_signals": around.mean() * 1e6 / (2 * REACH),
        "lengths": lengths.round(-2).tolist(),
    }


def fit_types(genes: pd.DataFrame, without: str | None) -> dict[str, float]:
    """A logistic regression of a gene's type on its length and name."""
    denied = name_denies_protein(genes.assign(gene_type=None))
    design = np.column_stack([np.ones(len(genes)), log_length(genes), denied])
    used = (genes["chrom"] != without).to_numpy()
    design, truth, slopes = design[used], own_protein(genes)[used], np.zeros(3)
    for _ in range(15):
        fitted = expit(design @ slopes)
        curvature = design.T @ (design * (fitted * (1 - fitted))[:, None]) + np.eye(3)
        slopes += np.linalg.solve(curvature, design.T @ (truth - fitted) - slopes)
    return dict(zip(("type_intercept", "type_log_length", "type_name"), slopes, strict=True))


def in_sequence(with_cds: GeneInputs, with_list: GeneInputs, leads: pd.DataFrame) -> pd.DataFrame:
    """The distinct leads that lie in coding sequence: chrom, and whether the list has them."""
    genes = with_cds.genes
    assert genes is not None
    sequence: Any = gene_evidence(genes, with_cds, [])[0].coding
    listed: Any = gene_evidence(genes, replace(with_list, sets=None), [])[0].coding
    pairs = leads[["chrom", "pos"]].drop_duplicates().assign(bin=leads["pos"] // 3_000_000)
    bins = [genes.assign(bin=genes[end] // 3_000_000) for end in ("start", "stop")]
    pairs = pairs.merge(pd.concat(bins).reset_index(names="row").drop_duplicates(["row", "bin"]))
    pairs = pairs[in_coding_sequence(sequence, pairs["pos"].to_numpy(), pairs["row"].to_numpy())]
    known = set(zip(listed.gene, listed.pos, strict=True))
    return pairs[["chrom"]].assign(
        altering=[key in known for key in zip(pairs["row"], pairs["pos"], strict=True)]
    )


def build_differences(old: pd.DataFrame, new: pd.DataFrame) -> dict[str, list]:
    """builds.json, from an annotation on GRCh37 and one on GRCh38."""
    both = old[own_protein(old)].merge(new, on=["gene", "symbol", "chrom"], suffixes=("", "_new"))
    both[BUILDS[0]] = (both["start"] + both["stop"]).astype(int) // 2
    both[BUILDS[1]] = (both["start_new"] + both["stop_new"]).astype(int) // 2
    shift = both[BUILDS[0]] - both[BUILDS[1]]
    sites = sites_of(both["chrom"], both[BUILDS[1]]).astype(int) // SHIFT_STEP * SHIFT_STEP
    guides = make_guides(sites, (shift / SHIFT_STEP).round().to_numpy() * SHIFT_STEP, span=21)
    # A short gene's middle is the same in every annotation.
    telling = both[
        (both["stop"] - both["start"] < LANDMARK_BASES / 3) & (shift.abs() > 4 * LANDMARK_BASES)
    ]
    spread = np.linspace(0.1, 0.9, LANDMARKS_PER_CHROMOSOME)
    landmarks = pd.concat(
        own.iloc[(spread * len(own)).astype(int)] for _, own in telling.groupby("chrom", sort=False)
    )
    landmarks[list(BUILDS)] = landmarks[list(BUILDS)].round(-3)
    return {
        "landmarks": landmarks[["symbol", "chrom", *BUILDS]].drop_duplicates().to_numpy().tolist(),
        "shifts": np.column_stack([guides.site, guides.shift]).tolist(),
    }
