"""Invented genes, in clusters or scattered, placed with no regard for block edges."""

import numpy as np
import pandas as pd

from twasflow.simulate.founders import Founders

CIS_DISTANCE = 100_000
MIN_CIS_VARIANTS = 10
MEDIAN_LENGTH = 25_000
MAX_LENGTH = 600_000
# Gene density is constant over a stretch of this length, and gamma-distributed between stretches.
CLUSTER_LENGTH = 500_000
ANNOTATION_COLUMNS = ["gene_id", "gene_name", "chrom", "start", "stop", "gene_type"]
CODING, CODING_SHARE = "protein_coding", 0.7


def place_genes(
    founders: Founders,
    count: int,
    rng: np.random.Generator,
    clustered: bool = True,
    cis_distance: int = CIS_DISTANCE,
) -> pd.DataFrame:
    """The annotation's columns, and each gene's cis variants as rows cis_first to cis_stop."""
    all_positions = founders.variants["pos"].to_numpy()
    tables = []
    for chrom, rows in founders.chromosome_rows().items():
        positions = all_positions[rows]
        stretch = positions // CLUSTER_LENGTH
        density = rng.gamma(1.0, size=stretch[-1] + 1)[stretch] / np.bincount(stretch)[stretch]
        neighbours = np.searchsorted(positions, positions + CIS_DISTANCE) - np.searchsorted(
            positions, positions - CIS_DISTANCE
        )
        if not clustered:
            density[:] = 1
        density[neighbours < MIN_CIS_VARIANTS] = 0
        share = round(count * len(positions) / len(all_positions))
        anchors = rng.choice(positions, share, p=density / density.sum())
        length = np.minimum(MEDIAN_LENGTH * rng.lognormal(0, 1, share), MAX_LENGTH).astype(int)
        start = np.maximum(anchors - (length * rng.random(share)).astype(int), 1)
        stop = start + length
        table = {
            "chrom": chrom,
            "start": start,
            "stop": stop,
            "cis_first": rows.start + np.searchsorted(positions, start - cis_distance),
            "cis_stop": rows.start + np.searchsorted(positions, stop + cis_distance, "right"),
        }
        tables.append(pd.DataFrame(table).sort_values("start", kind="stable"))
    genes = pd.concat(tables, ignore_index=True)
    # Real Ensembl ids start with zeros, so these name no real gene.
    genes.insert(0, "gene_id", [f"ENSG9{number:010d}" for number in range(1, len(genes) + 1)])
    genes.insert(1, "gene_name", _symbols(len(genes), rng))
    genes["gene_type"] = np.where(rng.random(len(genes)) < CODING_SHARE, CODING, "lncRNA")
    return genes


def _symbols(count: int, rng: np.random.Generator) -> list[str]:
    consonants, vowels = list("BCDFGKLMNPRSTVZ"), list("AEIOU")
    symbols: dict[str, None] = {}
    while len(symbols) < count:
        first, second, last = rng.choice(consonants, 3)
        symbols[f"{first}{second}{rng.choice(vowels)}{last}{rng.integers(1, 13)}"] = None
    return list(symbols)
