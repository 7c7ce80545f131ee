"""CPU time to scan and read a biobank's block in PLINK 1, beside pgenlib alone.

python benchmarks/genotypes.py [--people 337198] [--variants 1430]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pgenlib

from twasflow.io.genotypes import Genotypes
from twasflow.settings import GenotypeSource
from twasflow.workflow.jobs import scan_genotypes, variants

VARIANTS_AT_ONCE = 128


def write_cohort(prefix: Path, n_people: int, n_variants: int) -> None:
    rng = np.random.default_rng(1)
    prefix.with_suffix(".fam").write_text("".join(f"{i} {i} 0 0 0 -9\n" for i in range(n_people)))
    bim = (f"22\trs{i}\t0\t{i}\tA\tG\n" for i in range(1, n_variants + 1))
    prefix.with_suffix(".bim").write_text("".join(bim))
    calls = rng.bytes(n_variants * ((n_people + 3) // 4))
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + calls)


def cpu_seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def measure(folder: Path, n_people: int, n_variants: int) -> None:
    write_cohort(folder / "cohort", n_people, n_variants)
    source = GenotypeSource("cohort", {"all": str(folder / "cohort")}, "GRCh37", "EUR")
    part, manifest, table, qc = (str(folder / name) for name in ("s.json", "m.json", "v.pq", "qc"))
    chunks = np.array_split(np.arange(n_variants, dtype=np.uint32), n_variants // VARIANTS_AT_ONCE)
    buffer = np.empty((len(chunks[0]), n_people), np.int8)

    def scan() -> None:
        scan_genotypes.run(source=source, part="all", chromosomes=["22"], output=part)

    def join() -> None:
        variants.run(source=source, parts=[part], manifest=manifest, variants=table, qc=qc)

    def read(out: np.ndarray | None) -> None:
        genotypes = Genotypes(manifest)
        for chunk in chunks:
            genotypes.read(chunk, out)

    def pgenlib_alone() -> None:
        reader = pgenlib.PgenReader(bytes(folder / "cohort.bed"), n_people)
        for chunk in chunks:
            reader.read_list(chunk, buffer)

    baseline = cpu_seconds(pgenlib_alone)
    print(f"{n_people:,} people x {n_variants:,} variants; pgenlib reads them in {baseline:.2f} s")
    for name, job in (
        ("scan", scan),
        ("join the parts", join),
        ("read", lambda: read(None)),
        ("read into a buffer", lambda: read(buffer)),
    ):
        seconds = cpu_seconds(job)
        print(f"{name:20}{seconds:6.2f} s {seconds / baseline:6.2f} x pgenlib")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=337_198)
    parser.add_argument("--variants", type=int, default=1430)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), arguments.people, arguments.variants)
