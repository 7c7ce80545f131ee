"""Gene ids, symbols and positions from a GTF, a GFF3 or a table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from twasflow.data.chromosomes import CHROMOSOMES, normalise_chromosome
from twasflow.data.genes import gene_type, unversioned
from twasflow.errors import InputError
from twasflow.io.gene_features import has_features, read_gene_features
from twasflow.io.numbers import parse_numbers
from twasflow.io.text import find_column, read_table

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
    cells = read_gene_features(path) if has_features(path) else _read_table(path)
    cells = cells[~cells["gene_id"].isin(["", "NA"])]
    if cells.empty:
        raise InputError(
            f"{path}: no gene has a gene_id. Give a GTF with `gene` lines, or a table."
        )
    # A gene on Y keeps its chromosome, so that it is not taken for a namesake elsewhere.
    chrom = cells["chrom"].map(_chromosome)
    genes = pd.DataFrame(
        {
            "gene_id": cells["gene_id"].map(unversioned),
            "gene_name": cells["gene_name"].where(cells["gene_name"] != ""),
            "chrom": chrom.where(~chrom.isin(["", "NA"])),
            "start": _positions(path, cells["start"]),
            "stop": _positions(path, cells["stop"]),
        }
    )
    # A table may give a gene of the minus strand from its transcription start to its end.
    backwards = (genes["start"] > genes["stop"]).fillna(False).to_numpy(bool)
    genes.loc[backwards, ["start", "stop"]] = genes.loc[backwards, ["stop", "start"]].to_numpy()
    forward = cells["strand"].isin(["+", "1", "+1"])
    reverse = cells["strand"].isin(["-", "-1"]) | backwards
    by_strand = genes["start"].where(forward, genes["stop"].where(reverse))
    genes["tss"] = _positions(path, cells["tss"]).fillna(by_strand)
    genes["gene_type"] = cells["gene_type"].map(gene_type)
    # A column with gaps is often saved as floating-point numbers.
    genes["entrez"] = cells["entrez"].str.extract(r"^(\d+)(?:\.0)?$")[0]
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
