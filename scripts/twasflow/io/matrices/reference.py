"""Describe a reference of LD matrices by the same two files as one of genotypes."""

import os
from dataclasses import replace
from hashlib import sha256

import numpy as np

from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.matrices import find_matrices, matrix_paths
from twasflow.io.matrices.index import MatrixIndex, index_matrices, with_spreads, write_index
from twasflow.io.sumstats.matched import match_sumstats
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.qc import QcRow
from twasflow.settings import GenotypeSource, SumstatsSource


def index_reference(
    source: GenotypeSource,
    gwas: SumstatsSource | None,
    chromosomes: list[str],
    manifest: str,
    variants: str,
) -> list[QcRow]:
    """`gwas` gives frequencies to matrices that have none."""
    files = find_matrices(source.parts["all"], chromosomes)
    index = index_matrices(files, source.name, source.n, source.min_maf)
    if gwas:
        index = with_frequencies(index, gwas, source, chromosomes)
    states = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, matrix_paths(files))]
    write_index(index, source.n, sha256(repr(states).encode()).hexdigest(), manifest, variants)
    return index.qc


def with_frequencies(
    index: MatrixIndex, gwas: SumstatsSource, source: GenotypeSource, chromosomes: list[str]
) -> MatrixIndex:
    known = KnownVariants(index.variants.select(KNOWN_COLUMNS))
    unknown = np.full(known.count, np.nan, np.float32)
    frequency = match_sumstats(
        gwas,
        lambda: iter_sumstats(gwas, chromosomes),
        known,
        Frequencies(unknown, unknown),
        source.build,
    ).frequency
    given = int(np.count_nonzero(~np.isnan(frequency)))
    reason = f"no frequency in {gwas.path}, so not used by weights that are per allele"
    row = QcRow(source.name, "frequencies", given, known.count - given, reason, "variants")
    return replace(index, variants=with_spreads(index.variants, frequency), qc=[*index.qc, row])
