"""CPU time and size of a report on made-up results: python -m benchmarks.report_size FOLDER.

The baseline is reading the tables that the report is made from.
"""

import argparse
import resource
import time
from pathlib import Path

from benchmarks.made_up_results import write_results
from twasflow.io.results import read_result
from twasflow.workflow.jobs import report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--loci", type=int, default=500)
    options = parser.parse_args()
    arguments = write_results(
        options.folder,
        n_blocks=1700,
        n_loci=options.loci,
        n_genes=12,
        tissues=[f"Tissue_{number}" for number in range(49)],
        tissues_per_gene=6,
    )
    page = Path(arguments["report"])
    started = time.process_time()
    n_models = max(len(read_result(path)) for path in page.parent.glob("*.tsv"))
    baseline = time.process_time() - started
    report.run(**arguments)
    seconds = time.process_time() - started - baseline
    n_loci = len(list(Path(arguments["figures"]).glob("loci/*.svg")))
    print(f"{n_models:,} models, {n_loci} loci")
    print(f"{seconds:.1f} CPU s, {seconds / baseline:.0f} times the reading of the tables")
    print(f"page {page.stat().st_size / 1e6:.1f} MB")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
