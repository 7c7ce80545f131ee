"""The joint model's prior in one window: a Poisson rate for each candidate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twasflow.methods.joint.priors import CIS_MARGINS, Priors
from twasflow.methods.joint.regions import STEP_BASES, Regions
from twasflow.methods.joint.rivals import Choice, Parts
from twasflow.methods.joint.sizes import MISSED_SIZES

# Genes lie in clusters, so an unmeasured one is likelier within this distance of a measured one.
_CLUSTER_BASES = 300_000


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
    """Rates are arrays of sizes by candidates. A variant is likelier near a chosen gene."""

    def __init__(self, layout: Layout, regions: Regions, parts: Parts, priors: Priors) -> None:
        self.priors, self._parts = priors, parts
        # An unmeasured gene has missed eQTLs too, around its region's middle.
        self._owners = np.append(layout.genes, len(layout.spans) + np.arange(len(regions.steps)))
        spans = np.vstack([layout.spans, regions.middles[:, None] + [-STEP_BASES, STEP_BASES]])
        margins = np.array(CIS_MARGINS)[:, None, None]
        inside = layout.positions >= spans[:, :1] - margins
        inside &= layout.positions <= spans[:, 1:] + margins
        self._cis_shares = inside / np.maximum(inside.sum(axis=2, keepdims=True), 1)
        self._missed = np.tensordot(priors.missed_rates, self._cis_shares, axes=1)
        # Those of the smallest size are left out: the search does not count them either.
        self._expected_missed = priors.missed_rates.sum() * MISSED_SIZES[:, 1:].sum(axis=1)
        distances = np.abs(regions.middles[:, None] - layout.centres)
        nearness = np.maximum(1 - distances / _CLUSTER_BASES, 0)
        # Steps, then measured genes: what each of the regions' two rates is counted per.
        self.region_shares = np.array(
            [np.ones(len(nearness)), nearness.sum(axis=1) * STEP_BASES / _CLUSTER_BASES]
        )
        rates = priors.tissue_rates[layout.tissues], priors.region_rates @ self.region_shares
        # Of the models, then the regions.
        self.gene_rates = np.outer(priors.gene_sizes, np.concatenate(rates))

    def _chosen_genes(self, chosen: Sequence[Choice]) -> tuple[list[int], np.ndarray]:
        """The chosen genes' and regions' sizes and owners."""
        genes = [choice for choice in chosen if choice.candidate < self._parts.variants.start]
        return [c.size for c in genes], self._owners[[c.candidate for c in genes]]

    def _chosen_variants(self, chosen: Sequence[Choice]) -> tuple[list[int], list[int]]:
        first = self._parts.variants.start
        variants = [choice for choice in chosen if choice.candidate >= first]
        return [c.size for c in variants], [c.candidate - first for c in variants]

    def exposure(self, chosen: Sequence[Choice]) -> np.ndarray:
        """Margins by sizes by variants: the multiple of the rate of missed eQTLs that each has."""
        sizes, owners = self._chosen_genes(chosen)
        return MISSED_SIZES[sizes].T @ self._cis_shares[:, owners]

    def variant_rates(self, chosen: Sequence[Choice]) -> np.ndarray:
        sizes, owners = self._chosen_genes(chosen)
        direct = self.priors.variant_rate * self.priors.variant_sizes
        return MISSED_SIZES[sizes].T @ self._missed[owners] + direct[:, None]

    def log_support(self, chosen: Sequence[Choice], variant_rates: np.ndarray) -> np.ndarray:
        """Sizes by models and regions: how much likelier each would make the chosen variants."""
        sizes, variants = self._chosen_variants(chosen)
        added = MISSED_SIZES[:, None, sizes] * self._missed[:, variants]
        support = np.log1p(added / variant_rates[sizes, variants]).sum(axis=2)
        return support[:, self._owners] - self._expected_missed[:, None]

    def log_prior(self, chosen: Sequence[Choice], variant_rates: np.ndarray) -> float:
        total = np.log(variant_rates[self._chosen_variants(chosen)]).sum()
        for candidate, size, accuracy, sign in chosen:
            if candidate < self._parts.variants.start:
                total += np.log(self.gene_rates[size, candidate]) - self._expected_missed[size]
            if candidate < self._parts.regions.start:
                total += np.log(self.priors.accuracies[accuracy])
            if sign:
                total -= np.log(2)
        return float(total)
