"""Set each of a gene's clear eQTLs against the trait."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twasflow.data.locus import Locus
from twasflow.methods.imputation import Completed, complete
from twasflow.methods.shared_variants import CLEAR, clear_effects
from twasflow.results.region import Eqtl, RegionSignal, Shared

# How far the trait's effect at an eQTL may stray from slope times size, as a share of it.
_MISFIT = 0.15
# Two variants this alike cannot have their effects told apart.
_SAME_R2 = 0.8
_LIKELY_SHARED = 0.5
# With less of a variant imputed, the GWAS says nothing of it.
_LEAST_IMPUTED = 0.3


def with_clear_eqtls(locus: Locus, models: list[int]) -> int:
    """The first of a gene's `models` that has one, or else the first."""
    window, clear = locus.window, set()
    for fit in window.eqtls:
        if not set(own := window.models[fit.models]).isdisjoint(models):
            for _, _, chances in clear_effects(fit.eqtls):
                clear.update(own[chances >= CLEAR])
    return next((model for model in models if model in clear), models[0])


def fill_gaps(locus: Locus, models: list[int], signals: list[RegionSignal]) -> Completed:
    """Impute missing z-scores around the signals' leads and the models' eQTLs alone, for speed."""
    window = locus.window
    wanted = [np.searchsorted(window.variants, [signal.row for signal in signals])]
    for fit in window.eqtls:
        if np.isin(window.models[fit.models], models).any():
            wanted += [fit.eqtls.variant[[best]] for _, best, _ in clear_effects(fit.eqtls)]
    places = np.concatenate(wanted)
    needed = np.isin(window.tiles, window.tiles[places[np.isnan(locus.z[places])]])
    return complete(
        locus.z, locus.ld.factor, replace(window.tiling, tiles=np.where(needed, window.tiles, -1))
    )


def eqtls_against_trait(
    locus: Locus,
    filled: Completed,
    model: int,
    signals: list[RegionSignal],
    shared: dict[int, Shared],
    names: Sequence[str],
) -> list[Eqtl]:
    """The eQTLs of the catalogue's `model`. The first moves the trait most, and sets the slope.

    `shared` is by an eQTL's row, and `names` by any variant's.
    """
    window, z, factor = locus.window, filled.z, filled.factor
    places: list[int] = []
    sizes, errors, links = [], [], []
    for fit in window.eqtls:
        for tissue in np.flatnonzero(window.models[fit.models] == model):
            for entries, best, chances in clear_effects(fit.eqtls):
                link = shared.get(window.variants[fit.eqtls.variant[best]])
                if link and link.pp4 >= _LIKELY_SHARED:
                    # Among the eQTL's possible places, the trait picks its own.
                    at = window.variants[fit.eqtls.variant[entries]] == link.signal.row
                    best = entries.start + int(at.argmax()) if at.any() else best
                place = fit.eqtls.variant[best]
                if chances[tissue] >= CLEAR and _is_new(factor, place, places):
                    places.append(place)
                    sizes.append(fit.eqtls.mean[tissue, best])
                    errors.append(np.sqrt(fit.eqtls.variance[tissue, best]))
                    links.append(link)
    if not places:
        return []
    taken = [link.signal for link in links if link and link.pp4 >= _LIKELY_SHARED]
    leads = np.searchsorted(window.variants, [s.row for s in signals if s not in taken])
    together = [*places, *(lead for lead in leads if _is_new(factor, lead, places))]
    columns = factor[:, together].astype(float)
    inverse = np.linalg.pinv(columns.T @ columns, rtol=1e-3, hermitian=True)
    spread = np.sqrt(np.diag(inverse))[: len(places)]
    effect = (inverse @ z[together])[: len(places)] * np.sign(sizes)
    size, error = np.abs(sizes), np.array(errors)

    order = np.argsort(-np.abs(effect / spread))
    first = order[0]
    slope = effect[first] / size[first]
    background = np.broadcast_to(locus.background, len(z))[places]
    doubt = spread**2 * background + slope**2 * (error**2 + (_MISFIT * size) ** 2)
    tolerance = np.sqrt(doubt + doubt[first] * (size / size[first]) ** 2) / spread
    return [
        Eqtl(
            variant=names[window.variants[places[at]]],
            size=size[at],
            size_error=error[at],
            z=effect[at] / spread[at],
            z_error=spread[at],
            expected_z=slope * size[at] / spread[at],
            tolerance=tolerance[at],
            shared=links[at],
        )
        for at in order
    ]


def _is_new(factor: np.ndarray, place: int, others: list[int]) -> bool:
    """Whether the GWAS knows the variant, and can tell it from the others."""
    columns = factor[:, [place, *others]]
    variances = (columns**2).sum(axis=0)
    alike = (columns[:, 0] @ columns[:, 1:]) ** 2 > _SAME_R2 * variances[0] * variances[1:]
    return bool(variances[0] >= _LEAST_IMPUTED and not alike.any())
