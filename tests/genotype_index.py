"""Index a set of genotypes without the workflow, which gives each part a job."""

from pathlib import Path

from twasflow.io.genotypes.index import join_parts
from twasflow.io.genotypes.measure import scan_part
from twasflow.settings import GenotypeSource


def index_genotypes(
    source: GenotypeSource, chromosomes: list[str], folder: str | Path
) -> tuple[str, str]:
    """Scan and join all parts in this process. Returns the manifest's and the variants' paths."""
    scans = [f"{folder}/scans/{part}.json" for part in source.parts]
    for part, output in zip(source.parts, scans, strict=True):
        scan_part(source, part, chromosomes, output)
    manifest, variants = f"{folder}/manifest.json", f"{folder}/variants.parquet"
    join_parts(source, scans, manifest, variants, f"{folder}/qc.json")
    return manifest, variants
