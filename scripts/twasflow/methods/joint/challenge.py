"""Weigh each gene that may be causal by the best fit with it and the best fit without it.

A search ends at one optimum. A gene that half predicts two real signals is picked first and
never displaced, and then looks certain although a better fit leaves it out. And an effect that has
spread over its neighbour's signal leaves too little for the neighbour to be picked.
"""

import numpy as np

from twasflow.methods.joint.rivals import Choice
from twasflow.methods.joint.search import Fit, Search
from twasflow.methods.posterior import ModelPosterior, credible_set, inclusion

_CHALLENGED_PIP, _PROMOTED_PIP = 0.3, 0.02
_MAX_CHALLENGES = 40
# Effects less correlated than this with the gene's keep their place in the refit.
_UNRELATED = 0.1


class _Record:
    """What is kept of the fits: their weights and posteriors, by model."""

    def __init__(self, genes: np.ndarray, first: Fit) -> None:
        self._genes = genes
        self.chosen: list[list[Choice]] = []
        self._log_weights: list[np.ndarray] = []
        self._rows: list[np.ndarray] = []
        self.add(first)

    def add(self, fit: Fit, only: int | None = None) -> None:
        """A fit in which a gene was held in place speaks `only` of that gene."""
        genes = self._genes
        pairs = np.array([slot.probability[: len(genes)] for slot in fit.slots])
        by_gene = np.array([np.bincount(genes, weights=row) for row in pairs])
        effect = sum(slot.weighted_means for slot in fit.slots) / (pairs.sum(axis=0) + 1e-300)
        own = np.array([slot.own_tissue for slot in fit.slots])
        self._rows.append(np.array([inclusion(own), inclusion(by_gene)[genes], effect]))
        self._log_weights.append(
            np.where((only is None) | (genes == only), fit.log_weight, -np.inf)
        )
        self.chosen.append(fit.chosen)

    def gene_pips(self) -> tuple[np.ndarray, np.ndarray]:
        """By model: its gene's PIP, and the fit that speaks most for the gene.

        The odds are those of the weightiest fits for and against, so no overlap counts twice.
        """
        weights = np.exp(np.array(self._log_weights) - np.max(self._log_weights, axis=0))
        pips = np.array(self._rows)[:, 1]
        with_gene, without = weights * pips, (weights * (1 - pips)).max(axis=0)
        return with_gene.max(axis=0) / (with_gene.max(axis=0) + without), with_gene.argmax(axis=0)

    def posterior(self, best: Fit) -> ModelPosterior:
        gene_pip, source = self.gene_pips()
        count = len(gene_pip)
        # Each tissue gets the share of the gene's PIP that it has in the gene's best fit.
        pip, whole, effect = np.array(self._rows)[source, :, np.arange(count)].T
        in_set = np.array([credible_set(slot.probability)[:count] for slot in best.slots])
        return ModelPosterior(gene_pip * pip / np.maximum(whole, 1e-300), gene_pip, effect, in_set)


def challenge(
    search: Search, first: Fit, genes: np.ndarray, reported: np.ndarray
) -> tuple[Fit, ModelPosterior]:
    """The best fit found, and a posterior over all of them. `reported` masks models."""
    record, best = _Record(genes, first), first
    unchallenged, unpromoted = reported.copy(), reported & bool(first.chosen)
    for _ in range(_MAX_CHALLENGES):
        gene_pip, source = record.gene_pips()
        due = unchallenged & (gene_pip >= _CHALLENGED_PIP)
        due |= unpromoted & (gene_pip >= _PROMOTED_PIP)
        if not due.any():
            break
        model = int(np.argmax(gene_pip * due))
        gene, start = int(genes[model]), record.chosen[source[model]]
        own = [choice for choice in start if search.holds(choice, gene)]
        if own or not unpromoted[model]:
            unchallenged[genes == gene] = False
        if own:
            found = search.fit(search.unrelated(start, own, _UNRELATED), barred=gene)
            record.add(found)
            if found.log_weight > best.log_weight:
                record.add(freed := search.fit(found.chosen))
                best = max(best, freed, key=lambda fit: fit.log_weight)
        elif unpromoted[model]:
            added = search.slot(start).choose(gene=gene)
            record.add(search.fit([*start, added], kept=gene), only=gene)
        unpromoted[genes == gene] = False
    return best, record.posterior(best)
