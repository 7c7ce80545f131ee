"""CPU time and memory to read a gzipped GWAS and match it, beside pyarrow's bare parse.

python benchmarks/gwas_matching.py FOLDER [--rows 15000000] [--variants 1200000]
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from twasflow.data.chromosomes import AUTOSOMES

PARSE = (
    "import sys, pyarrow.csv as c; "
    "options = c.ReadOptions(use_threads=False), c.ParseOptions(delimiter='\\t'); "
    "c.read_csv(sys.argv[1], *options)"
)


def write_inputs(gwas: Path, variants: Path, n_rows: int, n_variants: int) -> None:
    rng = np.random.default_rng(1)
    size, bases = n_rows // len(AUTOSOMES), pa.array(list("ACGT"))
    numbers = rng.permutation(n_rows)[: size * len(AUTOSOMES)].reshape(-1, size)
    known = []
    with gzip.open(gwas, "wb", compresslevel=1) as stream:
        for chrom, rsids in zip(AUTOSOMES, numbers, strict=True):
            first, frequency = rng.integers(4, size=size), rng.uniform(0.01, 0.99, size).round(4)
            table = pa.table(
                {
                    "chrom": pa.repeat(chrom, size),
                    "pos": rng.integers(1, 300, size).cumsum().astype(np.int32),
                    "id": pc.binary_join_element_wise("rs", pa.array(rsids + 1).cast("string"), ""),
                    "effect_allele": bases.take(first),
                    "other_allele": bases.take((first + rng.integers(1, 4, size)) % 4),
                    "frequency": frequency,
                    "n": np.full(size, 100_000),
                    "beta": rng.normal(0, 0.01, size).round(7),
                    "se": rng.uniform(0.009, 0.011, size).round(7),
                }
            )
            options = pyarrow.csv.WriteOptions(
                include_header=chrom == "1",
                delimiter="\t",
                quoting_style="none",
                quoting_header="none",
            )
            pyarrow.csv.write_csv(table, stream, options)
            table = table.append_column(
                "minor_count", [1000 * np.minimum(frequency, 1 - frequency)]
            )
            known.append(table.filter(rng.random(size) < n_variants / n_rows))
    pq.write_table(pa.concat_tables(known), variants)


def measure(name: str, *arguments: str) -> float:
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments]).pid, 0)
    if status:
        sys.exit(f"{name} failed")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{name:16}{seconds:6.1f} CPU s {usage.ru_maxrss / 2**20:6.2f} GB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the generated inputs for the next run")
    parser.add_argument("--rows", type=int, default=15_000_000)
    parser.add_argument("--variants", type=int, default=1_200_000)
    options = parser.parse_args()
    folder = options.folder / f"{options.rows}-{options.variants}"
    gwas, variants = folder / "gwas.tsv.gz", folder / "variants.parquet"
    if not variants.exists():
        folder.mkdir(parents=True, exist_ok=True)
        # In a process of its own, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, gwas, variants, options.rows, options.variants).result()
    step = {
        "source": {"path": str(gwas)},
        "variants": str(variants),
        "build": "GRCh37",
        "chromosomes": AUTOSOMES,
        "z": str(folder / "z.npy"),
        "summary": str(folder / "summary.rec"),
        "qc": str(folder / "qc.json"),
    }
    parse = measure("pyarrow's parse", "-c", PARSE, str(gwas))
    log = str(folder / "log")
    whole = measure(
        "read and match", "-m", "twasflow.workflow.jobs", "sumstats", log, json.dumps(step)
    )
    print(
        f"{whole / parse:.2f} times the parse; 1.5 times it plus 10 s is {1.5 * parse + 10:.1f} s"
    )


if __name__ == "__main__":
    main()
