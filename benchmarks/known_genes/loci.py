"""The loci whose gene is known, as traits of the workflow."""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.programs import forget_other_code, make_tables
from benchmarks.training.geuvadis import Files
from twasflow.errors import InputError
from twasflow.io.genes import read_genes

PANELS = {"pancreas": "GTExv8.EUR.Pancreas.pos", "blood": "YFS.BLOOD.RNAARR.pos"}


def read_truth(loci: Path) -> pd.DataFrame:
    """A row for each locus, with the `file` of its trait."""
    tables = [
        pd.read_csv(path, sep="\t", dtype={"chrom": str}).assign(folder=str(path.parent))
        for path in sorted(loci.glob("*traits/truth.tsv"))
    ]
    if not tables:
        raise InputError(f"{loci} has no traits/truth.tsv: give the folder of loci as --loci.")
    truth = pd.concat(tables, ignore_index=True)
    files = truth.pop("folder") + "/" + truth["trait"] + ".tsv.gz"
    return truth.assign(file=files, todays_id=truth["gene"])


def with_ids_of(annotation: str, truth: pd.DataFrame) -> pd.DataFrame:
    """A few genes have had another id since GRCh37, and are known by their symbol."""
    genes = read_genes(annotation)
    by_symbol = genes.drop_duplicates("gene_name", keep=False).set_index("gene_name")["gene_id"]
    renamed = truth["symbol"].map(by_symbol).mask(truth["gene"].isin(genes["gene_id"]))
    return truth.assign(gene=renamed.fillna(truth["gene"]))


def workflow_config(
    loci: Path, truth: pd.DataFrame, blocks: Path | None = None, genes: str | None = None
) -> dict[str, Any]:
    beside = loci.parent / "blocks" / "EUR.GRCh37.bed"
    bed = str((blocks or beside).resolve()) if blocks or beside.exists() else "EUR"
    genotypes = str(loci / "reference" / "1000G.EUR.{chrom}")
    annotation = Path(genes).resolve() if genes else loci / "genes.GRCh37.gtf.gz"
    return {
        "chromosomes": sorted(map(int, truth["chrom"].unique())),
        **({} if genes == "none" else {"genes": str(annotation)}),
        "methods": ["focus", "joint"],
        "jobs_per_step": 2,
        "references": {"eur": {"genotypes": genotypes, "build": "GRCh37", "blocks": bed}},
        "panels": {name: {"weights": str(loci / "weights" / pos)} for name, pos in PANELS.items()},
        "traits": {
            trait: {
                "sumstats": file,
                # The blood panel holds the very z-scores that the expression traits are made of.
                "panels": ["pancreas"] if trait.startswith("eqtl") else list(PANELS),
            }
            for trait, file in zip(truth["trait"], truth["file"], strict=True)
        },
    }


def with_geuvadis(config: dict[str, Any], files: Files) -> dict[str, Any]:
    paths = {key: str(getattr(files, key)) for key in ("expression", "genotypes", "covariates")}
    traits = {name: {"sumstats": trait["sumstats"]} for name, trait in config["traits"].items()}
    return config | {"panels": {"geuvadis": paths}, "traits": traits}


def run_loci(config: dict[str, Any], folder: Path, cores: int) -> Path:
    """Returns the folder of results."""
    forget_other_code(folder)
    if not make_tables(config, folder, ["--cores", str(cores)]):
        raise InputError(f"The run in {folder} failed.")
    return folder / "results"
