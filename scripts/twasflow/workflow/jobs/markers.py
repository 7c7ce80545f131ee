"""Choose a cohort's markers, and write their genotypes as bit planes."""

import logging

import numpy as np
import pyarrow.parquet as pq

from twasflow.cohort.markers import choose_markers, pack_chunk
from twasflow.io.genotypes import Genotypes
from twasflow.io.store import atomic, write_records


def run(*, manifest: str, variants: str, markers: str, planes: str) -> None:
    genotypes = Genotypes(manifest)
    table = pq.ParquetFile(variants).read(["chrom", "pos", "frequency", "sd"], use_threads=False)
    chosen = choose_markers(table, genotypes.read, genotypes.n_people)
    header = {"descr": "<u8", "fortran_order": False, "shape": chosen.shape(genotypes.n_people)}
    with atomic(planes) as partial, partial.open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, header)
        for chunk in range(chosen.n_chunks):
            stream.write(pack_chunk(chosen, chunk, genotypes.read, genotypes.n_people).data)
    write_records(markers, [chosen])
    logging.info("Chose %d markers.", len(chosen.variants))
