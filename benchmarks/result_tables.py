"""Read a run's tables as a user's program would."""

from pathlib import Path

import pandas as pd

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
