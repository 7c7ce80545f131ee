"""Put a trait's summary statistics on the variants of its reference."""

import logging

import pyarrow.parquet as pq

from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.store import write_array, write_qc, write_records
from twasflow.io.sumstats.matched import match_sumstats
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.settings import SumstatsSource


def run(
    *,
    source: SumstatsSource,
    variants: str,
    build: str,
    chromosomes: list[str],
    z: str,
    summary: str,
    qc: str,
) -> None:
    with pq.ParquetFile(variants) as file:
        known = KnownVariants(file.iter_batches(columns=KNOWN_COLUMNS, use_threads=False))
        counts = file.read(["frequency", "minor_count"], use_threads=False)
    frequencies = Frequencies(*(column.to_numpy().astype("float32") for column in counts.columns))
    del counts
    matched = match_sumstats(
        source, lambda: iter_sumstats(source, chromosomes), known, frequencies, build
    )
    logging.info("%s: %s.", source.path, "; ".join(matched.notes))
    write_qc(qc, matched.qc)
    write_records(summary, [matched.summary])
    write_array(z, matched.z)
