"""A QTL study as it is read, and what fine-mapping and training make of each molecular trait."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.eqtls import GeneEqtls

# A variant this near to a gene is in cis. Weights are trained on the nearer half, as FUSION's are.
CIS_BASES = 1_000_000
NEAR_CIS_BASES = CIS_BASES // 2
# A cis variant's row in the genotypes, and root n times its correlation with the trait.
MARGINAL = np.dtype([("variant", np.int32), ("z", np.float32)])


@dataclass(frozen=True)
class Donors:
    """One tissue's donors, and how their genotypes relate to those that the panel is used on."""

    # Their ascending columns in their genotypes.
    people: np.ndarray
    # People by orthonormal columns that span the covariates and the mean.
    basis: np.ndarray
    # For each variant that both have, by ascending `variant`: its row in the donors' genotypes,
    # 1 if they count the same allele and else -1, and the donors' mean count.
    variant: np.ndarray
    own_row: np.ndarray
    sign: np.ndarray
    mean: np.ndarray


@dataclass(frozen=True)
class Trained:
    """One weight for each of `variant`, on the standardised genotypes that the panel is used on."""

    variant: np.ndarray
    weight: np.ndarray
    method: str
    r2: float
    hsq: float


@dataclass(frozen=True)
class FittedTrait:
    """One molecular trait in all the tissues of a panel where it has a model."""

    panel: str
    # Rows of the panel's models, one for each tissue of `eqtls`, whose variants are the genotypes'.
    models: np.ndarray
    eqtls: GeneEqtls
    # One for each of `models`, or none where the panel brings its own weights.
    trained: list[Trained]
    # Of the variants in strong LD with a clear eQTL: how many have the sign that LD implies.
    signs_agree: int
    signs_differ: int
