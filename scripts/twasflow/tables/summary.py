"""A trait's row of summary.tsv."""

from twasflow.data.text_columns import among
from twasflow.methods.protocol import Tables
from twasflow.settings import STANDARD_METHODS
from twasflow.tables.genes import is_called

# Those that need a GWAS or a cohort.
SUMMARY_COUNTS = (
    *("risk_regions", "regions_with_twas_gene", "twas_genes", "twas_fdr_genes"),
    "focus_credible_genes",
    *(f"{name}_{count}" for name in STANDARD_METHODS for count in ("calls", "supported")),
)


def summary_row(
    tables: Tables, methods: list[str], gwas_p: float, fdr: float
) -> dict[str, float | None]:
    twas, blocks = tables["twas"], tables["blocks"]
    at_risk = blocks.loc[blocks["lead_p"] < gwas_p, "block"]
    significant = twas[twas["bonferroni"] & among(twas["block"], at_risk)]
    supported = twas.loc[twas["bonferroni"] | twas["near_gwas_hit"], "gene"]
    row: dict[str, float | None] = dict.fromkeys(SUMMARY_COUNTS) | {
        "risk_regions": len(at_risk),
        "regions_with_twas_gene": significant["block"].nunique(),
        "twas_genes": significant["gene"].nunique(),
        "twas_fdr_genes": twas.loc[twas["q"] <= fdr, "gene"].nunique(),
    }
    if (pairs := tables.get("focus.pairs")) is not None:
        row["focus_credible_genes"] = pairs.loc[pairs["in_credible_set"], "gene"].nunique()
    for name in methods:
        row[f"{name}_calls"] = row[f"{name}_supported"] = None
        if (genes := tables.get(f"{name}.genes")) is not None:
            called = genes.loc[is_called(genes["pip"], genes["q"], fdr), "gene"]
            row[f"{name}_calls"] = len(called)
            row[f"{name}_supported"] = among(called, supported).mean() if len(called) else None
    return row
