"""Gene ids, symbols and positions from a GTF, a GFF3 or a table."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from twasflow.data.chromosomes import normalise_chromosome
from twasflow.data.genes import gene_type, unversioned
from twasflow.errors import InputError
from twasflow.io.numbers import parse_numbers
from twasflow.io.text import find_column, open_text, read_table

_COLUMNS = {
    "gene_id": ("gene_id", "ensembl_gene_id", "gene_stable_id", "ensembl_id", "gene"),
    "gene_name": ("gene_name", "symbol", "gene_symbol", "hgnc_symbol", "external_gene_name"),
    "chrom": ("chrom", "chr", "chromosome", "chromosome_name", "chromosome/scaffold name"),
    "start": ("start", "gene_start", "start_position", "gene start (bp)"),
    "stop": ("stop", "end", "gene_end", "end_position", "gene end (bp)"),
    "strand": ("strand",),
    "gene_type": ("gene_type", "gene_biotype", "biotype", "type_of_gene"),
    "tss": ("tss", "transcription start site (tss)"),
}
_FEATURE = re.compile(r"([^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[^\t]*\t")
_ID = re.compile(r'(?:^|;) *gene_id[ =]"?([^";\n]+)')
_NAME = re.compile(r'(?:^|;) *(?:gene_name|Name|gene)[ =]"?([^";\n]+)')
_TYPE = re.compile(r'(?:^|;) *(?:gene_type|gene_biotype|biotype)[ =]"?([^";\n]+)')
_GENE_FEATURES = ("gene", "ncRNA_gene", "pseudogene")


def read_genes(path: str | Path) -> pd.DataFrame:
    """gene_id (unversioned), gene_name, chrom, start, stop, tss, gene_type: any but the id null."""
    with open_text(path) as stream:
        lines = (line for line in stream if not line.startswith("#"))
        is_gtf = any(map(_FEATURE.match, islice(lines, 5)))
    cells = _read_gtf(path) if is_gtf else _read_table(path)
    cells = cells[~cells["gene_id"].isin(["", "NA"])]
    if cells.empty:
        raise InputError(
            f"{path}: no gene has a gene_id. Give a GTF with `gene` lines, or a table."
        )
    # A gene on Y keeps its chromosome, so that it is not taken for a namesake elsewhere.
    chrom = cells["chrom"].map(lambda name: normalise_chromosome(name) or name)
    genes = pd.DataFrame(
        {
            "gene_id": cells["gene_id"].map(unversioned),
            "gene_name": cells["gene_name"].where(cells["gene_name"] != ""),
            "chrom": chrom.where(~chrom.isin(["", "NA"])),
            "start": _positions(path, cells["start"]),
            "stop": _positions(path, cells["stop"]),
        }
    )
    forward, reverse = cells["strand"].isin(["+", "1", "+1"]), cells["strand"].isin(["-", "-1"])
    by_strand = genes["start"].where(forward, genes["stop"].where(reverse))
    genes["tss"] = _positions(path, cells["tss"]).fillna(by_strand)
    genes["gene_type"] = cells["gene_type"].map(gene_type)
    return genes.drop_duplicates(["gene_id", "gene_name"], ignore_index=True)


def _positions(path: str | Path, cells: pd.Series) -> pd.Series:
    numbers = parse_numbers(pa.array(cells.tolist(), pa.string()), whole=True)
    values = numbers.values
    wrong = numbers.unreadable | (np.floor(values) < values) | (np.abs(values) >= 2**31)
    if wrong.any():
        raise InputError(
            f"{path}: line {cells.index[wrong][0]} has {cells[wrong].iloc[0]!r} for a position. "
            "Write whole base pairs, or leave it empty."
        )
    return pd.Series(values, cells.index).astype("Int64")


def _read_table(path: str | Path) -> pd.DataFrame:
    table = read_table(path, [name for names in _COLUMNS.values() for name in names])
    header = list(table.columns)
    found = {role: find_column(path, header, *names) for role, names in _COLUMNS.items()}
    for role in ("gene_id", "gene_name"):
        if found[role] is None:
            raise InputError(
                f"{path}: there is no column {role}. Give a GTF, or a table with the columns "
                "gene_id and gene_name."
            )
    return pd.DataFrame({role: table[name] if name else "" for role, name in found.items()})


def _read_gtf(path: str | Path) -> pd.DataFrame:
    rows = {}
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if "gene\t" not in line or line.startswith("#"):
                continue
            cells = line.split("\t", 8)
            if len(cells) < 9:
                raise InputError(
                    f"{path}: line {number} lacks some of a GTF's nine columns. "
                    "Check that the file is not truncated."
                )
            if cells[2] in _GENE_FEATURES:
                matches = _ID.search(cells[8]), _NAME.search(cells[8]), _TYPE.search(cells[8])
                names = [match[1].strip() if match else "" for match in matches]
                rows[number] = [*names[:2], cells[0], cells[3], cells[4], cells[6], names[2], ""]
    return pd.DataFrame(list(rows.values()), list(rows), list(_COLUMNS), dtype=str)
