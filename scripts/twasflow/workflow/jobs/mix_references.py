"""Describe several references together by the same two files as one."""

import os
from pathlib import Path

import pyarrow.parquet as pq

from twasflow.harmonise.references import unite
from twasflow.io.store import atomic, read_json, read_qc, write_json, write_qc, write_records
from twasflow.workflow.keys import digest


def run(
    *,
    names: list[str],
    manifests: list[str],
    tables: list[str],
    filters: list[str],
    manifest: str,
    variants: str,
    qc: str,
) -> None:
    """The lists are by reference: `tables` has their variants, and `filters` their qc."""
    union, members, rows = unite(dict(zip(names, map(pq.read_table, tables), strict=True)))
    with atomic(variants) as partial:
        pq.write_table(union, partial)
    write_records(members_file := Path(manifest).with_suffix(".members.rec"), [members])
    write_qc(qc, [*(row for path in filters for row in read_qc(path)), *rows])
    files = [
        [os.path.relpath(path, members_file.parent) for path in own]
        for own in zip(manifests, tables, strict=True)
    ]
    # Snakemake compares small files by content, so this one changes with each reference's.
    state = digest(list(map(read_json, manifests)))
    write_json(manifest, {"references": files, "members": members_file.name, "state": state})
