"""As much of a reference's LD matrices as can be read in seconds."""

import os
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.matrices import PRSCS, find_matrices, has_frequencies
from twasflow.io.matrices.index import index_matrices
from twasflow.io.matrices.read import read_triangle
from twasflow.io.matrices.reference import with_frequencies
from twasflow.settings import GenotypeSource, SumstatsSource
from twasflow.workflow.check.genotypes import Extent, Survey
from twasflow.workflow.check.report import CheckReport

_LISTING_BYTES = 15_000_000
_MOST_CELLS_TRIED = 4000**2


def survey_matrices(
    source: GenotypeSource,
    chromosomes: Sequence[str],
    report: CheckReport,
    gwas: SumstatsSource | None = None,
) -> Survey:
    """`gwas` gives frequencies to matrices that have none."""
    with report.collecting():
        files = find_matrices(source.parts["all"], chromosomes)
        report.note(f"{len(files):,} files of LD in {files[0].format}'s format")
        absent = [chrom for chrom in chromosomes if chrom not in {file.chrom for file in files}]
        if absent:
            report.warn(f"{source.name} has no LD on chromosome {', '.join(absent)}.")
        if not has_frequencies(files):
            report.note(f"no frequencies: weights per allele use the trait {source.frequencies}'s")
        # PRS-CS's files share one listing.
        sizes = [os.path.getsize(file.listing) * (file.format != PRSCS) for file in files]
        count = max(1, sum(total <= _LISTING_BYTES for total in accumulate(sizes)))
        extent = Extent.ALL
        if count < len(files):
            whole = sum(file.chrom != files[count].chrom for file in files[:count])
            count, extent = whole or count, Extent.SOME_CHROMOSOMES if whole else Extent.FRAGMENT
        index = index_matrices(files[:count], source.name, source.n, source.min_maf)
        cells, tried = 0, 0
        for matrix in sorted(index.matrices, key=lambda matrix: matrix.stop - matrix.start):
            size = matrix.stop - matrix.start
            if (cells := cells + size**2) <= _MOST_CELLS_TRIED and not (report.quick and tried):
                read_triangle(index.format, matrix.path, matrix.name, size)
                tried += 1
        if tried < len(index.matrices) or extent is not Extent.ALL:
            report.sampled(f"the LD of {source.name}")
        sd = None
        if gwas and not (has_frequencies(files) or report.quick) and extent is Extent.ALL:
            index = with_frequencies(index, gwas, source, list(chromosomes))
            sd = index.variants["sd"].to_numpy()
        variants = index.variants
        report.note(f"{'a sample of ' * (extent is not Extent.ALL)}{len(variants):,} variants")
        counts = Frequencies(variants["frequency"].to_numpy(), variants["minor_count"].to_numpy())
        known = KnownVariants(variants.select(KNOWN_COLUMNS))
        return Survey(
            source.build, None, known, counts, extent, index.variants.select(KNOWN_COLUMNS), sd
        )
    return Survey(source.build, None, None, Frequencies(np.empty(0), np.empty(0)), Extent.FRAGMENT)
