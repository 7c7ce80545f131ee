"""Result tables as users get them: tab-separated, NA for missing, true and false for flags."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.io.store import atomic

_FORMULA_STARTS = ("=", "+", "-", "@")
_TEXT_COLUMNS = (
    *("block", "gene", "symbol", "tissue", "modality", "panel", "model", "chrom", "top_tissue"),
    *("lead_variant", "variant", "status", "flags", "credible_set", "trait", "input", "reason"),
    *(
        "best_eqtl",
        "best_gwas_variant",
        "common_tissue",
        "nearest_gene",
        "untested",
        "untested_variants",
        "eqtl",
        "class",
    ),
)


def spreadsheet_safe(text: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def write_result(path: str | Path, table: pd.DataFrame) -> None:
    cells = {}
    for name, column in table.items():
        if pd.api.types.is_bool_dtype(column):
            cells[name] = column.map({True: "true", False: "false"})
        elif pd.api.types.is_float_dtype(column):
            cells[name] = column.astype(float).map("{:.10g}".format, na_action="ignore")
        elif pd.api.types.is_numeric_dtype(column):
            cells[name] = column
        else:
            codes, distinct = pd.factorize(column)
            cells[name] = np.array([*map(spreadsheet_safe, distinct), None], object)[codes]
    with atomic(path) as partial, partial.open("wb") as stream:
        pd.DataFrame(cells, table.index, table.columns, dtype=object).to_csv(
            stream,
            sep="\t",
            index=False,
            na_rep="NA",
            lineterminator="\n",
            quoting=csv.QUOTE_MINIMAL,
            # No time stamp or scratch name, so that the same results are the same bytes.
            compression={"method": "gzip", "compresslevel": 1, "mtime": 0, "filename": ""}
            if partial.suffix == ".gz"
            else None,
        )


def read_result(path: str | Path) -> pd.DataFrame:
    """Read a result table back. In text columns NA stays text: it may be a gene's name."""
    names = pd.read_csv(path, sep="\t", nrows=0).columns
    text = [name for name in names if name in _TEXT_COLUMNS]
    table = pd.read_csv(
        path,
        sep="\t",
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values={name: ["NA"] for name in names if name not in text},
    )
    for name in text:
        table[name] = table[name].str.replace(r"^'(?=[=+\-@])", "", regex=True)
    return table


def write_frame(path: str | Path, table: pd.DataFrame, index: bool = False) -> None:
    """Store a table for later steps, with its types and full precision."""
    with atomic(path) as partial:
        table.to_parquet(partial, index=index)
