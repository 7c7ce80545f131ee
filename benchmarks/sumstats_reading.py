"""Reading and matching a gzipped GWAS, beside pyarrow only parsing it.

    python benchmarks/sumstats_reading.py --rows 15000000 --scratch FOLDER

The budget is 1.5 times pyarrow's CPU time plus 10 s, and 2 GB.
"""

import argparse
import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from scipy.special import ndtr

from twasflow.data.chromosomes import AUTOSOMES
from twasflow.settings import SumstatsSource
from twasflow.workflow.options import as_words

PARSE = """
import sys, pyarrow.csv as csv
options = csv.ParseOptions(delimiter="\\t")
for batch in csv.open_csv(sys.argv[1], csv.ReadOptions(use_threads=False), options):
    pass
"""
READ = """
import sys
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.data.chromosomes import AUTOSOMES
from twasflow.settings import SumstatsSource
for batch in iter_sumstats(SumstatsSource(sys.argv[1]), AUTOSOMES):
    pass
"""


def significant(values, digits):
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(values))))
    return np.rint(values * scale) / scale


def chromosome(rng, chrom, rows, positional_ids):
    """One chromosome of a GWAS as fastGWA writes it."""
    pos = np.cumsum(rng.integers(1, 300, rows)).astype(np.int32)
    bases = pa.array(list("ACGT"))
    first = rng.integers(0, 4, rows)
    a1, a2 = bases.take(first), bases.take((first + rng.choice([1, 2, 2, 2, 3], rows)) % 4)
    numbers = pa.array(rng.permutation(rows) * 22 + int(chrom)).cast(pa.string())
    rsids = pc.binary_join_element_wise("rs", numbers, "")
    ids = pc.binary_join_element_wise(chrom, pa.array(pos).cast(pa.string()), a2, a1, ":")
    z, se = rng.normal(size=rows), rng.uniform(0.002, 0.02, rows)
    columns = {
        "CHR": pa.repeat(chrom, rows),
        "SNP": ids if positional_ids else rsids,
        "POS": pos,
        "A1": a1,
        "A2": a2,
        "N": rng.integers(440_000, 456_000, rows),
        "AF1": significant(rng.uniform(0.01, 0.99, rows), 6),
        "BETA": significant(z * se, 6),
        "SE": significant(se, 6),
        "P": significant(2 * ndtr(-np.abs(z)), 6),
    }
    return pa.table(columns), rsids


def write_inputs(gwas, variants, rows, reference_size, positional_ids):
    rng = np.random.default_rng(1)
    known = []
    with gzip.open(gwas, "wb", compresslevel=1) as stream:
        for chrom in AUTOSOMES:
            table, rsids = chromosome(rng, chrom, rows // len(AUTOSOMES), positional_ids)
            if chrom == "1":
                stream.write("\t".join(table.column_names).encode() + b"\n")
            options = pyarrow.csv.WriteOptions(
                include_header=False, delimiter="\t", quoting_style="none"
            )
            pyarrow.csv.write_csv(table, stream, options)
            frequency = table["AF1"].to_numpy()
            columns = {
                "chrom": table["CHR"],
                "pos": table["POS"],
                "id": rsids,
                "effect_allele": table["A1"],
                "other_allele": table["A2"],
                "frequency": frequency,
                "sd": np.sqrt(2 * frequency * (1 - frequency)),
                "minor_count": 1000 * np.minimum(frequency, 1 - frequency),
            }
            known.append(pa.table(columns).filter(rng.random(len(table)) < reference_size / rows))
    pq.write_table(pa.concat_tables(known), variants)


def measure(*arguments):
    """CPU seconds and peak GB of one Python process."""
    # A child's peak memory starts at its parent's, so the inputs are written in a child too.
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {arguments}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=15_000_000)
    parser.add_argument("--reference-size", type=int, default=1_200_000)
    parser.add_argument("--positional-ids", action="store_true", help="ids like 22:123:A:G")
    parser.add_argument("--scratch", type=Path, required=True, help="keeps the generated inputs")
    parser.add_argument("--write-only", action="store_true")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    folder = options.scratch / f"{options.rows}-{options.reference_size}-{options.positional_ids}"
    gwas, variants = folder / "gwas.tsv.gz", folder / "variants.parquet"
    if options.write_only:
        folder.mkdir(parents=True, exist_ok=True)
        write_inputs(gwas, variants, options.rows, options.reference_size, options.positional_ids)
        return
    if not variants.exists():
        measure(*sys.argv, "--write-only")

    step = {
        "source": SumstatsSource(str(gwas)),
        "variants": str(variants),
        "build": "GRCh37",
        "chromosomes": list(AUTOSOMES),
        "z": str(folder / "z.npy"),
        "sampling": str(folder / "sampling.rec"),
        "errors": str(folder / "errors.npy"),
        "summary": str(folder / "summary.rec"),
        "qc": str(folder / "qc.json"),
    }
    results = {
        "pyarrow, parsing": measure("-c", PARSE, gwas),
        "twasflow, reading": measure("-c", READ, gwas),
        "twasflow, reading and matching": measure(
            "-m", "twasflow.workflow.jobs", "sumstats", *as_words(step), f"--log={folder}/log"
        ),
    }
    baseline = results["pyarrow, parsing"][0]
    for name, (seconds, gigabytes) in results.items():
        print(f"{name:32}{seconds:6.1f} CPU s {seconds / baseline:5.1f} x {gigabytes:6.2f} GB")
    print(f"{'budget':32}{1.5 * baseline + 10:6.1f} CPU s")
    print(f"{np.isfinite(np.load(step['z'])).mean():.1%} of the reference's variants got a z")


if __name__ == "__main__":
    main()
