"""CPU time and size of a report on made-up results: python -m benchmarks.report_size FOLDER.

The baseline is matplotlib's time to draw one of its locus figures as SVG.
"""

import argparse
import resource
import time
from pathlib import Path

from benchmarks.made_up_results import MadeUp
from twasflow.results.export import save_with_matplotlib
from twasflow.results.locus_figure import locus_figure
from twasflow.results.svg import to_svg


def seconds(work, times: int = 1) -> float:
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) / times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--loci", type=int, default=500)
    parser.add_argument("--signals", action="store_true", help="a trait that has no genotypes")
    options = parser.parse_args()
    tissues = [f"Tissue_{number}" for number in range(49)]
    study = MadeUp(
        n_blocks=1700,
        n_loci=options.loci,
        n_genes=12,
        tissues=tissues,
        tissues_per_gene=6,
        n_people=500,
        sure=0.3,
        genotypes=not options.signals,
    )
    results = study.results
    total = seconds(lambda: study.write(options.folder))
    print(f"{len(results.genes):,} genes, {len(results.sections):,} loci: {total:.1f} CPU s")
    print(f"page {(options.folder / 'report.html').stat().st_size / 1e6:.1f} MB")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")

    figure, path = (
        locus_figure(results, study.section(results.sections[0])),
        options.folder / "peer.svg",
    )
    save_with_matplotlib(figure, path)
    theirs = seconds(lambda: save_with_matplotlib(figure, path), 5)
    ours = seconds(lambda: [to_svg(column) for column in figure], 5)
    print(f"one figure as SVG: {1000 * ours:.1f} ms, and {1000 * theirs:.0f} ms by matplotlib")


if __name__ == "__main__":
    main()
