"""Founders from real genotypes, in any format that the workflow reads."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.errors import InputError
from twasflow.io.config.patterns import genotype_parts
from twasflow.io.genotypes import Genotypes
from twasflow.settings import GenotypeSource
from twasflow.simulate.founders import Founders
from twasflow.workflow.jobs import scan_genotypes, variants

MIN_MAF = 0.01
MAX_GENOTYPES = 500_000_000
VARIANT_COLUMNS = ["chrom", "pos", "id", "effect_allele", "other_allele"]


def read_founders(genotypes: str, chromosomes: Sequence[str]) -> Founders:
    """Common variants as unphased calls: dosages are rounded, and missing calls mean-imputed."""
    parts = genotype_parts(genotypes, list(chromosomes))
    source = GenotypeSource("founders", parts, build="", blocks="", min_maf=MIN_MAF)
    with tempfile.TemporaryDirectory() as scratch:
        manifest, listed, qc = (
            str(Path(scratch, name)) for name in ("manifest.json", "variants.parquet", "qc.json")
        )
        scans = {part: str(Path(scratch, f"scan.{part}.json")) for part in parts}
        for part, scan in scans.items():
            scan_genotypes.run(source=source, part=part, chromosomes=list(chromosomes), output=scan)
        variants.run(
            source=source, parts=list(scans.values()), manifest=manifest, variants=listed, qc=qc
        )
        table, reader = pd.read_parquet(listed), Genotypes(manifest)
        if len(table) * reader.n_people > MAX_GENOTYPES:
            raise InputError(
                f"{genotypes}: {len(table):,} variants in {reader.n_people:,} people are past the "
                f"limit of {MAX_GENOTYPES:,} genotypes for founders. Use fewer of either."
            )
        calls = reader.read(np.arange(len(table)))
    typical = np.rint(2 * table["frequency"].to_numpy()).astype(np.int8)[:, None]
    # Missing is -9 or NaN, and both fail this comparison.
    alleles = np.where(calls >= 0, calls.round(), typical).astype(np.int8)
    varies = np.ptp(alleles, axis=1) > 0
    table = table.loc[varies, VARIANT_COLUMNS].reset_index(drop=True)
    return Founders(table, alleles[varies], phased=False)
