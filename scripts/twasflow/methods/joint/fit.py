"""The joint model in one window: genes, regions and variants compete for each effect."""

from dataclasses import dataclass, replace

import numpy as np

from twasflow.methods.evidence import Evidence
from twasflow.methods.joint.background import guess_ridge, ridge_sums
from twasflow.methods.joint.challenge import challenge
from twasflow.methods.joint.competition import Competition, Layout
from twasflow.methods.joint.priors import Priors, Tally
from twasflow.methods.joint.regions import Regions, find_regions
from twasflow.methods.joint.rivals import Rivals
from twasflow.methods.joint.search import Search
from twasflow.methods.joint.tally import tally_effects
from twasflow.methods.posterior import ModelPosterior

# A gene with a weaker z-score has too little chance for its region to matter.
_NOTABLE_Z = 3
# Past this strength, PIPs would hang on fine details of the prior that no real gene follows. The
# noise is then raised until the window's lead effect has this z.
_STRONGEST_Z = 10


@dataclass(frozen=True)
class Locus:
    """All that a window's fits need, whatever the priors."""

    evidence: Evidence
    layout: Layout
    regions: Regions
    ld_scores: np.ndarray

    @staticmethod
    def of(evidence: Evidence, layout: Layout) -> "Locus":
        model_z = evidence.spectrum.coordinates @ evidence.model_factor
        wanted = layout.centres[layout.genes[np.abs(model_z) >= _NOTABLE_Z]]
        z, factor = evidence.variant_z, evidence.variant_factor
        regions = find_regions(z, factor, layout.positions, wanted)
        return Locus(evidence, layout, regions, evidence.ld_scores())


@dataclass(frozen=True)
class JointResult:
    posterior: ModelPosterior
    # For each effect that is more likely a variant or a region than a gene, its best variant.
    variant_signals: np.ndarray
    converged: bool
    tally: Tally


def fine_map(locus: Locus, priors: Priors, final: bool) -> JointResult:
    """Only the final round, whose PIPs are reported, looks beyond the first optimum."""
    evidence, layout, regions = locus.evidence, locus.layout, locus.regions
    ridge = guess_ridge(evidence, locus.ld_scores) if np.isnan(priors.ridge) else priors.ridge
    columns = [evidence.model_factor, regions.factor, evidence.variant_factor]
    likelihood = evidence.spectrum.likelihood(np.hstack(columns, dtype=np.float32), ridge)
    rivals = Rivals(likelihood, layout.genes, layout.centres, regions)
    prior = Competition(layout, regions, rivals.parts, priors)

    def noise(fitted: np.ndarray, is_lead: bool) -> float:
        signal, people = float(fitted**2 @ likelihood.inflation), evidence.reference_people
        from_ld = 1 + (signal + ridge * len(layout.positions)) / people if people else 1.0
        return max(from_ld, signal / _STRONGEST_Z**2 if is_lead else 1.0)

    search = Search(rivals, prior, layout.genes, noise(np.zeros(len(likelihood.inflation)), False))
    fit = search.first_fit(noise)
    fit, posterior = challenge(search, fit, layout.genes, layout.home_models & final)
    tally = tally_effects(fit, rivals, prior, layout, regions, search.noise)
    leads = [effect.lead_variant for effect in fit.effects]
    signal = fit.spare.weighed.fitted * np.sqrt(likelihood.inflation)
    sums = ridge_sums(evidence, locus.ld_scores, layout, signal, leads, search.noise)
    by_gene = [effect.probability[rivals.parts.models].sum() for effect in fit.effects]
    return JointResult(
        posterior=posterior,
        variant_signals=np.array(leads, dtype=int)[np.less(by_gene, 0.5)],
        converged=fit.converged,
        tally=replace(tally, excess=sums[0], ld_score=sums[1]),
    )
