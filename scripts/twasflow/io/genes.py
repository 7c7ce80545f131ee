"""Gene ids, symbols and positions from a GTF, a GFF3 or a table."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from twasflow.data.chromosomes import CHROMOSOMES, normalise_chromosome
from twasflow.data.genes import gene_type, unversioned
from twasflow.data.text_columns import mapped
from twasflow.errors import InputError
from twasflow.io.batches import TextTable
from twasflow.io.file_version import FileVersion, file_version
from twasflow.io.gene_features import has_features, read_gene_features
from twasflow.io.numbers import checked_numbers

_COLUMNS = {
    "gene_id": ("gene_id", "ensembl_gene_id", "gene_stable_id", "ensembl_id", "gene"),
    "gene_name": ("gene_name", "symbol", "gene_symbol", "hgnc_symbol", "external_gene_name"),
    "chrom": ("chrom", "chr", "chromosome", "chromosome_name", "chromosome/scaffold name"),
    "start": ("start", "gene_start", "start_position", "gene start (bp)"),
    "stop": ("stop", "end", "gene_end", "end_position", "gene end (bp)"),
    "strand": ("strand",),
    "gene_type": ("gene_type", "gene_biotype", "biotype", "type_of_gene"),
    "tss": ("tss", "transcription start site (tss)"),
    "entrez": (
        *("entrez", "entrez_id", "entrezgene", "entrezgene_id", "ncbi_gene_id"),
        "ncbi gene (formerly entrezgene) id",
    ),
}
# RefSeq's and GenBank's accessions of chromosomes 1 to 22, X and Y.
_ACCESSIONS = {
    accession: name
    for number, name in enumerate([*CHROMOSOMES, "Y"], 1)
    for accession in (f"NC_{number:06d}", f"CM{662 + number:06d}")
}


def read_genes(path: str | Path) -> pd.DataFrame:
    """gene_id (unversioned), gene_name, chrom, start, stop, tss, gene_type and entrez.

    Any but the id may be null.
    """
    # First, as it explains a file that cannot be read.
    is_gtf = has_features(path)
    return _read_genes(path, is_gtf, file_version(path)).copy()


# `twasflow check` runs several steps that read it, and a GTF takes seconds.
@lru_cache(maxsize=1)
def _read_genes(path: str | Path, is_gtf: bool, version: FileVersion) -> pd.DataFrame:
    cells, line_with = _read_features(path) if is_gtf else _read_table(path)
    cells = cells.assign(**{role: "" for role in _COLUMNS if role not in cells})
    cells = cells[~cells["gene_id"].isin(["", "NA"])]
    if cells.empty:
        raise InputError(
            f"{path}: no gene has a gene_id. Give a GTF with `gene` lines, or a table."
        )

    def positions(role: str) -> pd.Series:
        values = checked_numbers(
            pa.array(cells[role].tolist(), pa.string()),
            lambda cell: (
                f"{path}: line {line_with(role, cell)} has {cell!r} for a position. "
                "Write whole base pairs, or leave it empty."
            ),
            positions=True,
        )
        return pd.Series(values, cells.index).astype("Int64")

    # A gene on Y keeps its chromosome, so that it is not taken for a namesake elsewhere.
    chrom = mapped(cells["chrom"], _chromosome)
    genes = pd.DataFrame(
        {
            "gene_id": cells["gene_id"].map(unversioned),
            "gene_name": cells["gene_name"].where(cells["gene_name"] != ""),
            "chrom": chrom.where(~chrom.isin(["", "NA"])),
            "start": positions("start"),
            "stop": positions("stop"),
        }
    )
    # A table may give a gene of the minus strand from its transcription start to its end.
    backwards = (genes["start"] > genes["stop"]).fillna(False).to_numpy(bool)
    genes.loc[backwards, ["start", "stop"]] = genes.loc[backwards, ["stop", "start"]].to_numpy()
    forward = cells["strand"].isin(["+", "1", "+1"])
    reverse = cells["strand"].isin(["-", "-1"]) | backwards
    by_strand = genes["start"].where(forward, genes["stop"].where(reverse))
    genes["tss"] = positions("tss").fillna(by_strand)
    genes["gene_type"] = mapped(cells["gene_type"], gene_type)
    # A column with gaps is often saved as floating-point numbers.
    entrez = cells["entrez"].str.removesuffix(".0")
    genes["entrez"] = entrez.where(entrez.str.fullmatch(r"\d+"))
    placed = genes["chrom"].isin(CHROMOSOMES) & genes[["start", "stop"]].notna().all(axis=1)
    if genes[["start", "stop", "tss"]].notna().any(axis=None) and not placed.any():
        raise InputError(
            f"{path}: no gene has a start and a stop on a chromosome from 1 to 22 or X (the first "
            f"is on {cells['chrom'].iloc[0] or 'none'}). Give a human annotation, with chrom, "
            "start and stop if it is a table."
        )
    # Copies on alternative contigs come last, so that they never stand for the gene.
    genes = genes.iloc[np.argsort(~placed, kind="stable")]
    return genes.drop_duplicates(["gene_id", "gene_name"], ignore_index=True)


def _chromosome(name: str) -> str:
    return normalise_chromosome(name) or _ACCESSIONS.get(name.partition(".")[0], name)


def _read_table(path: str | Path) -> tuple[pd.DataFrame, Callable[[str, str], int]]:
    """The cells by role, and what finds the line of a role's cell."""
    table = TextTable(path, _COLUMNS)
    for role in ("gene_id", "gene_name"):
        if role not in table.columns:
            raise InputError(
                f"{path}: there is no column {role}. Give a GTF, or a table with the columns "
                "gene_id and gene_name."
            )
    return table.read().to_pandas(), table.line_with


def _read_features(path: str | Path) -> tuple[pd.DataFrame, Callable[[str, str], int]]:
    cells = read_gene_features(path)
    return cells, lambda role, cell: (cells[role] == cell).idxmax()
