"""The LD that crosses the borders of `blocks: auto`, and those of LDetect's blocks.

Blocks are cut in one half of the people. LD is measured in the other half, and in all of them.
"""

import argparse
import tempfile

import numpy as np
import pandas as pd

from benchmarks.markdown import markdown_table
from benchmarks.programs import REAL_DATA
from tests.genotype_index import index_genotypes
from twasflow.io.blocks import read_blocks
from twasflow.io.genotypes import Genotypes
from twasflow.ld.cutting import choose_borders, ld_across, markers_of
from twasflow.ld.factor import filled
from twasflow.settings import GenotypeSource
from twasflow.simulate.founders import standardise

_REACH_BASES = 2_000_000


class _People:
    """As much of an LdSource as the cutting needs."""

    def __init__(self, genotypes: np.ndarray) -> None:
        self.n_people = genotypes.shape[1]
        self.columns = standardise(genotypes) / np.sqrt(self.n_people, dtype=np.float32)

    def nearby(self, rows):
        return lambda some, others: self.columns[rows[some]] @ self.columns[rows[others]].T


def crossing(people: _People, positions: np.ndarray, borders: np.ndarray) -> float:
    """The sum of r squared, less chance, over all pairs within reach of a border between them."""
    total = 0.0
    for border in borders:
        first, at, stop = positions.searchsorted(border + _REACH_BASES * np.array([-1, 0, 1]))
        squares = (people.columns[first:at] @ people.columns[at:stop].T).astype(float) ** 2
        total += (squares - (1 - squares) / (people.n_people - 2)).sum()
    return total


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.blocks", description=__doc__)
    parser.add_argument("--genotypes", default=str(REAL_DATA / "reference" / "1000G.EUR.{chrom}"))
    parser.add_argument("--blocks", default=str(REAL_DATA / "blocks" / "EUR.GRCh37.bed"))
    parser.add_argument("--chromosomes", nargs="+", default=["20", "21", "22"])
    options, rows = parser.parse_args(), []
    for chrom in options.chromosomes:
        source = GenotypeSource("", {chrom: options.genotypes.format(chrom=chrom)}, "GRCh37", "")
        with tempfile.TemporaryDirectory() as folder:
            manifest, listed = index_genotypes(source, [chrom], folder)
            variants = pd.read_parquet(listed)
            positions, frequencies = variants["pos"].to_numpy(), variants["frequency"].to_numpy()
            counts = filled(Genotypes(manifest).read(np.arange(len(variants))), 2 * frequencies)
        published = np.array([block.start for block in read_blocks(options.blocks, [chrom])[1:]])
        markers = markers_of(positions, frequencies)
        for measured, cut_in, measured_in in (
            ("the same people", counts, counts),
            ("the other half", counts[:, ::2], counts[:, 1::2]),
        ):
            across, people = ld_across(_People(cut_in), markers), _People(measured_in)
            starts = choose_borders(positions[markers], across, len(published) + 1)
            ours = positions[markers[starts]]
            sums = (round(crossing(people, positions, each)) for each in (published, ours))
            rows.append([chrom, len(published) + 1, measured, *sums])
    columns = ["chromosome", "blocks", "LD of", "LDetect", "auto"]
    print(markdown_table(pd.DataFrame(rows, columns=columns)))


if __name__ == "__main__":
    main()
