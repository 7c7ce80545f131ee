"""The joint model in one window: genes, variants and missed eQTLs compete for each effect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from twasflow.stats.candidates import VARIANCES, Candidates
from twasflow.stats.challenge import challenge
from twasflow.stats.evidence import Evidence, Likelihood
from twasflow.stats.fdr import inflation
from twasflow.stats.priors import CIS_MARGINS, Priors, Tally
from twasflow.stats.regions import STEP_BASES, Regions, find_regions
from twasflow.stats.single_effects import (
    Effect,
    Engine,
    Fit,
    ModelPosterior,
    inclusion,
    summarise,
)

MAX_EFFECTS = 30
SPREAD = 0.3
_LEADS, _LEAD_Z = 3, 6


@dataclass(frozen=True)
class Layout:
    """Where the evidence's models and variants are. Genes are numbered from zero, in order."""

    genes: np.ndarray
    tissues: np.ndarray
    # Models and variants that belong to the block, not just to its window.
    home_models: np.ndarray
    home_variants: np.ndarray
    positions: np.ndarray
    # Genes by (first, last) position of their weights.
    spans: np.ndarray


@dataclass(frozen=True)
class JointResult:
    posterior: ModelPosterior
    # For each effect that is more likely a variant than a gene or nothing, its best variant.
    variant_signals: np.ndarray
    converged: bool
    tally: Tally


class Competition:
    """The joint model's prior. A variant is likelier near a gene that another effect has picked."""

    def __init__(self, layout: Layout, regions: Regions, priors: Priors) -> None:
        self._genes = layout.genes
        self._priors = priors
        self._gene_count = len(layout.spans)
        inside = np.array(
            [
                (layout.positions >= layout.spans[:, :1] - margin)
                & (layout.positions <= layout.spans[:, 1:] + margin)
                for margin in CIS_MARGINS
            ]
        )
        self._cis_shares = np.hstack(inside / np.maximum(inside.sum(axis=2, keepdims=True), 1))
        by_region = priors.region_rate / np.bincount(regions.numbers)[regions.numbers]
        rates = np.concatenate([priors.tissue_rates[layout.tissues], by_region])
        self._log_model_weights = np.log(np.outer(priors.gene_sizes, rates))

    def exposure(self, effects: Sequence[Effect]) -> np.ndarray:
        """By margin and variant: the PIPs of the genes around, each shared among its variants."""
        by_gene = np.zeros((len(effects), self._gene_count))
        for row, effect in zip(by_gene, effects, strict=True):
            row += np.bincount(self._genes, effect.probability[: len(self._genes)], len(row))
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
        ordered = sorted(effects, key=lambda effect: -effect.probability[: len(self._genes)].sum())
        return sum(
            float((effect.posterior * self.log_weights(ordered[:index])).sum())
            for index, effect in enumerate(ordered)
        )


def _without(effects: Sequence[Effect], index: int) -> list[Effect]:
    return [*effects[:index], *effects[index + 1 :]]


def fine_map(evidence: Evidence, layout: Layout, priors: Priors, final: bool) -> JointResult:
    """Only the final round, whose PIPs are reported, looks beyond the first optimum."""
    ld_scores = evidence.ld_scores()
    ridge = _guess_ridge(evidence, ld_scores) if np.isnan(priors.ridge) else priors.ridge
    factor = evidence.variant_factor
    regions = find_regions(evidence.variant_z, factor, layout.positions)
    columns = np.hstack([evidence.model_factor, regions.factor, factor], dtype=factor.dtype)
    likelihood = evidence.spectrum.likelihood(columns, ridge)
    spread = SPREAD * np.minimum(1, 3 / np.bincount(layout.genes))[layout.genes]
    groups = np.concatenate([layout.genes, len(layout.spans) + regions.numbers])
    spread = np.concatenate([spread, np.ones(len(regions.numbers))])
    candidates = Candidates(likelihood.columns, groups, spread)
    prior = Competition(layout, regions, priors)

    def noise(signal: float) -> float:
        if evidence.reference_people is None:
            return 1.0
        return 1 + (signal + ridge * len(ld_scores)) / evidence.reference_people

    engine = Engine(likelihood, candidates, prior, MAX_EFFECTS, noise)
    fit = engine.fit()
    if final and layout.home_models.any():
        fit, posterior = challenge(engine, candidates, fit, layout.genes, layout.home_models)
    else:
        posterior = summarise(fit, candidates, layout.genes)
    chances = np.array([effect.probability for effect in fit.effects])
    no_gene = chances[:, len(layout.genes) :].sum(axis=1) > 0.5
    no_gene &= np.array([effect.presence > 0.5 for effect in fit.effects])
    tally = _tally(fit, candidates, prior, layout, regions, len(priors.tissue_rates))
    excess, ld_score = _background(fit, evidence, likelihood, ld_scores, layout.home_variants)
    return JointResult(
        posterior=posterior,
        variant_signals=chances[no_gene, len(groups) :].argmax(axis=1),
        converged=fit.converged and fit.effects[-1].presence <= 0.5,
        tally=replace(tally, excess=excess, ld_score=ld_score),
    )


def _guess_ridge(evidence: Evidence, ld_scores: np.ndarray) -> float:
    """Before anything is learned: the window's inflation once its lead signals are taken out."""
    factor, z = evidence.variant_factor, evidence.variant_z
    for _ in range(_LEADS):
        lead = np.abs(z).argmax()
        if abs(z[lead]) > _LEAD_Z:
            z = z - z[lead] * (factor[:, lead] @ factor)
    return float(max(inflation(z) - 1, 0) / np.median(ld_scores))


def _tally(
    fit: Fit,
    candidates: Candidates,
    prior: Competition,
    layout: Layout,
    regions: Regions,
    n_tissues: int,
) -> Tally:
    n_models = len(layout.genes)
    first_variant = n_models + len(regions.steps)
    home_steps = np.unique(layout.positions[layout.home_variants] // STEP_BASES)
    home_regions = np.isin(regions.steps, home_steps)
    home = np.concatenate([layout.home_models, home_regions, layout.home_variants])

    def membership(effects: Sequence[Effect]) -> np.ndarray:
        """Classes by candidates: the multiple of the class's rate that the candidate has."""
        shares = np.zeros((n_tissues + 2 + len(CIS_MARGINS), len(home)))
        shares[layout.tissues, np.arange(n_models)] = 1
        shares[n_tissues, n_models:first_variant] = (
            1 / np.bincount(regions.numbers)[regions.numbers]
        )
        shares[n_tissues + 1, first_variant:] = 1
        shares[n_tissues + 2 :, first_variant:] = prior.exposure(effects)
        return shares

    shape = (len(fit.effects), n_tissues + 2 + len(CIS_MARGINS), len(VARIANCES))
    sums, home_sums, nothing = np.zeros(shape), np.zeros(shape), np.zeros(len(fit.effects))
    for index, effect in enumerate(fit.effects):
        top = max(effect.weighed.log_bayes.max(), 0)
        bayes = np.exp(effect.weighed.log_bayes - top) * effect.weighed.evident_share()
        shares = membership(_without(fit.effects, index))
        sums[index], home_sums[index] = shares @ bayes, (shares * home) @ bayes
        nothing[index] = np.exp(-top)
    counted = membership(fit.effects) * home
    counts, faint = counted.sum(axis=1), counted @ candidates.faint_chance()
    counts[n_tissues] = len(home_steps)
    return Tally(
        nothing=nothing,
        sums=sums,
        home_sums=home_sums,
        faint=faint,
        candidates=counts,
    )


def _background(
    fit: Fit, evidence: Evidence, likelihood: Likelihood, ld_scores: np.ndarray, home: np.ndarray
) -> tuple[float, float]:
    """Sums for an LD score regression, through one, of what the window's signals leave over."""
    factor = evidence.variant_factor
    signals = np.array([effect.fitted * (effect.presence > 0.5) for effect in fit.effects])
    signals = (signals * np.sqrt(likelihood.inflation)).astype(factor.dtype)
    fitted, sizes = signals @ factor, (signals**2).sum(axis=1, keepdims=True)
    # A fitted effect takes one degree of freedom of noise with it, and a reference adds some.
    expected = 1 - (fitted**2 / np.maximum(sizes, 1)).sum(axis=0)
    if evidence.reference_people is not None:
        expected += sizes.sum() / evidence.reference_people
    # Variants in LD repeat each other, and a window with strong signals is the noisier.
    weights = home / ld_scores / fit.noise**2
    residual = evidence.variant_z - fitted.sum(axis=0)
    return float(weights @ (residual**2 - expected)), float(weights @ ld_scores)
