"""Join the scanned parts of a reference or cohort into one list of people and of variants."""

from twasflow.io.genotypes.index import join_parts
from twasflow.settings import GenotypeSource


def run(*, source: GenotypeSource, parts: list[str], manifest: str, variants: str, qc: str) -> None:
    join_parts(source, parts, manifest, variants, qc)
