"""A locus: one trait's z-scores in one window, with their LD. All that a method fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twasflow.data.background import Background, Shadow
from twasflow.data.catalogue import Catalogue, Tissues
from twasflow.data.ld import CombinedLd, Ld, SampleLd, from_covariance
from twasflow.data.tiling import TileShares
from twasflow.data.window import Window


@dataclass(frozen=True)
class WindowScores:
    """What a trait adds to a window. The fields are Locus's."""

    z: np.ndarray
    scale: np.ndarray
    # The trait's own LD, where that of the genotypes would not serve.
    ld: Ld | None
    converged: bool


@dataclass(frozen=True)
class Origin:
    """What a locus needs to stand alone: names, and what its run knew of the rest of the genome."""

    catalogue: Catalogue
    # By row of the catalogue's variants.
    z: np.ndarray
    # By row of its models.
    model_p: np.ndarray
    fdr: float = 0.05
    # By method.
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    priors: dict[str, dict[str, Any]] = field(default_factory=dict)
    # None where the locus is all that there is.
    background: Background | None = None
    # A cohort's trait at its fitted effects. The locus itself is at the null model.
    fitted: "Locus | None" = None


@dataclass(frozen=True, repr=False)
class Locus:
    window: Window
    # One entry per variant of the window, NaN where missing.
    z: np.ndarray
    ld: Ld | SampleLd | CombinedLd
    # How many people the LD is from, and whether they are the study's own.
    n_people: int
    in_sample: bool
    # What `window.tissues` numbers.
    tissues: Tissues
    # Turns weights on standardised genotypes into weights on the scale of z, up to a factor.
    scale: np.ndarray
    # Whether a cohort's likelihood was linearised to its tolerance.
    converged: bool = True
    # Each variant's variance of z away from any signal, for the methods that allow for it.
    background: np.ndarray | float = 1.0
    # What signals beyond the window add to z, for the methods that allow for it.
    shadow: Shadow | None = None
    # `LdSource.nearby`, for any rows of the variant table. None where only the window is known.
    nearby: Callable[[np.ndarray], Callable[[slice, slice], np.ndarray]] | None = None
    # How the missing z-scores are imputed, where TWAS has worked that out already.
    imputation: list[TileShares] = field(default_factory=list)
    # Jobs work on row numbers, and leave this out.
    origin: Origin | None = None

    def __repr__(self) -> str:
        return f"<Locus of {len(self.z):,} variants and {len(self.window.models):,} models>"

    @property
    def n_reference(self) -> int | None:
        """The size of the sample whose noise is in the LD. In-sample LD has none."""
        return None if self.in_sample else self.n_people

    def without(self, variants: np.ndarray) -> "Locus":
        """With the z-scores of these variants of the window missing."""
        z = self.z.copy()
        z[variants] = np.nan
        return replace(self, z=z, imputation=[])

    @staticmethod
    def from_arrays(
        *,
        z: ArrayLike,
        ld: ArrayLike,
        weights: ArrayLike,
        genes: Sequence[str],
        n_reference: int | None = None,
        in_sample: bool = False,
        tissues: Sequence[str] | None = None,
        positions: ArrayLike | None = None,
        n: ArrayLike = np.nan,
        r2: ArrayLike = np.nan,
    ) -> "Locus":
        """A locus without files. All arrays count the same allele of each variant.

        pandas objects are matched by their labels, and anything else by position.

        z: a z-score per variant, NaN where missing.
        ld: the variants' correlations, from `n_reference` people or else `in_sample`.
        weights: variants by models, for standardised genotypes.
        genes, tissues: each model's. Without `tissues`, a gene's k-th model is in tissue k.
        positions: ascending. Without them, variants are taken to lie a kilobase apart.
        n, r2: each model's training sample size and accuracy, where known.
        """
        from twasflow.data.arrays import parts_of_locus

        window, catalogue, scores, correlation = parts_of_locus(
            z, ld, weights, genes, n_reference, in_sample, tissues, positions, n, r2
        )
        return Locus(
            window=window,
            z=scores,
            ld=from_covariance(correlation),
            n_people=int(n_reference or 0),
            in_sample=in_sample,
            tissues=catalogue.tissues,
            scale=np.ones(len(scores)),
            origin=Origin(catalogue, scores, np.full(len(catalogue.models), np.nan)),
        )
