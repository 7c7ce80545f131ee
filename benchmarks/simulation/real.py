"""Founders from real genotypes in PLINK 1 files, read by code that the workflow does not share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.errors import InputError
from twasflow.simulate.founders import Founders
from twasflow.simulate.plink import Sample

MIN_MAF = 0.01
MAX_GENOTYPES = 500_000_000
BIM_COLUMNS = ["chrom", "id", "centimorgans", "pos", "effect_allele", "other_allele"]
VARIANT_COLUMNS = ["chrom", "pos", "id", "effect_allele", "other_allele"]


def read_founders(prefix: str, chromosomes: Sequence[str]) -> Founders:
    """Common variants as unphased calls. A missing call takes the variant's typical one."""
    parts = [_read(prefix.replace("{chrom}", chrom), chrom) for chrom in chromosomes]
    tables, alleles = zip(*parts, strict=True)
    return Founders(pd.concat(tables, ignore_index=True), np.concatenate(alleles), phased=False)


def _read(prefix: str, chrom: str) -> tuple[pd.DataFrame, np.ndarray]:
    for suffix in ("bed", "bim", "fam"):
        if not Path(f"{prefix}.{suffix}").is_file():
            raise InputError(f"{prefix}.{suffix} is missing. Founders come from PLINK 1 files.")
    bim = pd.read_csv(f"{prefix}.bim", sep=r"\s+", names=BIM_COLUMNS, dtype={"chrom": str})
    bim = bim[bim["chrom"].str.removeprefix("chr") == chrom].sort_values("pos", kind="stable")
    if bim.empty:
        raise InputError(f"{prefix}.bim has no variant on chromosome {chrom}.")
    people = len(pd.read_csv(f"{prefix}.fam", sep=r"\s+", header=None))
    if len(bim) * people > MAX_GENOTYPES:
        raise InputError(
            f"{prefix}: {len(bim):,} variants in {people:,} people are past the limit of "
            f"{MAX_GENOTYPES:,} genotypes for a chromosome's founders. Use fewer of either."
        )
    calls = Sample(Path(prefix), people).read(bim.index.to_numpy())
    called = calls >= 0
    mean = calls.sum(axis=1, where=called) / np.maximum(called.sum(axis=1), 1)
    alleles = np.where(called, calls, np.rint(mean).astype(np.int8)[:, None])
    common = (np.minimum(mean, 2 - mean) >= 2 * MIN_MAF) & (np.ptp(alleles, axis=1) > 0)
    return bim.loc[common, VARIANT_COLUMNS].assign(chrom=chrom), alleles[common]
