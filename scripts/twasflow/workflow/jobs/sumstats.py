"""Put a trait's summary statistics on the variants of its reference."""

import logging

import pyarrow.parquet as pq

from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.store import write_array, write_qc, write_records
from twasflow.io.sumstats.matched import match_sumstats
from twasflow.io.sumstats.pooled import PooledReferences
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.settings import SumstatsSource


def run(
    *,
    source: SumstatsSource,
    variants: str,
    build: str,
    chromosomes: list[str],
    z: str,
    sampling: str,
    errors: str,
    summary: str,
    qc: str,
    manifest: str | None = None,
    shares: list[float] | None = None,
) -> None:
    """A mixture of references has its `manifest`, and their `shares` if the config gives them."""
    with pq.ParquetFile(variants) as file:
        known = KnownVariants(file.iter_batches(columns=KNOWN_COLUMNS, use_threads=False))
        counts = file.read(["frequency", "minor_count"], use_threads=False)
    frequencies = Frequencies(*(column.to_numpy().astype("float32") for column in counts.columns))
    del counts
    pooled = None
    if manifest:
        from twasflow.ld.mixture import MixtureLd

        mixture = MixtureLd(manifest)
        pooled = PooledReferences(mixture.members, mixture.sizes, shares)
    matched = match_sumstats(
        source, lambda: iter_sumstats(source, chromosomes), known, frequencies, build, pooled
    )
    logging.info("%s: %s.", source.path, "; ".join(matched.notes))
    write_qc(qc, matched.qc)
    write_records(summary, [matched.summary])
    write_records(sampling, [matched.sampling])
    write_array(errors, matched.se)
    write_array(z, matched.z)
