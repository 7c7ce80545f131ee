"""CPU time to add a trait's leads to a dense window's stored LD, beside computing that again.

python -m benchmarks.lead_variants [--people 10000] [--variants 4000] [--leads 20 500]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cohort_blocks import population
from benchmarks.markdown import markdown_table
from twasflow.ld.stored import StoredLd
from twasflow.settings import GenotypeSource
from twasflow.simulate.mosaic import draw
from twasflow.simulate.plink import Sample, write_genotypes
from twasflow.workflow.jobs import scan_genotypes, variants


def write_reference(folder: Path, n_people: int, n_variants: int) -> StoredLd:
    rng = np.random.default_rng(1)
    calls = draw(population(2 * n_variants, rng), n_people, rng)
    calls = calls[calls.std(axis=1) > 0.2][:n_variants]
    places = np.arange(1, n_variants + 1)
    listed = pd.DataFrame({"chrom": "22", "pos": places, "effect_allele": "A", "other_allele": "G"})
    listed["id"] = [f"rs{place}" for place in places]
    write_genotypes(Sample(folder / "ref", n_people), listed, [calls])
    source = GenotypeSource("ref", {"all": str(folder / "ref")}, "GRCh37", "EUR")
    part, manifest, table, qc = (str(folder / name) for name in ("s.json", "m.json", "v.pq", "qc"))
    scan_genotypes.run(source=source, part="all", chromosomes=["22"], output=part)
    variants.run(source=source, parts=[part], manifest=manifest, variants=table, qc=qc)
    return StoredLd(manifest, table)


def timed(job: Callable[..., Any], *arguments: np.ndarray) -> tuple[float, np.ndarray]:
    start = time.process_time()
    factor = job(*arguments).factor
    return time.process_time() - start, factor


def measure(stored: StoredLd, rows: np.ndarray, added: np.ndarray) -> dict[str, object]:
    stored.prepare(rows[~added])
    first, bordered = timed(stored.with_leads, rows, added)
    later, _ = timed(stored.with_leads, rows, added)
    again, fresh = timed(stored.ld, rows)
    gap = np.abs(bordered[:, added].T @ bordered - fresh[:, added].T @ fresh).max()
    seconds = {"added": first, "read by a later job": later, "computed again": again}
    return {"leads": added.sum()} | seconds | {"largest difference in r": f"{gap:.0e}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--variants", type=int, default=4000)
    parser.add_argument("--leads", type=int, nargs="+", default=[20, 500])
    options, rng, table = parser.parse_args(), np.random.default_rng(2), []
    total = options.variants + max(options.leads)
    # Leads lie close together, among variants that stay.
    left_out = total // 3 + rng.choice(total // 3, max(options.leads), replace=False)
    with tempfile.TemporaryDirectory() as scratch:
        stored = write_reference(Path(scratch), options.people, total)
        for count in options.leads:
            rows = np.setdiff1d(np.arange(total), left_out[count:])
            table.append(measure(stored, rows, np.isin(rows, left_out)))
    print(markdown_table(pd.DataFrame(table).round(2)))


if __name__ == "__main__":
    main()
