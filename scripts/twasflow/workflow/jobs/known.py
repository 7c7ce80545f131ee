"""The variants of a reference or cohort, ready to match others against."""

import os
from functools import lru_cache

import pyarrow.parquet as pq

from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants


def read_known(variants: str) -> KnownVariants:
    """The last are kept, as `twasflow check` runs many jobs on them in one process."""
    status = os.stat(variants)
    return _read_known(os.path.abspath(variants), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _read_known(path: str, *state: int) -> KnownVariants:
    with pq.ParquetFile(path) as file:
        return KnownVariants(file.iter_batches(columns=KNOWN_COLUMNS, use_threads=False))
