"""Multi-group cTWAS, timed on the study's own models."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.ctwas.peer import fitting_seconds, run_ctwas, write_ld, write_trait
from benchmarks.genome.genome import Genome, weight_table
from benchmarks.genome.studies import REFERENCE_PEOPLE
from twasflow.simulate.plink import Sample

# It holds the LD of each model's variants, which for the dense models would take some 60 GB.
MOST_WEIGHTS = 20


def time_ctwas(
    library: str, genome: Genome, study: Path, trait: str, most_seconds: float
) -> tuple[float, bool]:
    """CPU seconds for all models, each cut to its heaviest weights, and whether it finished."""
    folder = study / "ctwas"
    samples = [Sample(study / f"reference.{c}", REFERENCE_PEOPLE) for c in genome.chromosomes]
    write_ld(samples, genome.blocks, folder / "ld")
    gwas = pd.read_csv(study / f"{trait}.tsv.gz", sep="\t")
    weights = weight_table(genome, np.ones(len(genome.models), bool)).reset_index(drop=True)
    entries = genome.weights.tocoo()
    ranks = pd.Series(-np.abs(entries.data)).groupby(entries.row).rank(method="first")
    gwas["z"] = gwas["beta"] / gwas["standard_error"]
    write_trait(gwas, weights[ranks <= MOST_WEIGHTS], folder / "ld", folder)
    run_ctwas(library, folder / "ld", folder, most_seconds)
    return fitting_seconds(folder), (folder / "genes.tsv").exists()
