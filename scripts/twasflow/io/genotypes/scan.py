"""What the scan of one part hands to the step that joins the parts."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from twasflow.data.chromosomes import chromosome_number
from twasflow.io.genotypes.records import CallFile
from twasflow.io.store import atomic, read_array, read_json, write_array, write_json
from twasflow.qc import QcRow

# Small enough that reading one chromosome skips most of the others.
_ROWS_PER_GROUP = 1 << 16


@dataclass(frozen=True)
class Scan:
    part: str
    file: CallFile
    # The people who were kept, and their ascending columns in `file`.
    people: list[str]
    columns: np.ndarray
    n_variants_in_file: int
    people_qc: list[QcRow]
    variant_qc: list[QcRow]


def named_after(output: str, ending: str) -> Path:
    return Path(output).with_suffix(ending)


def describe(file: CallFile, folder: Path) -> dict[str, str | int | None]:
    """Inputs by their absolute path, and cached files relative to `folder`, so a cache can move."""

    def place(path: str) -> str:
        return path if os.path.isabs(path) else os.path.relpath(path, folder)

    offsets = file.allele_offsets and place(file.allele_offsets)
    return {"path": place(file.path), "n_people": file.n_people, "allele_offsets": offsets}


def write_scan(output: str, scan: Scan, variants: pa.Table) -> None:
    with atomic(named_after(output, ".parquet")) as partial:
        pq.write_table(variants, partial, row_group_size=_ROWS_PER_GROUP)
    write_array(named_after(output, ".columns.npy"), scan.columns)
    write_json(named_after(output, ".people.json"), "\n".join(scan.people))
    write_json(
        output,
        {
            "part": scan.part,
            "chromosomes": variants["chrom"].unique().to_pylist(),
            "file": describe(scan.file, Path(output).parent),
            "n_variants_in_file": scan.n_variants_in_file,
            "people_qc": [vars(row) for row in scan.people_qc],
            "variant_qc": [vars(row) for row in scan.variant_qc],
            # Snakemake compares small files by content, and the counts alone may not change.
            "written": named_after(output, ".parquet").stat().st_mtime_ns,
        },
    )


def read_scan(output: str) -> Scan:
    saved, folder = read_json(output), Path(output).parent

    def place(path: str) -> str:
        return path if os.path.isabs(path) else os.path.relpath(folder / path)

    file = saved["file"]
    offsets = file["allele_offsets"] and place(file["allele_offsets"])
    return Scan(
        saved["part"],
        CallFile(place(file["path"]), file["n_people"], offsets),
        # One copy of each id serves all the parts.
        list(map(sys.intern, read_json(named_after(output, ".people.json")).split("\n"))),
        read_array(named_after(output, ".columns.npy")),
        saved["n_variants_in_file"],
        [QcRow(**row) for row in saved["people_qc"]],
        [QcRow(**row) for row in saved["variant_qc"]],
    )


def read_scanned_variants(output: str) -> Iterator[pa.Table]:
    """One chromosome at a time, in order, so that a whole genome in one file fits in memory."""
    path, present = named_after(output, ".parquet"), read_json(output)["chromosomes"]
    for chrom in sorted(present, key=chromosome_number):
        yield pq.read_table(path, filters=[("chrom", "=", chrom)], use_threads=False)
