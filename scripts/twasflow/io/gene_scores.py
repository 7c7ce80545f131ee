"""A trait's scores of genes, as PoPS (.preds) and MAGMA (.genes.out) write them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from twasflow.errors import InputError
from twasflow.io.batches import TextTable
from twasflow.io.numbers import checked_numbers
from twasflow.io.text import column_key

_COLUMNS = {
    "gene": ("ensgid", "gene", "gene_id", "symbol", "gene_name"),
    "pops": ("PoPS_Score", "pops", "Score"),
    "magma_z": ("ZSTAT", "magma_z"),
    "chrom": ("CHR",),
    "start": ("START",),
    "stop": ("STOP",),
}


def read_gene_scores(paths: Sequence[str]) -> list[tuple[str, str, pd.DataFrame]]:
    """Each file's path, its kind (pops or magma_z), and its gene, score, chrom, start and stop."""
    found: list[tuple[str, str, pd.DataFrame]] = []
    for path in paths:
        table = TextTable(path, _COLUMNS)
        columns = table.columns
        # "Score" is PoPS's only beside its own name for genes: other scores have other scales.
        is_plain = column_key(columns.get("pops", "")) == "score"
        if is_plain and columns.get("gene", "").upper() != "ENSGID":
            del columns["pops"]
        kinds = [kind for kind in ("pops", "magma_z") if kind in columns]
        if "gene" not in columns or not kinds:
            raise InputError(
                f"{path}: this is neither PoPS's .preds, with the columns ENSGID and PoPS_Score, "
                "nor MAGMA's .genes.out, with GENE and ZSTAT. `gene_scores` takes only these."
            )
        cells = table.read().to_pandas()
        genes = pd.DataFrame({"gene": cells["gene"], "chrom": cells.get("chrom", "")})
        for end in ("start", "stop"):
            genes[end] = _numbers(table, cells[end]) if end in columns else np.nan
        for kind in kinds:
            if earlier := [other for other, its_kind, _ in found if its_kind == kind]:
                raise InputError(
                    f"{earlier[0]} and {path} both hold {columns[kind]}. Give a trait one file of "
                    "PoPS and one of MAGMA."
                )
            found.append((path, kind, genes.assign(score=_numbers(table, cells[kind]))))
    return found


def _numbers(table: TextTable, cells: pd.Series) -> np.ndarray:
    role = str(cells.name)
    values = checked_numbers(
        pa.array(cells.tolist(), pa.string()),
        lambda cell: (
            f"{table.path}: line {table.line_with(role, cell)} has {cell!r} for "
            f"{table.columns[role]}. Write a number, or NA."
        ),
        positions=role in ("start", "stop"),
    )
    return np.where(np.isfinite(values), values, np.nan)
