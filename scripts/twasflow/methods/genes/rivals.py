"""Which genes compete for signals: how far each counts, and stand-ins for the unlisted."""

import numpy as np
import pandas as pd
from scipy.special import expit

from twasflow.data.genes import PROTEIN_CODING
from twasflow.data.text_columns import among
from twasflow.methods.genes.weights import GeneWeights

# Clones, placeholders, and HGNC's forms for RNA genes.
_NO_PROTEIN_NAME = (
    r"ENSG\d|LOC\d|[A-Z]{1,2}\d{5,6}\.\d|(?:RP\d+|CT[A-D]|XXbac|LL\w+|KB)-\w+\.\d"
    r"|LINC\d|MIR(?:LET)?\d|SNOR[AD]|SCARNA|RN(?:U\d|7S|A5|Y\d)|Y_RNA|Metazoa_SRP|U\d+$"
    r"|.*-(?:(?:AS|IT|OT)\d*|DT)$"
)
# Annotations differ by a few percent in their number of genes, and are whole all the same.
_WHOLE = 0.9
_CLOSEST_STAND_INS = 10_000


def log_length(genes: pd.DataFrame) -> np.ndarray:
    return np.log1p((genes["stop"] - genes["start"]).to_numpy(float) / 1000)


def name_denies_protein(genes: pd.DataFrame) -> np.ndarray:
    """RNA genes, unnamed ones, pseudogenes (RPL7P3) and read-throughs (JMJD7-PLA2G4B)."""
    symbols = genes["symbol"].astype("str")
    # Where hardly any gene has a name, the lack of one says nothing.
    denies = symbols.str.match(_NO_PROTEIN_NAME).to_numpy(bool) & (
        symbols.str.startswith("ENSG").mean() < _WHOLE
    )
    names, untyped = symbols.tolist(), genes["gene_type"].isna().to_numpy()
    listed, joined = set(names), np.flatnonzero(symbols.str.contains("-", regex=False))
    denies[joined] |= np.array([listed.issuperset(names[at].split("-")) for at in joined], bool)
    if untyped.any():
        stems = symbols.str.replace(r"P\d+$", "", regex=True)
        denies |= untyped & ((stems != symbols) & among(stems, symbols)).to_numpy(bool)
    return denies


def coding_probability(genes: pd.DataFrame, weights: GeneWeights) -> np.ndarray:
    """Equation G2: that each gene codes for a protein of its own."""
    denied = name_denies_protein(genes)
    # Some panels give a gene's start alone.
    size = np.where(
        genes["stop"] - genes["start"] > 1, log_length(genes), np.log1p(weights.lengths[1] / 1000)
    )
    by_look = expit(
        weights.type_intercept + weights.type_log_length * size + weights.type_name * denied
    )
    by_type = genes["gene_type"].isin([PROTEIN_CODING]).to_numpy() & ~denied
    return np.where(genes["gene_type"].isna(), by_look, by_type)


def listed_shares(genes: pd.DataFrame, coding: np.ndarray, weights: GeneWeights) -> pd.Series:
    """By chromosome: how many of the usual number of genes are listed, over the listed span."""
    by_chromosome = genes.assign(coding=coding).groupby("chrom")
    megabases = (by_chromosome["stop"].max() - by_chromosome["start"].min()) / 1e6
    usual = (megabases + 1) * megabases.index.map(weights.density).to_numpy(float) * _WHOLE
    return (by_chromosome["coding"].sum() / usual).astype(float).clip(upper=1)


def stand_ins(
    leads: pd.DataFrame, listed: pd.Series, reach: int, weights: GeneWeights
) -> pd.DataFrame:
    """Unlisted genes, spread evenly around the leads. `count` is how many each row stands for."""
    rows = []
    for chrom, positions in leads.groupby("chrom")["pos"]:
        per_base = (1 - listed.get(chrom, 0.0)) * weights.density_at_signals / 1e6
        for length in weights.lengths if per_base > 0 else []:
            step = max(length / 2, _CLOSEST_STAND_INS)
            around = np.arange(-reach // step, reach // step + 1)
            middles = step * np.unique(positions.to_numpy()[:, None] // step + around)
            count = per_base * step / len(weights.lengths)
            rows += [(chrom, at - length / 2, at + length / 2, count) for at in middles]
    table = pd.DataFrame(rows, columns=["chrom", "start", "stop", "count"])
    return table.astype({"chrom": "str", "start": float, "stop": float, "count": float})
