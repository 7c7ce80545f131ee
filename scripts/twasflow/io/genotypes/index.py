"""Join the scanned parts of a reference or cohort into one list of people and of variants."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.io.genotypes.filters import filter_variants, refuse_if_unusable
from twasflow.io.genotypes.moments import with_moments
from twasflow.io.genotypes.people import shared_people
from twasflow.io.genotypes.reader import LOCATOR, open_calls
from twasflow.io.genotypes.records import (
    MAX_VARIANTS_KEPT,
    refuse_past,
    refuse_too_many_variants,
)
from twasflow.io.genotypes.scan import (
    Scan,
    describe,
    named_after,
    read_scan,
    read_scanned_variants,
)
from twasflow.io.store import atomic, write_array, write_json, write_qc
from twasflow.qc import QcRow
from twasflow.settings import GenotypeSource

SCHEMA = pa.schema(
    {
        "chrom": pa.string(),
        "pos": pa.int32(),
        "id": pa.string(),
        "effect_allele": pa.string(),
        "other_allele": pa.string(),
        "frequency": pa.float64(),
        "sd": pa.float64(),
        "minor_count": pa.float64(),
    }
)


def join_parts(
    source: GenotypeSource, parts: list[str], manifest: str, variants: str, qc: str
) -> None:
    order = ["all", *CHROMOSOMES]
    scans = sorted(
        ((read_scan(path), path) for path in parts), key=lambda s: order.index(s[0].part)
    )
    refuse_too_many_variants(sum(scan.n_variants_in_file for scan, _ in scans), source.name)
    people = shared_people({scan.part: scan.people for scan, _ in scans}, source.name)
    first = scans[0][0]
    rows = list(first.people_qc)
    if len(scans) > 1:
        dropped, reason = len(first.people) - len(people), "people missing from an autosome's file"
        rows.append(QcRow(source.name, "shared people", len(people), dropped, reason, "people"))

    locators, described, variant_rows = [], [], []
    has_dosages = False
    with atomic(variants) as partial, pq.ParquetWriter(partial, SCHEMA) as writer:
        for number, (scan, path) in enumerate(scans):
            columns = _columns_of(people, scan)
            present = np.sort(columns[columns >= 0])
            if len(present) < len(people):
                reason = f"people with no genotypes on chromosome {scan.part}, mean-imputed there"
                absent = len(people) - len(present)
                rows.append(
                    QcRow(source.name, "people on X", len(present), absent, reason, "people")
                )
            filter_rows = []
            for measured in read_scanned_variants(path):
                if len(present) < len(scan.people):
                    measured = with_moments(measured, open_calls(scan.file, present), len(present))
                kept, counts = filter_variants(measured, source, len(present), len(people))
                filter_rows += counts
                locators.append(_locate(kept, number))
                n_kept, fix = sum(map(len, locators)), "Raise `min_maf` or `min_info`."
                refuse_past(n_kept, MAX_VARIANTS_KEPT, "variants after filters", source.name, fix)
                writer.write_table(kept.select(SCHEMA.names))
                has_dosages |= bool(pc.any(kept["fractional"]).as_py())
            refuse_if_unusable(_summed(filter_rows), source.parts[scan.part])
            variant_rows += scan.variant_qc + filter_rows
            columns_file = named_after(manifest, f".columns.{scan.part}.npy")
            write_array(columns_file, columns)
            file = describe(scan.file, Path(manifest).parent)
            described.append(file | {"columns": columns_file.name})

    people_file = named_after(manifest, ".people.json")
    locators_file = named_after(manifest, ".locators.npy")
    write_json(people_file, "\n".join(people))
    write_array(locators_file, np.concatenate(locators))
    write_qc(qc, rows + _summed(variant_rows))
    write_json(
        manifest,
        {
            "n_people": len(people),
            "n_variants": n_kept,
            "dosages": has_dosages,
            "people": people_file.name,
            "locators": locators_file.name,
            "parts": described,
            # Snakemake compares small files by content, and the counts alone may not change.
            "written": locators_file.stat().st_mtime_ns,
        },
    )
    logging.info("Kept %d variants in %d people.", n_kept, len(people))


def _columns_of(people: list[str], scan: Scan) -> np.ndarray:
    """Each person's column in the part's file, or -1."""
    if scan.people == people:
        return scan.columns.astype(np.int32)
    column = dict(zip(scan.people, scan.columns.tolist(), strict=True))
    return np.array([column.get(person, -1) for person in people], np.int32)


def _locate(variants: pa.Table, part: int) -> np.ndarray:
    locators = np.empty(len(variants), LOCATOR)
    locators["record"] = variants["record"].to_numpy()
    locators["allele"] = variants["allele"].to_numpy()
    locators["part"] = part
    return locators


def _summed(rows: list[QcRow]) -> list[QcRow]:
    totals: dict[str, QcRow] = {}
    for row in rows:
        so_far = totals.get(row.step, replace(row, kept=0, dropped=0))
        kept, dropped = so_far.kept + row.kept, so_far.dropped + row.dropped
        totals[row.step] = replace(row, kept=kept, dropped=dropped)
    return list(totals.values())
