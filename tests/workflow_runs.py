"""Run the real workflow from tests."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).resolve().parents[1]
_TEXT_COLUMNS = ["block", "gene", "symbol", "tissue", "panel", "model", "chrom", "status", "flags"]


def run_workflow(folder: Path, config: dict, *args: str) -> subprocess.CompletedProcess:
    """Write folder/config.yaml and run Snakemake there. `stdout` holds both output streams."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
    # `--cores` ends the list of config files, so that `args` may start with a target.
    command += ["--directory", folder, "--configfile", path, "--cores", "2", *args]
    # A run starts Python dozens of times, which is slow without bytecode.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )


def run_to_end(folder: Path, config: dict, *args: str) -> subprocess.CompletedProcess:
    """As run_workflow, for a run that must succeed."""
    finished = run_workflow(folder, config, *args)
    assert finished.returncode == 0, finished.stdout[-4000:]
    return finished


def read_result(folder: Path, trait: str, table: str) -> pd.DataFrame:
    """A table of a run whose outdir is the default, e.g. read_result(folder, "ldl", "twas")."""
    return pd.read_csv(
        folder / "results" / trait / f"{table}.tsv",
        sep="\t",
        dtype=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=["NA"],
    )


def once(tmp_path_factory, name: str, build: Callable[[Path], object]) -> Path:
    """The folder that `build` filled: once in a session, however many workers ask for it."""
    base = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base = base.parent
    folder, done = base / name, base / f"{name}.done"
    with open(base / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            assert not folder.exists(), f"{name} failed in an earlier test"
            folder.mkdir()
            build(folder)
            done.touch()
    return folder


def height_config(real_data: Path) -> dict:
    """UK Biobank height on chromosome 22, with a panel on each build."""
    return {
        "chromosomes": [22],
        "genes": str(real_data / "genes.GRCh38.tsv.gz"),
        "references": {
            "eur": {
                "genotypes": str(real_data / "reference" / "1000G.EUR.{chrom}"),
                "build": "GRCh37",
                "blocks": str(real_data / "blocks" / "EUR.GRCh37.bed"),
            }
        },
        "panels": {
            "pancreas": {
                "weights": str(real_data / "weights" / "GTExv8.EUR.Pancreas.pos"),
                "tissue": "Pancreas",
            },
            "blood": {"weights": str(real_data / "weights" / "YFS.BLOOD.RNAARR.pos")},
        },
        "traits": {"height": {"sumstats": str(real_data / "gwas" / "ukb_height_chr22.fastGWA.gz")}},
        "jobs_per_step": 2,
    }
