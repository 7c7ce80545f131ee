"""Open whichever source of LD a reference or cohort has."""

from pathlib import Path

from twasflow.io.store import read_json
from twasflow.ld.source import LdSource


def open_source(manifest: str | Path, variants: str | Path) -> LdSource:
    """From the two files that describe a reference or cohort in the cache."""
    if "matrices" in read_json(manifest):
        from twasflow.ld.matrices import MatrixLd

        return MatrixLd(manifest)
    from twasflow.ld.genotypes import GenotypeLd

    return GenotypeLd.open(manifest, variants)
