"""One effect's posterior over all candidates, given the other effects."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from twasflow.methods.joint.competition import Competition
from twasflow.methods.joint.rivals import Choice, Parts, Weighed
from twasflow.methods.joint.sizes import CENTRES, OWN_TISSUE, evident_share

# A choice stays until another is this many times as likely, which ends idle changes.
_LOYALTY = 2.0
# Keeps out denormal numbers, which are slow.
_FLOOR = -200


class Slot:
    """The effect is nothing, with weight 1, or one candidate, with its rate times Bayes factor.

    Bayes factors and weights share one arbitrary scale with `nothing`.
    """

    def __init__(
        self,
        others: Sequence[Choice],
        weighed: Weighed,
        prior: Competition,
        parts: Parts,
        genes: np.ndarray,
        barred: int,
    ) -> None:
        """`barred` is a gene that is ruled out, or -1."""
        self.others, self.weighed, self._parts, self._genes = others, weighed, parts, genes
        variant_rates = prior.variant_rates(others)
        support = prior.log_support(others, variant_rates)
        support[:, parts.models][:, genes == barred] = -np.inf
        logs = (
            weighed.models + support[:, parts.models],
            weighed.regions + support[:, parts.regions],
            weighed.variants,
        )
        top = max(each.max(initial=0) for each in logs)
        self.models, self.regions, self.variants = (
            np.exp(np.maximum(each - top, _FLOOR)) for each in logs
        )
        self.nothing = float(np.exp(-top))
        gene_rates = prior.gene_rates
        by_model = prior.priors.accuracies[:, None, None] * gene_rates[:, parts.models]
        self._weights = (
            self.models * by_model,
            self.regions * gene_rates[:, parts.regions],
            self.variants * variant_rates,
        )
        sums = np.concatenate(
            [self._weights[0].sum(axis=(0, 1)), *(w.sum(axis=0) for w in self._weights[1:])]
        )
        total = sums.sum() + self.nothing
        self.probability = sums / total
        # The log weight of the other effects alone, and with anything or nothing in this slot.
        self.log_weight_without = weighed.log_bayes + prior.log_prior(others, variant_rates)
        self.log_weight = self.log_weight_without + top + float(np.log(total))

    @cached_property
    def evident(self) -> tuple[np.ndarray, ...]:
        """The Bayes factors of models, regions and variants, where the data point at them."""
        kinds = self.models, self.regions, self.variants
        return tuple(evident_share(bayes, self.nothing) for bayes in kinds)

    @cached_property
    def is_present(self) -> bool:
        """Where rates are high, an effect too small to see is likelier than nothing in every
        window. Such a one is not counted, or effects would be added without end."""
        pairs = zip(self._weights, self.evident, strict=True)
        return bool(sum(np.vdot(weights, share) for weights, share in pairs) > self.nothing)

    @property
    def lead_variant(self) -> int:
        return int(self.weighed.variants.max(axis=0).argmax())

    @property
    def own_tissue(self) -> np.ndarray:
        """By model: its probability, less that of being a proxy for a tissue with no model."""
        weights = self._weights[0].sum(axis=1)
        return self.probability[self._parts.models] * (OWN_TISSUE @ weights) / weights.sum(axis=0)

    @property
    def weighted_means(self) -> np.ndarray:
        """By model: its probability times its mean effect."""
        weights = self._weights[0]
        means = (weights * self.weighed.model_means).sum(axis=(0, 1)) / weights.sum(axis=(0, 1))
        return self.probability[self._parts.models] * means

    def choose(self, current: Choice | None = None, gene: int | None = None) -> Choice:
        """The best candidate of `gene`, or of the likeliest kind: a gene, regions or variants."""
        parts, chances, n_genes = self._parts, self.probability, self._genes.max(initial=-1) + 1
        kinds = np.full(parts.count, n_genes + 1)
        kinds[parts.models], kinds[parts.regions] = self._genes, n_genes
        held = current.candidate if current else None
        kind = _pick(np.bincount(kinds, chances), None if held is None else kinds[held])
        kind = kind if gene is None else gene
        candidate = _pick(np.where(kinds == kind, chances, -1), held)
        if kind < n_genes:
            levels, means = (
                self._weights[0][..., candidate],
                self.weighed.model_scores[..., candidate],
            )
        elif kind == n_genes:
            levels = self._weights[1][None, :, candidate - parts.regions.start]
            means = np.zeros_like(levels)
        else:
            variant = candidate - parts.variants.start
            levels = self._weights[2][None, :, variant]
            means = np.full_like(levels, self.weighed.variant_scores[variant])
        same = current is not None and held == candidate
        level = current.accuracy * len(CENTRES) + current.size if current and same else None
        accuracy, size = divmod(_pick(levels.ravel(), level), len(CENTRES))
        return Choice(
            candidate, size, accuracy, int(np.sign(means[accuracy, size] * CENTRES[size]))
        )


def _pick(chances: np.ndarray, current: int | None) -> int:
    best = int(chances.argmax())
    return (
        int(current)
        if current is not None and _LOYALTY * chances[current] > chances[best]
        else best
    )
