"""CPU time to scan and read a block of genotypes in each format, beside PLINK 2.

python -m benchmarks.genotypes [--people 50000] [--variants 1430] [--plink2 plink2]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.genome.timing import timed
from benchmarks.markdown import markdown_table
from twasflow.io.genotypes import Genotypes
from twasflow.settings import GenotypeSource
from twasflow.simulate.plink import Sample, write_genotypes
from twasflow.workflow.jobs import scan_genotypes, variants

VARIANTS_AT_ONCE = 128
# By suffix: how PLINK 2 writes the format, and how it reads it.
FORMATS = {
    "bed": ("--make-bed", "--bfile copy"),
    "pgen": ("--make-pgen", "--pfile copy"),
    "bgen": ("--export bgen-1.2 bits=8 ref-first id-paste=iid", "--bgen copy.bgen ref-first"),
    "bcf": ("--export bcf id-paste=iid", "--bcf copy.bcf"),
    "vcf.gz": ("--export vcf bgz id-paste=iid", "--vcf copy.vcf.gz"),
}


def write_cohort(prefix: Path, n_people: int, n_variants: int) -> None:
    rng, places = np.random.default_rng(1), np.arange(1, n_variants + 1)
    listed = pd.DataFrame({"chrom": "22", "pos": places, "effect_allele": "A", "other_allele": "G"})
    calls = [rng.binomial(2, rng.uniform(0.05, 0.5), n_people).astype(np.int8) for _ in places]
    listed["id"] = [f"rs{place}" for place in places]
    write_genotypes(Sample(prefix, n_people), listed, [np.array(calls)])


def cpu_seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def measure(folder: Path, suffix: str, n_variants: int, plink2: str) -> dict[str, object]:
    def plink(arguments: str) -> float:
        command = [plink2, *arguments.split(), "--threads", "1", "--memory", "1000"]
        return timed(command, folder, folder / "plink2.txt").cpu

    def read() -> None:
        genotypes = Genotypes(manifest)
        for chunk in np.array_split(np.arange(n_variants), n_variants // VARIANTS_AT_ONCE + 1):
            genotypes.read(chunk)

    folder.mkdir()
    plink(f"--bfile ../cohort {FORMATS[suffix][0]} --out copy")
    source = GenotypeSource("cohort", {"all": str(folder / f"copy.{suffix}")}, "GRCh37", "EUR")
    part, manifest, table, qc = (str(folder / name) for name in ("s.json", "m.json", "v.pq", "qc"))
    where = {"part": "all", "chromosomes": ["22"], "output": part}
    scan = cpu_seconds(partial(scan_genotypes.run, source=source, **where))
    variants.run(source=source, parts=[part], manifest=manifest, variants=table, qc=qc)
    peer = min(plink(f"{FORMATS[suffix][1]} --freq --out peer") for _ in range(3))
    seconds = {"scan": scan, "read": cpu_seconds(read), "plink2 --freq": peer}
    return {"format": suffix} | seconds | {"scan over PLINK 2": scan / peer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--variants", type=int, default=1430)
    parser.add_argument("--plink2", default="plink2", help="it also writes the formats")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_cohort(Path(scratch, "cohort"), options.people, options.variants)
        rows = [measure(Path(scratch, s), s, options.variants, options.plink2) for s in FORMATS]
    print(markdown_table(pd.DataFrame(rows).round(2)))


if __name__ == "__main__":
    main()
