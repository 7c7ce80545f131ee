"""Make each likely gene defend its place against the best fit without it.

Coordinate ascent ends at one optimum. A gene that half predicts two real signals is picked
first and never displaced, and then looks certain although a better fit leaves it out.
"""

import numpy as np

from twasflow.stats.candidates import Candidates
from twasflow.stats.single_effects import Effect, Engine, Fit, ModelPosterior, summarise

_CHALLENGED_PIP = 0.3
_MAX_CHALLENGES = 40
# Effects less correlated than this with the gene's keep their place in the refit.
_UNRELATED = 0.1


def challenge(
    engine: Engine, candidates: Candidates, first: Fit, genes: np.ndarray, reported: np.ndarray
) -> tuple[Fit, ModelPosterior]:
    """The best fit found, and a posterior over all of them. `reported` masks models."""
    fits, posteriors = [first], [summarise(first, candidates, genes)]
    best, unchallenged = first, reported.copy()
    for _ in range(_MAX_CHALLENGES):
        gene_pip, source = _gene_pips(fits, posteriors)
        model = int(np.argmax(gene_pip * unchallenged))
        if gene_pip[model] * unchallenged[model] < _CHALLENGED_PIP:
            break
        own = np.flatnonzero(genes == genes[model])
        unchallenged[own] = False
        start = _unrelated(fits[source[model]].effects, own)
        found = [engine.variation(first.noise, own).fit(start)]
        if found[0].bound > best.bound:
            found.append(engine.variation(first.noise, own[:0]).fit(found[0].effects))
            best = found[1]
        fits += found
        posteriors += [summarise(fit, candidates, genes) for fit in found]
    gene_pip, source = _gene_pips(fits, posteriors)

    def from_source(field: str) -> np.ndarray:
        return np.array([getattr(p, field) for p in posteriors])[source, np.arange(len(genes))]

    # Within a gene, the tissues share its PIP as they do in its most favourable fit.
    shares = from_source("pip") / np.maximum(from_source("gene_pip"), 1e-300)
    in_set = summarise(best, candidates, genes).in_set
    return best, ModelPosterior(gene_pip * shares, gene_pip, from_source("effect"), in_set)


def _gene_pips(fits: list[Fit], posteriors: list[ModelPosterior]) -> tuple[np.ndarray, np.ndarray]:
    """By model: its gene's PIP, and the fit that speaks most for the gene.

    Each fit bounds from below the weight of all configurations with the gene, and of all
    without it. The odds are the ratio of the best two bounds, so no overlap is counted twice.
    """
    bounds = np.array([fit.bound for fit in fits])
    weights = np.exp(bounds - bounds.max())[:, None]
    pips = np.array([posterior.gene_pip for posterior in posteriors])
    with_gene, without = weights * pips, (weights * (1 - pips)).max(axis=0)
    return with_gene.max(axis=0) / (with_gene.max(axis=0) + without), with_gene.argmax(axis=0)


def _unrelated(effects: list[Effect], models: np.ndarray) -> list[Effect]:
    fitted = np.array([effect.fitted for effect in effects], dtype=float)
    fitted /= np.maximum(np.linalg.norm(fitted, axis=1, keepdims=True), 1e-30)
    holders = np.array([effect.probability[models].sum() > 0.05 for effect in effects])
    related = holders | (np.abs(fitted @ fitted[holders].T) > _UNRELATED).any(axis=1)
    return [e for e, out in zip(effects, related, strict=True) if e.presence > 0.5 and not out]
