"""The joint model's prior in one window, and the sums from which its rates are learned.

Columns come in this order: models, regions' components, genes' residuals, variants. A residual
only shares in its gene's effect, and is no candidate itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twasflow.stats.candidates import VARIANCES, Candidates
from twasflow.stats.priors import CIS_MARGINS, Priors, Tally
from twasflow.stats.regions import STEP_BASES, Regions
from twasflow.stats.single_effects import Effect, Fit, inclusion

_NEVER = 1e-200


@dataclass(frozen=True)
class Layout:
    """Where the evidence's models and variants are. Genes are numbered from zero, in order."""

    genes: np.ndarray
    tissues: np.ndarray
    # Models and variants that belong to the block, not just to its window.
    home_models: np.ndarray
    home_variants: np.ndarray
    positions: np.ndarray
    # Genes by (first, last) position of their weights, and by their middle.
    spans: np.ndarray
    centres: np.ndarray


class Competition:
    """The joint model's prior. A variant is likelier near a gene that another effect has picked."""

    def __init__(self, layout: Layout, regions: Regions, n_residuals: int, priors: Priors) -> None:
        self._priors = priors
        # An unmeasured gene has missed eQTLs too, around its region's middle.
        self._owners = np.concatenate([layout.genes, len(layout.spans) + regions.numbers])
        middles = (np.unique(regions.steps) + 0.5) * STEP_BASES
        spans = np.vstack([layout.spans, middles[:, None] + [-STEP_BASES, STEP_BASES]])
        self._gene_count = len(spans)
        inside = np.array(
            [
                (layout.positions >= spans[:, :1] - margin)
                & (layout.positions <= spans[:, 1:] + margin)
                for margin in CIS_MARGINS
            ]
        )
        self._cis_shares = np.hstack(inside / np.maximum(inside.sum(axis=2, keepdims=True), 1))
        by_region = priors.region_rate * regions.shares
        rates = np.concatenate(
            [priors.tissue_rates[layout.tissues], by_region, np.full(n_residuals, _NEVER)]
        )
        self._log_model_weights = np.log(np.outer(priors.gene_sizes, rates))

    def exposure(self, effects: Sequence[Effect]) -> np.ndarray:
        """By margin and variant: the PIPs of the genes around, each shared among its variants."""
        by_gene = np.zeros((len(effects), self._gene_count))
        for row, effect in zip(by_gene, effects, strict=True):
            row += np.bincount(self._owners, effect.probability[: len(self._owners)], len(row))
            # A doubtful gene must not raise the variants that compete for its own signal.
            row *= max(2 * effect.presence - 1, 0) ** 2
        return (inclusion(by_gene) @ self._cis_shares).reshape(len(CIS_MARGINS), -1)

    def log_weights(self, others: Sequence[Effect]) -> np.ndarray:
        priors = self._priors
        missed = priors.missed_rates @ self.exposure(others)
        variants = np.outer(priors.missed_sizes, missed)
        variants += priors.variant_rate * priors.variant_sizes[:, None]
        return np.hstack([self._log_model_weights, np.log(variants, out=variants)]).T

    def expected_log_weight(self, effects: Sequence[Effect]) -> float:
        """Each effect given those before it, genes first, as a missed eQTL follows its gene."""
        ordered = sorted(effects, key=lambda effect: -effect.probability[: len(self._owners)].sum())
        return sum(
            float((effect.posterior * self.log_weights(ordered[:index])).sum())
            for index, effect in enumerate(ordered)
        )


def tally_effects(
    fit: Fit,
    candidates: Candidates,
    prior: Competition,
    layout: Layout,
    regions: Regions,
    n_tissues: int,
) -> Tally:
    n_models = len(layout.genes)
    first_variant = candidates.count - len(layout.positions)
    of_regions = slice(n_models, n_models + len(regions.steps))
    home_steps = np.unique(layout.positions[layout.home_variants] // STEP_BASES)
    home = np.zeros(candidates.count, dtype=bool)
    home[:n_models], home[first_variant:] = layout.home_models, layout.home_variants
    home[of_regions] = np.isin(regions.steps, home_steps)

    def membership(effects: Sequence[Effect]) -> np.ndarray:
        """Classes by candidates: the multiple of the class's rate that the candidate has."""
        shares = np.zeros((n_tissues + 2 + len(CIS_MARGINS), len(home)))
        shares[layout.tissues, np.arange(n_models)] = 1
        shares[n_tissues, of_regions] = regions.shares
        shares[n_tissues + 1, first_variant:] = 1
        shares[n_tissues + 2 :, first_variant:] = prior.exposure(effects)
        return shares

    shape = (len(fit.effects), n_tissues + 2 + len(CIS_MARGINS), len(VARIANCES))
    sums, home_sums, nothing = np.zeros(shape), np.zeros(shape), np.zeros(len(fit.effects))
    for index, effect in enumerate(fit.effects):
        top = max(effect.weighed.log_bayes.max(), 0)
        bayes = np.exp(effect.weighed.log_bayes - top) * effect.weighed.evident_share()
        shares = membership(fit.effects[:index] + fit.effects[index + 1 :])
        sums[index], home_sums[index] = shares @ bayes, (shares * home) @ bayes
        nothing[index] = np.exp(-top)
    counted = membership(fit.effects) * home
    counts, faint = counted.sum(axis=1), counted @ candidates.faint_chance()
    # Faint gene effects are not counted: an excess of them would feed on background signal.
    faint[:n_tissues] = 0
    # Regions with no signal have no columns, but they count.
    counts[n_tissues] = len(home_steps)
    return Tally(
        nothing=nothing,
        sums=sums,
        home_sums=home_sums,
        faint=faint,
        candidates=counts,
    )
