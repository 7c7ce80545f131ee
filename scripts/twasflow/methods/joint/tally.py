"""The sums over one window from which the joint model's priors are learned."""

from collections.abc import Sequence

import numpy as np

from twasflow.methods.joint.competition import Competition, Layout
from twasflow.methods.joint.priors import Tally
from twasflow.methods.joint.regions import STEP_BASES, Regions
from twasflow.methods.joint.rivals import Choice, Rivals
from twasflow.methods.joint.search import Fit


def tally_effects(
    fit: Fit, rivals: Rivals, prior: Competition, layout: Layout, regions: Regions, noise: float
) -> Tally:
    home_steps = np.unique(layout.positions[layout.home_variants] // STEP_BASES)
    home = layout.home_models, np.isin(regions.steps, home_steps), layout.home_variants
    of_tissue = np.eye(len(prior.priors.tissue_rates))[:, layout.tissues]

    def of_variants(chosen: Sequence[Choice]) -> np.ndarray:
        exposure = prior.exposure(chosen)
        return np.concatenate([np.ones_like(exposure[:1]), exposure])

    shape = prior.priors.weights().shape
    sums = np.zeros((2, len(fit.slots), *shape))
    classes = np.cumsum([len(of_tissue), len(prior.region_shares)])
    for index, slot in enumerate(fit.slots):
        kinds = slot.models, slot.regions, slot.variants
        everywhere = [bayes * share for bayes, share in zip(kinds, slot.evident, strict=True)]
        at_home = [bayes * own for bayes, own in zip(everywhere, home, strict=True)]
        shares = of_variants(slot.others)
        for own, (models, places, variants) in zip(
            sums[:, index], (everywhere, at_home), strict=True
        ):
            by_tissue, by_region, by_variant = np.split(own, classes)
            by_tissue[:] = np.tensordot(of_tissue, models, (1, 2))
            by_region[:] = (prior.region_shares @ places.T)[:, None]
            by_variant[:] = np.einsum("csv,sv->cs", shares, variants)[:, None]
    counted = of_variants(fit.chosen) * layout.home_variants
    chances = rivals.faint_chance(noise)
    faint = np.zeros((shape[0], shape[2]))
    faint[-len(counted) :] = np.einsum("csv,sv->cs", counted, chances[:, -len(layout.positions) :])
    # Not the smallest size, which is nearly always faint and would feed on itself.
    faint[: len(of_tissue), 1:] = (of_tissue * layout.home_models) @ chances[
        1:, rivals.parts.models
    ].T
    exposed = layout.home_variants.sum(), *counted[1:].sum(axis=(1, 2))
    # Regions with no signal have no columns, but they count.
    counts = len(home_steps), len(np.unique(layout.genes[layout.home_models]))
    return Tally(
        nothing=np.array([slot.nothing for slot in fit.slots]),
        sums=sums[0].astype(np.float32),
        home_sums=sums[1].astype(np.float32),
        faint=faint,
        candidates=np.concatenate([of_tissue @ layout.home_models, counts, exposed]),
    )
