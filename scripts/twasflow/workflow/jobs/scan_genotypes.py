"""List one genotype file's people and variants, and measure each variant among those kept."""

from twasflow.io.genotypes.measure import scan_part
from twasflow.settings import GenotypeSource


def run(*, source: GenotypeSource, part: str, chromosomes: list[str], output: str) -> None:
    scan_part(source, part, chromosomes, output)
