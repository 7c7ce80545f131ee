"""The joint model in one window: genes, regions and variants compete for each effect."""

from dataclasses import dataclass, replace

import numpy as np

from twasflow.stats.background import guess_ridge, ridge_sums
from twasflow.stats.candidates import Candidates
from twasflow.stats.challenge import challenge
from twasflow.stats.competition import Competition, Layout, tally_effects
from twasflow.stats.evidence import Evidence
from twasflow.stats.priors import Priors, Tally
from twasflow.stats.regions import find_regions
from twasflow.stats.single_effects import TOLERANCE, Engine, ModelPosterior, summarise

MAX_EFFECTS = 30
_LEARNING_TOLERANCE = 0.02
# A gene's other tissues hold part of its true eQTLs, so they share in a pair's effect.
SPREAD = 0.2
# What its weights miss is spread over its region, with this share of the effect's variance.
RESIDUAL = 0.2


@dataclass(frozen=True)
class JointResult:
    posterior: ModelPosterior
    # For each effect that is more likely a variant or a region than a gene, its best variant.
    variant_signals: np.ndarray
    converged: bool
    tally: Tally


def fine_map(evidence: Evidence, layout: Layout, priors: Priors, final: bool) -> JointResult:
    """Only the final round, whose PIPs are reported, looks beyond the first optimum."""
    ld_scores = evidence.ld_scores()
    ridge = guess_ridge(evidence, ld_scores) if np.isnan(priors.ridge) else priors.ridge
    factor = evidence.variant_factor
    regions = find_regions(evidence.variant_z, factor, layout.positions)
    by_gene = SPREAD * np.minimum(1, 3 / np.bincount(layout.genes))
    owners, copied = regions.around(layout.centres)
    residuals = regions.factor[:, copied] * np.sqrt(RESIDUAL / by_gene[owners])
    columns = [evidence.model_factor, regions.factor, residuals, factor]
    likelihood = evidence.spectrum.likelihood(np.hstack(columns, dtype=factor.dtype), ridge)
    groups = np.concatenate([layout.genes, len(by_gene) + regions.numbers, owners])
    spread = np.append(by_gene, np.ones(len(regions.numbers)))[groups]
    candidates = Candidates(likelihood.columns, groups, spread)
    prior = Competition(layout, regions, len(owners), priors)

    def noise(signal: float) -> float:
        if evidence.reference_people is None:
            return 1.0
        return 1 + (signal + ridge * len(ld_scores)) / evidence.reference_people

    engine = Engine(likelihood, candidates, prior, MAX_EFFECTS, noise)
    fit = engine.fit(tolerance=TOLERANCE if final else _LEARNING_TOLERANCE)
    if final and layout.home_models.any():
        fit, posterior = challenge(engine, candidates, fit, layout.genes, layout.home_models)
    else:
        posterior = summarise(fit, candidates, layout.genes)
    variant_signals = [
        effect.weighed.log_bayes[len(groups) :].max(axis=1).argmax()
        for effect in fit.effects
        if effect.presence > 0.5 and effect.probability[len(layout.genes) :].sum() > 0.5
    ]
    tally = tally_effects(fit, candidates, prior, layout, regions, len(priors.tissue_rates))
    excess, ld_score = ridge_sums(fit, evidence, likelihood, ld_scores, layout)
    return JointResult(
        posterior=posterior,
        variant_signals=np.array(variant_signals, dtype=int),
        converged=fit.converged and fit.effects[-1].presence <= 0.5,
        tally=replace(tally, excess=excess, ld_score=ld_score),
    )
