"""The variants of a reference or cohort, ready to match others against."""

from functools import lru_cache

import pyarrow.parquet as pq

from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.file_version import FileVersion, file_version


def read_known(variants: str) -> KnownVariants:
    """The last are kept, as `twasflow check` runs many jobs on them in one process."""
    return _read_known(file_version(variants))


@lru_cache(maxsize=1)
def _read_known(version: FileVersion) -> KnownVariants:
    with pq.ParquetFile(version.path) as file:
        return KnownVariants(file.iter_batches(columns=KNOWN_COLUMNS, use_threads=False))
