"""S-PrediXcan, timed on the study's own models."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.genome.genome import Genome, weight_table
from benchmarks.genome.studies import REFERENCE_PEOPLE
from benchmarks.genome.timing import timed
from twasflow.simulate.plink import Sample
from twasflow.simulate.tables import write_table

TISSUES = 2
# Its own models are sparse, and its time grows with the square of a model's weights.
MOST_WEIGHTS = 100
_COLUMNS = {
    "snp": "rsid",
    "effect_allele": "effect_allele",
    "non_effect_allele": "other_allele",
    "beta": "beta",
    "se": "standard_error",
}


@dataclass(frozen=True)
class SpredixcanCost:
    """CPU seconds for one tissue's sparse models. It runs once for each tissue."""

    per_tissue: float
    # gene, tissue and peer_z.
    results: pd.DataFrame


def time_spredixcan(
    metaxcan: Path, python: str, genome: Genome, study: Path, trait: str
) -> SpredixcanCost:
    folder, seconds, results = study / "spredixcan", [], []
    for tissue in genome.models["tissue"].unique()[:TISSUES]:
        sparse = np.diff(genome.weights.indptr) <= MOST_WEIGHTS
        _write_models(
            genome, sparse & (genome.models["tissue"] == tissue).to_numpy(), study, folder
        )
        options = {
            "model_db_path": folder / "models.db",
            "covariance": folder / "covariance.txt",
            "gwas_file": study / f"{trait}.tsv.gz",
            "output_file": folder / f"{tissue}.csv",
        } | {f"{role}_column": column for role, column in _COLUMNS.items()}
        command = [python, str(metaxcan / "software" / "SPrediXcan.py"), "--throw"]
        command += [f"--{name}={value}" for name, value in options.items()]
        seconds.append(timed(command, folder, folder / f"{tissue}.log").cpu)
        found = pd.read_csv(folder / f"{tissue}.csv")
        results.append(found[["gene"]].assign(tissue=tissue, peer_z=found["zscore"]))
    return SpredixcanCost(float(np.mean(seconds)), pd.concat(results))


def _write_models(genome: Genome, chosen: np.ndarray, study: Path, folder: Path) -> None:
    weights = weight_table(genome, chosen)
    per_chromosome, covariances = len(genome.variants) // len(genome.chromosomes), []
    for gene, own in weights.groupby("gene"):
        chrom, rows = np.divmod(own.index.to_numpy(), per_chromosome)
        sample = Sample(study / f"reference.{genome.chromosomes[chrom[0]]}", REFERENCE_PEOPLE)
        first, second = np.triu_indices(len(own))
        values, ids = np.atleast_2d(np.cov(sample.read(rows))), own["variant"].to_numpy()
        pairs = {"RSID1": ids[first], "RSID2": ids[second], "VALUE": values[first, second]}
        covariances.append(pd.DataFrame({"GENE": gene} | pairs))
    write_table(folder / "covariance.txt", pd.concat(covariances))
    names = {"variant": "rsid", "effect_allele": "eff_allele", "other_allele": "ref_allele"}
    extra = weights.groupby("gene", as_index=False).agg(
        **{"genename": ("gene", "first"), "n.snps.in.model": ("gene", "size")},
        **{f"pred.perf.{name}": ("r2", "first") for name in ("R2", "pval", "qval")},
    )
    with closing(sqlite3.connect(folder / "models.db")) as database:
        weights.rename(columns=names).to_sql("weights", database, if_exists="replace", index=False)
        extra.to_sql("extra", database, if_exists="replace", index=False)
