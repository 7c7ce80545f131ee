"""Put a trait's summary statistics on the variants of its reference."""

import logging
from collections.abc import Iterator

import pyarrow.parquet as pq

from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.io.store import write_array, write_qc, write_records
from twasflow.io.sumstats.matched import match_sumstats
from twasflow.io.sumstats.pooled import PooledReferences
from twasflow.io.sumstats.read import Sumstats, iter_sumstats
from twasflow.settings import SumstatsSource
from twasflow.workflow.jobs.known import read_known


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
    known = read_known(variants)
    counts = pq.ParquetFile(variants).read(["frequency", "minor_count"], use_threads=False)
    frequencies = Frequencies(*(column.to_numpy().astype("float32") for column in counts.columns))
    del counts
    pooled = None
    if manifest:
        from twasflow.ld.mixture import MixtureLd

        mixture = MixtureLd(manifest)
        pooled = PooledReferences(mixture.members, mixture.sizes, shares)

    def read() -> Iterator[Sumstats]:
        for number, batch in enumerate(iter_sumstats(source, chromosomes)):
            if number == 0:
                logging.info("\n".join(described(batch)))
            yield batch

    matched = match_sumstats(source, read, known, frequencies, build, pooled)
    logging.info("\n".join(matched.notes))
    write_qc(qc, matched.qc)
    write_records(summary, [matched.summary])
    write_records(sampling, [matched.sampling])
    write_array(errors, matched.se)
    write_array(z, matched.z)


def described(gwas: Sumstats) -> list[str]:
    roles = {role: " or ".join(names) for role, names in gwas.columns.roles.items()}
    lines = [f"layout: {gwas.layout}"]
    if effect := roles.get("effect_allele"):
        lines.append(f"effect allele: the column {effect}")
    return [*lines, f"columns: {', '.join(f'{role} = {name}' for role, name in roles.items())}"]
