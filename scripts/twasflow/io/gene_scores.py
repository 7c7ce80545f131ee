"""A trait's scores of genes, as PoPS (.preds) and MAGMA (.genes.out) write them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from twasflow.errors import InputError
from twasflow.io.numbers import parse_numbers
from twasflow.io.text import find_column, read_table

_GENE = ("ensgid", "gene", "gene_id", "symbol", "gene_name")
_SCORES = {"pops": ("PoPS_Score", "pops", "Score"), "magma_z": ("ZSTAT", "magma_z")}
_PLACE = {"chrom": ("CHR",), "start": ("START",), "stop": ("STOP",)}


def read_gene_scores(paths: Sequence[str]) -> list[tuple[str, str, pd.DataFrame]]:
    """Each file's path, its kind (pops or magma_z), and its gene, score, chrom, start and stop."""
    found: list[tuple[str, str, pd.DataFrame]] = []
    for path in paths:
        cells = read_table(path, [*_GENE, *(name for own in _SCORES.values() for name in own)])
        header = list(cells.columns)
        gene = find_column(path, header, *_GENE)
        scores = {kind: find_column(path, header, *names) for kind, names in _SCORES.items()}
        # "Score" is PoPS's only beside its own name for genes: other scores have other scales.
        if (
            scores["pops"] == find_column(path, header, "Score")
            and (gene or "").upper() != "ENSGID"
        ):
            scores["pops"] = None
        if not gene or not any(scores.values()):
            raise InputError(
                f"{path}: this is neither PoPS's .preds, with the columns ENSGID and PoPS_Score, "
                "nor MAGMA's .genes.out, with GENE and ZSTAT. `gene_scores` takes only these."
            )
        place = {role: find_column(path, header, *names) for role, names in _PLACE.items()}
        table = pd.DataFrame({"gene": cells[gene], "chrom": cells.get(place["chrom"], "")})
        for end in ("start", "stop"):
            table[end] = _numbers(path, cells[place[end]], True) if place[end] else np.nan
        for kind, column in scores.items():
            if earlier := column and [other for other, its_kind, _ in found if its_kind == kind]:
                raise InputError(
                    f"{earlier[0]} and {path} both hold {column}. Give a trait one file of PoPS "
                    "and one of MAGMA."
                )
            if column:
                found.append((path, kind, table.assign(score=_numbers(path, cells[column]))))
    return found


def _numbers(path: str, cells: pd.Series, whole: bool = False) -> np.ndarray:
    numbers = parse_numbers(pa.array(cells.tolist(), pa.string()), whole)
    if numbers.unreadable.any():
        wrong = cells[numbers.unreadable]
        raise InputError(
            f"{path}: line {wrong.index[0]} has {wrong.iloc[0]!r} for {cells.name}. Write a "
            "number, or NA."
        )
    return np.where(np.isfinite(numbers.values), numbers.values, np.nan)
