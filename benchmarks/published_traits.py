"""Time many traits of published signals through the workflow, with real leads and gene sets."""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.programs import REAL_DATA
from benchmarks.simulation.files import write_config


def cpu_seconds(folder: Path, *targets: str) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    command = [Path(sys.executable).with_name("twasflow"), "run", *targets, "--cores", "1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return used() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=REAL_DATA)
    parser.add_argument("--traits", type=int, default=100)
    parser.add_argument("--folder", type=Path, help="keeps the run")
    options = parser.parse_args()
    data = options.data.resolve()
    leads = data / "complex_traits" / "leads.tsv.gz"
    names = pd.read_csv(leads, sep="\t", dtype=str)["trait"].unique()[: options.traits]
    config = {
        "genes": str(data / "genes.GRCh37.tsv.gz"),
        "gene_sets": sorted(map(str, data.glob("gene_sets/*.gmt*"))),
        "traits": {name: {"signals": str(leads), "build": "GRCh37"} for name in names},
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        write_config(folder / "config.yaml", config)
        tables, reports = cpu_seconds(folder, "tables"), cpu_seconds(folder)
    print(f"{len(names)} traits: {tables:.0f} CPU s for the tables, {reports:.0f} more for reports")


if __name__ == "__main__":
    main()
