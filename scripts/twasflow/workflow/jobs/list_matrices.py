"""List the variants of a reference's LD matrices."""

from twasflow.io.matrices.reference import index_reference
from twasflow.io.store import write_qc
from twasflow.settings import GenotypeSource, SumstatsSource


def run(
    *,
    source: GenotypeSource,
    gwas: SumstatsSource | None,
    chromosomes: list[str],
    manifest: str,
    variants: str,
    qc: str,
) -> None:
    write_qc(qc, index_reference(source, gwas, chromosomes, manifest, variants))
