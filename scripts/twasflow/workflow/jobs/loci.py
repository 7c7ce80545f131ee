"""Read what the figures need from a trait's results and from the cache."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.io.store import read_records
from twasflow.methods.twas import TwasBlock
from twasflow.results.locus import BlockLd, Variants
from twasflow.results.results import Results, read_results


def read_trait(folder: Path, methods: list[str], fdr: float, models: str) -> Results:
    places = pd.read_parquet(models, columns=["gene", "anchor", "first_row", "stop_row"])
    return read_results(folder, methods, fdr, places)


def read_loci(
    results: Results, names: Collection[str], variants: str, z: str, twas: list[str]
) -> Iterator[tuple[str, Variants, BlockLd]]:
    """The named blocks, one at a time and in the packs' order."""
    known, all_z = pd.read_parquet(variants, columns=["chrom", "pos"]), np.load(z, mmap_mode="r")
    positions, chromosomes = known["pos"].to_numpy(), {}
    for chrom, rows in known.groupby("chrom").indices.items():
        own = slice(rows[0], rows[-1] + 1)
        chromosomes[chrom] = Variants(rows[0], positions[own], all_z[own])
    blocks = list(zip(results.blocks["block"], results.blocks["chrom"], strict=True))
    for path in twas:
        for record in read_records(path, TwasBlock):
            name, chrom = blocks[record.block]
            if name in names:
                ld = BlockLd(
                    models=record.models,
                    correlation=record.correlation,
                    lead=record.lead,
                    outliers=record.outliers,
                    variants=record.variants,
                    lead_correlation=record.lead_correlation,
                )
                yield name, chromosomes[chrom], ld
