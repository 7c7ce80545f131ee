"""twas.tsv: one row per model, tested or not."""

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.data.gwas import HIT_Z
from twasflow.methods.fdr import benjamini_hochberg, minus_log10_p, p_value
from twasflow.methods.protocol import Findings
from twasflow.methods.tables import MODEL_COLUMNS, joined
from twasflow.methods.twas import TwasBlock


def twas_table(
    models: pd.DataFrame, records: list[TwasBlock], z: np.ndarray, background: Background
) -> pd.DataFrame:
    """`z` holds the variants' z-scores, without outliers."""
    fields = ("z", "coverage", "constant", "n_imputed", "ld_scores")
    values = {field: joined(records, field) for field in fields}
    tested = pd.DataFrame(values, index=joined(records, "models", int)).reindex(models.index)
    model_z = tested["z"].to_numpy(dtype=float)
    p = p_value(model_z)
    adjusted = model_z / np.sqrt(background.variance(tested["ld_scores"].to_numpy(dtype=float)))
    reason = np.select(
        [~np.isnan(model_z), tested["constant"].eq(1), tested["coverage"].isna()],
        ["ok", "constant_prediction", "no_variants_in_block"],
        "low_coverage",
    )
    hits = np.flatnonzero(np.abs(z) > HIT_Z)
    return models[[*MODEL_COLUMNS, "chrom", "start", "stop"]].assign(
        z=model_z,
        p=p,
        log10_p=-minus_log10_p(model_z),
        z_adjusted=adjusted,
        p_adjusted=p_value(adjusted),
        **corrected(p),
        n_variants=models["n_variants"],
        n_imputed=tested["n_imputed"].astype("Int64"),
        coverage=tested["coverage"],
        status=models["status"].where(models["status"] != "ok", reason),
        near_gwas_hit=hits.searchsorted(models["stop_row"])
        > hits.searchsorted(models["first_row"]),
    )


def corrected(p: np.ndarray) -> dict[str, np.ndarray]:
    """The columns that depend on all the models that were tested."""
    bonferroni = p < 0.05 / max(int(np.isfinite(p).sum()), 1)
    return {"q": benjamini_hochberg(p), "bonferroni": bonferroni}


def imputed_table(findings: Findings, z: np.ndarray) -> pd.DataFrame:
    """The variants whose own z-score was not used. `z` still holds the outliers'."""
    outliers, imputed = (joined(findings.tested, name, int) for name in ("outliers", "imputed"))
    rows = np.union1d(imputed, outliers)
    table = findings.catalogue.variants.iloc[rows][
        ["id", "chrom", "pos", "effect_allele", "other_allele"]
    ]
    reason = np.where(np.isin(rows, outliers), "contradicts_ld", "not_in_gwas")
    return table.rename(columns={"id": "variant"}).assign(z=z[rows], reason=reason)
