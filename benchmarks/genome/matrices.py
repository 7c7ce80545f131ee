"""The reference's LD as published matrices, in PolyFun's layout."""

from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from benchmarks.genome.genome import Genome
from twasflow.simulate.founders import standardise
from twasflow.simulate.plink import Sample

REGION_BASES, STEP_BASES = 3_000_000, 1_000_000
_LISTED = {
    "id": "rsid",
    "chrom": "chromosome",
    "pos": "position",
    "other_allele": "allele1",
    "effect_allele": "allele2",
}


def write_matrices(genome: Genome, folder: Path, people: int) -> dict[str, Any]:
    """From the genotypes that `write_sumstats_study` left in the folder. Returns the reference."""
    (folder / "matrices").mkdir()
    for chrom in genome.chromosomes:
        sample = Sample(folder / f"reference.{chrom}", people)
        variants = genome.population_of(chrom).founders.variants
        positions = variants["pos"].to_numpy()
        last = max(positions[-1] - REGION_BASES, 0) + STEP_BASES
        for start in range(positions[0] // STEP_BASES * STEP_BASES + 1, last + 1, STEP_BASES):
            rows = np.arange(*positions.searchsorted([start, start + REGION_BASES]))
            name = folder / "matrices" / f"chr{chrom}_{start}_{start + REGION_BASES}"
            listing = variants.iloc[rows][list(_LISTED)].rename(columns=_LISTED)
            listing.to_csv(f"{name}.gz", sep="\t", index=False)
            values = standardise(sample.read(rows).astype(np.float32)).astype(np.float32)
            _write_lower_half(f"{name}.npz", values @ values.T / people)
    return {"ld": "matrices", "n": people, "build": "GRCh37", "blocks": "blocks.bed"}


def _write_lower_half(path: str, correlation: np.ndarray) -> None:
    """As scipy.sparse.save_npz writes it, but at the quickest level of compression."""
    np.fill_diagonal(correlation, 0.5)
    rows, columns = (each.astype(np.int32) for each in np.tril_indices(len(correlation)))
    arrays = {"row": rows, "col": columns, "data": correlation[rows, columns]}
    arrays |= {"format": np.array(b"coo"), "shape": np.array(correlation.shape)}
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.save(stream, array)
