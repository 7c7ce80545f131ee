"""FUSION's association test, timed on the study's own models of one chromosome."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.genome.genome import Genome, weight_table
from benchmarks.genome.timing import timed
from twasflow.simulate.tables import write_table

TISSUES = 2


@dataclass(frozen=True)
class FusionCost:
    """FUSION runs once for each tissue and chromosome. Times are CPU seconds."""

    per_model: float
    per_model_without_start: float
    start: float
    # gene, tissue and fusion_z.
    results: pd.DataFrame


def run_fusion(fusion: Path, gwas: Path, pos: Path, reference: str, chrom: str, out: Path) -> float:
    """CPU seconds for one panel on one chromosome."""
    options = {
        "sumstats": gwas,
        "weights": pos,
        "weights_dir": pos.parent,
        "ref_ld_chr": reference,
        "chr": chrom,
        "out": out,
        # With its own limits it would test no model on an array's variants.
        "max_impute": 1,
        "min_r2pred": 0,
    }
    command = ["Rscript", "FUSION.assoc_test.R", *(f"--{k}={v}" for k, v in options.items())]
    return timed(command, fusion, out.with_suffix(".log")).cpu


def time_fusion(fusion: Path, genome: Genome, study: Path, trait: str) -> FusionCost:
    folder, chrom = study / "fusion", genome.chromosomes[0]
    gwas = pd.read_csv(study / f"{trait}.tsv.gz", sep="\t", engine="pyarrow")
    gwas = gwas.rename(columns={"rsid": "SNP", "effect_allele": "A1", "other_allele": "A2"})
    gwas["Z"] = (gwas["beta"] / gwas["standard_error"]).round(3)
    write_table(folder / "gwas.txt", gwas[["SNP", "A1", "A2", "Z"]])

    def run(name: str, models: pd.DataFrame) -> float:
        write_table(folder / f"{name}.pos", models[["WGT", "ID", "CHR", "P0", "P1"]])
        pos, out = folder / f"{name}.pos", folder / f"{name}.out"
        return run_fusion(fusion, folder / "gwas.txt", pos, f"{study}/reference.", chrom, out)

    seconds, starts, results = [], [], []
    for tissue in genome.models["tissue"].unique()[:TISSUES]:
        models = _write_models(genome, tissue, chrom, study, folder)
        starts.append(run("one_model", models[:1]))
        seconds.append(run(tissue, models))
        found = pd.read_csv(folder / f"{tissue}.out", sep=r"\s+")
        results.append(
            pd.DataFrame({"gene": found["ID"], "tissue": tissue, "fusion_z": found["TWAS.Z"]})
        )
    table = pd.concat(results)
    return FusionCost(
        per_model=sum(seconds) / len(table),
        per_model_without_start=(sum(seconds) - sum(starts)) / (len(table) - len(starts)),
        start=float(np.mean(starts)),
        results=table,
    )


def _write_models(
    genome: Genome, tissue: str, chrom: str, study: Path, folder: Path
) -> pd.DataFrame:
    """`chrom` is the first chromosome, so the genome's rows are those of its .bim."""
    chosen = ((genome.models["tissue"] == tissue) & (genome.models["chrom"] == chrom)).to_numpy()
    names = {"gene": "ID", "chrom": "CHR", "start": "P0", "stop": "P1"}
    models = genome.models[chosen].rename(columns=names)
    models["WGT"] = f"{tissue}." + models["ID"] + ".wgt.RDat"
    write_table(folder / "models.tsv", models)
    standardised = weight_table(genome, chosen).assign(weight=genome.weights[chosen].tocoo().data)
    write_table(folder / "weights.tsv", standardised)
    script = Path(__file__).with_name("fusion_models.R")
    command = ["Rscript", script, "models.tsv", "weights.tsv", study / f"reference.{chrom}.bim"]
    timed(command, folder, folder / "models.log")
    return models
