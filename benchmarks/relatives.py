"""Relatives and principal components: time and agreement beside PLINK 2, on one core.

python -m benchmarks.relatives [--people 50000] [--variants 32768] [--plink plink2]
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.families import family_cohort
from tests.genotype_index import index_genotypes
from twasflow.cohort.ancestry import find_components
from twasflow.cohort.kinship import THIRD_DEGREE, chance_kinship, find_pairs
from twasflow.cohort.markers import choose_markers, pack_chunk
from twasflow.cohort.unrelated import unrelated
from twasflow.io.genotypes import Genotypes
from twasflow.settings import GenotypeSource
from twasflow.simulate.plink import Sample, write_genotypes


def write_cohort(sample: Sample, n_variants: int) -> None:
    cohort = family_cohort(sample.people, n_variants, np.random.default_rng(1), 0.2, fst=0.01)
    rows = np.arange(n_variants)
    variants = pd.DataFrame({"chrom": 7 + 16 * rows // n_variants, "pos": 1 + 1000 * rows})
    variants = variants.assign(id=[f"rs{row}" for row in rows], effect_allele="A", other_allele="G")
    write_genotypes(sample, variants, np.array_split(cohort.calls, 1 + n_variants // 64))


def run_plink(program: str, folder: Path, *arguments: str) -> float:
    """CPU seconds."""
    command = [program, "--bfile", "cohort", "--extract", "markers", "--threads", "1"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*command, *arguments], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder: Path, people: int, variants: int, plink: str) -> None:
    sample = Sample(folder / "cohort", people)
    write_cohort(sample, variants)
    source = GenotypeSource("cohort", {"all": str(sample.prefix)}, "GRCh37", "EUR")
    manifest, listed = index_genotypes(source, list(map(str, range(1, 23))), folder)
    read, table, times = Genotypes(manifest).read, pq.read_table(listed), [time.process_time()]
    markers = choose_markers(table, read, people)
    planes = np.stack([pack_chunk(markers, each, read, people) for each in range(markers.n_chunks)])
    times.append(time.process_time())
    chance = chance_kinship(markers, planes)
    pairs = find_pairs(markers, planes, chance)
    times.append(time.process_time())
    everyone = np.ones(people, bool)
    components = find_components(markers, planes, unrelated(pairs, everyone, everyone))
    choosing, searching, fitting = np.diff([*times, time.process_time()])
    print(f"{people:,} people, {len(markers.variants):,} markers, chance reaches {chance:.4f}")
    print(f"markers {choosing:.1f} s, relatives {searching:.1f} s, {len(pairs.first):,} pairs")
    print(f"{len(components.noise)} components in {fitting:.1f} s", flush=True)

    (folder / "markers").write_text("\n".join(table["id"].take(markers.variants).to_pylist()))
    least = str(max(chance, THIRD_DEGREE))
    search = "--make-king-table", "cols=id,kinship", "--king-table-filter", least
    seconds = run_plink(plink, folder, *search, "--memory", "6000")
    theirs = pd.read_csv(folder / "plink2.kin0", sep="\t", dtype=str)
    theirs.columns, ids = ["first", "second", "kinship"], np.array(sample.ids, str)
    ours = pd.DataFrame(
        {"first": ids[pairs.first], "second": ids[pairs.second], "ours": pairs.kinship}
    )
    both = ours.merge(theirs)
    difference = (both["ours"] - both["kinship"].astype(float)).abs().max()
    print(f"PLINK 2 {seconds:.1f} s: {seconds / (choosing + searching):.1f} times ours")
    print(
        f"{len(both):,} of its {len(theirs):,} pairs are ours; kinship differs by {difference:.1e}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--variants", type=int, default=32_768)
    parser.add_argument("--plink", default="plink2", help="where PLINK 2 is")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
