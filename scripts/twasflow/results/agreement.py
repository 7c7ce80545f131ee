"""Set each of a gene's clear eQTLs against the trait."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twasflow.data.locus import Locus
from twasflow.data.window import Window
from twasflow.methods.imputation import Completed, complete
from twasflow.methods.shared_variants import CLEAR, clear_effects
from twasflow.results.region import Eqtl, Signal

# How far the trait's effect at an eQTL may stray from slope times size, as a share of it.
_MISFIT = 0.15
# Two variants this alike cannot have their effects told apart.
_SAME_R2 = 0.8
_LIKELY_SHARED = 0.5
# With less of a variant imputed, the GWAS says nothing of it.
_LEAST_IMPUTED = 0.3


def fill_gaps(locus: Locus, models: list[int], signals: list[Signal]) -> Completed:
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
    window: Window,
    filled: Completed,
    model: int,
    signals: list[Signal],
    shared: dict[int, tuple[Signal, float]],
    names: Sequence[str],
) -> list[Eqtl]:
    """The eQTLs of the catalogue's `model`. The first moves the trait most, and sets the slope.

    `shared` has, by an eQTL's row, the signal that it is likeliest to share a
    variant with, and their PP4. `names` are the variants', by row.
    """
    z, factor = filled.z, filled.factor
    places, sizes, errors, links = [], [], [], []
    for fit in window.eqtls:
        for tissue in np.flatnonzero(window.models[fit.models] == model):
            for entries, best, chances in clear_effects(fit.eqtls):
                signal, pp4 = shared.get(window.variants[fit.eqtls.variant[best]], (None, np.nan))
                if signal and pp4 >= _LIKELY_SHARED:
                    # Among the eQTL's possible places, the trait picks its own.
                    at = window.variants[fit.eqtls.variant[entries]] == signal.row
                    best = entries[at.argmax()] if at.any() else best
                place = fit.eqtls.variant[best]
                if chances[tissue] >= CLEAR and _is_new(factor, place, places):
                    places.append(place)
                    sizes.append(fit.eqtls.mean[tissue, best])
                    errors.append(np.sqrt(fit.eqtls.variance[tissue, best]))
                    links.append((signal, pp4))
    if not places:
        return []
    taken = [signal for signal, pp4 in links if pp4 >= _LIKELY_SHARED]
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
    doubt = spread**2 + slope**2 * (error**2 + (_MISFIT * size) ** 2)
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
            signal=links[at][0],
            pp4=links[at][1],
        )
        for at in order
    ]


def _is_new(factor: np.ndarray, place: int, others: list[int]) -> bool:
    """Whether the GWAS knows the variant, and can tell it from the others."""
    columns = factor[:, [place, *others]]
    variances = (columns**2).sum(axis=0)
    alike = (columns[:, 0] @ columns[:, 1:]) ** 2 > _SAME_R2 * variances[0] * variances[1:]
    return bool(variances[0] >= _LEAST_IMPUTED and not alike.any())
