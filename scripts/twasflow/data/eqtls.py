"""What is known of one gene's eQTLs, in each tissue of a panel and in one that was not measured."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class GeneEqtls:
    """Sizes are in standard deviations of expression, on standardised genotypes.

    An entry is one place where one effect may lie. Arrays by tissue have a row for each of the
    gene's models, and a last row for a tissue that was not measured.
    """

    # One value per entry, in order of effect.
    effect: np.ndarray
    variant: np.ndarray
    log_bayes: np.ndarray
    # Tissues by entries: the probability that the effect is there and acts, and its size if so.
    probability: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    # Effects too faint to place: the cis variants with their shares, then by tissue the
    # expected number of such effects and their mean squared size.
    cis: np.ndarray
    faint_share: np.ndarray
    faint_count: np.ndarray
    faint_variance: np.ndarray
    # Whether all this was inferred from point weights, for want of z-scores.
    from_weights: bool = False
    # The panel's shares of eQTLs at each of EqtlPrior.reaches. Empty if unknown.
    reach_weights: tuple[float, ...] = ()

    def on_variants(self, rows: np.ndarray) -> "GeneEqtls":
        """Number the variants by their place in the ascending `rows`, and drop the others."""
        places, cis_places = np.searchsorted(rows, self.variant), np.searchsorted(rows, self.cis)
        kept = rows.take(places, mode="clip") == self.variant
        cis_kept = rows.take(cis_places, mode="clip") == self.cis
        return replace(
            self,
            effect=self.effect[kept],
            variant=places[kept],
            log_bayes=self.log_bayes[kept],
            probability=self.probability[:, kept],
            mean=self.mean[:, kept],
            variance=self.variance[:, kept],
            cis=cis_places[cis_kept].astype(np.int32),
            faint_share=self.faint_share[cis_kept],
        )

    def numbered(self, rows: np.ndarray) -> "GeneEqtls":
        """Number each variant by its value in `rows`."""
        return replace(self, variant=rows[self.variant], cis=rows[self.cis])
