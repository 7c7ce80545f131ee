"""eqtl_effects.tsv: each eQTL's effects on its gene and the trait, for Mendelian randomisation."""

import numpy as np
import pandas as pd

from twasflow.data.text_columns import among
from twasflow.tables.genes import Units

_PUBLISHED = [
    *("gene", "symbol", "tissue", "modality", "panel", "model"),
    *("variant", "chrom", "pos", "effect_allele", "other_allele", "pip", "eqtl_beta", "eqtl_se"),
    *("trait_beta", "trait_se", "trait_unit", "implied_z", "implied_z_sd"),
    *("imputed", "from_weights"),
]


def per_allele(eqtls: pd.DataFrame, units: Units) -> pd.DataFrame:
    """The joint model's effects of eQTLs, per copy of the effect allele.

    Without a sample size the trait's effects are known only up to a factor, and are left as if
    one person had been studied.
    """
    name, z = ("arbitrary", 1.0) if np.isnan(units.z) else (units.name, units.z)
    spread = eqtls["genotype_sd"]
    return eqtls.assign(
        eqtl_beta=eqtls["size"] / spread,
        eqtl_se=eqtls["size_error"] / spread,
        trait_beta=eqtls["effect"] / spread / z,
        trait_se=eqtls["effect_error"] / spread / z,
        trait_unit=name,
    )[[*_PUBLISHED, "model_row", "eqtl"]]


def eqtl_effects_table(eqtls: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """The rows of `per_allele` for the genes of candidates.tsv."""
    return eqtls.loc[among(eqtls["gene"], candidates["gene"]), _PUBLISHED].reset_index(drop=True)
