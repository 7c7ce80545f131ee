"""One table of the variants of a set of LD matrices, and where each is in each matrix."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twasflow.errors import InputError
from twasflow.io.genotypes.filters import sort_distinct
from twasflow.io.genotypes.index import SCHEMA
from twasflow.io.genotypes.records import MAX_VARIANTS_KEPT, refuse_past
from twasflow.io.matrices import MatrixFile
from twasflow.io.matrices.read import MAX_MATRIX_VARIANTS, read_listings
from twasflow.io.store import atomic, write_array, write_json
from twasflow.qc import QcRow


@dataclass(frozen=True)
class Matrix:
    path: str
    name: str
    # Its variants' range in the array of places, and the range of rows that they have.
    start: int
    stop: int
    first_row: int
    last_row: int


@dataclass(frozen=True)
class MatrixIndex:
    format: str
    # With the columns of the genotypes' table. Only what the files give of frequencies is known.
    variants: pa.Table
    matrices: list[Matrix]
    # For each matrix's variants in turn: its row plus one, negative if it counts the other allele.
    # Zero is a variant that is left out.
    places: np.ndarray
    qc: list[QcRow]


def index_matrices(files: Sequence[MatrixFile], label: str, n: int, min_maf: float) -> MatrixIndex:
    tables, matrices, places = [], [], []
    n_rows = n_places = n_listed = 0
    for chrom, group in groupby(files, lambda file: file.chrom):
        listed = [(file, *each) for file in group for each in read_listings(file)]
        every = pa.concat_tables(variants for _, _, variants in listed)
        every = every.append_column("chrom", pa.repeat(chrom, len(every)))
        distinct = sort_distinct(every.append_column("called", [np.zeros(len(every), np.int8)]))
        kept = _described(distinct, n, min_maf)
        rows = pc.index_in(_identities(every), _identities(kept))
        same = pc.equal(every["effect_allele"], kept["effect_allele"].take(rows)).fill_null(True)
        signed = (rows.fill_null(-1 - n_rows).to_numpy() + n_rows + 1) * np.where(same, 1, -1)
        for file, name, variants in listed:
            fix = "Give matrices of smaller regions."
            refuse_past(
                len(variants), MAX_MATRIX_VARIANTS, "variants in one matrix", file.path, fix
            )
            own, signed = signed[: len(variants)], signed[len(variants) :]
            if len(used := np.abs(own[own != 0]) - 1):
                span = n_places, n_places + len(own), int(used.min()), int(used.max())
                matrices.append(Matrix(file.path, name, *span))
                places.append(own.astype(np.int32))
                n_places += len(own)
        tables.append(kept)
        n_rows, n_listed = n_rows + len(kept), n_listed + len(distinct)
        refuse_past(n_rows, MAX_VARIANTS_KEPT, "variants", label, "Choose fewer `chromosomes`.")
    if not n_rows:
        raise InputError(f"{label}: its LD matrices list no variant that passes `min_maf`.")
    reason = f"minor allele frequency < {min_maf:g}, or no variation"
    qc = [QcRow(label, "min_maf", n_rows, n_listed - n_rows, reason, "variants")]
    # No format says which allele is the genome's ALT: cTWAS's `alt` is its REF.
    variants = pa.concat_tables(tables).replace_schema_metadata({"alt": "unknown"})
    return MatrixIndex(files[0].format, variants, matrices, np.concatenate(places), qc)


def _identities(variants: pa.Table) -> pa.Array:
    """As sort_distinct tells variants apart."""
    alleles = variants["effect_allele"], variants["other_allele"]
    inserts = pc.greater(*map(pc.binary_length, alleles))
    parts = variants["pos"], pc.min_element_wise(*alleles), pc.max_element_wise(*alleles), inserts
    return pc.binary_join_element_wise(*(p.cast(pa.string()) for p in parts), ":").combine_chunks()


def _described(variants: pa.Table, n: int, min_maf: float) -> pa.Table:
    frequency, variance = (variants[name].to_numpy() for name in ("frequency", "variance"))
    variance = np.where(np.isnan(variance), 2 * frequency * (1 - frequency), variance)
    # Where only the variance is given, the frequency that Hardy-Weinberg proportions imply.
    implied = (1 - np.sqrt(np.maximum(1 - 2 * variance, 0))) / 2
    minor = np.where(np.isnan(frequency), implied, np.minimum(frequency, 1 - frequency))
    variants = variants.append_column("sd", [np.sqrt(np.maximum(variance, 0))])
    # A variant of unknown frequency counts as common: its makers chose to publish its LD.
    variants = variants.append_column("minor_count", [2 * n * np.nan_to_num(minor, nan=0.5)])
    return variants.filter(~((variance <= 0) | (minor < min_maf))).select(SCHEMA.names).cast(SCHEMA)


def with_spreads(variants: pa.Table, frequency: np.ndarray) -> pa.Table:
    """With standard deviations from a GWAS's frequencies, NaN where it has none.

    The column of frequencies stays unknown, or that GWAS would be checked against itself.
    """
    sd = np.sqrt(
        np.where((frequency > 0) & (frequency < 1), 2 * frequency * (1 - frequency), np.nan)
    )
    return variants.set_column(SCHEMA.get_field_index("sd"), "sd", [sd.astype(float)])


def write_index(index: MatrixIndex, n: int, state: str, manifest: str, variants: str) -> None:
    """`state` changes with the matrices' files. The manifest changes only if the LD may have."""
    with atomic(variants) as partial:
        pq.write_table(index.variants, partial)
    write_array(Path(manifest).with_suffix(".places.npy"), index.places)
    write_json(Path(manifest).with_suffix(".matrices.json"), list(map(asdict, index.matrices)))
    described = {"n_people": n, "n_variants": len(index.variants), "matrices": index.format}
    write_json(manifest, described | {"state": [state, zlib.crc32(index.places.data)]})
