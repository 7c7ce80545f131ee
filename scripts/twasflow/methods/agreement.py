"""Each clear eQTL's effect on its gene and on the trait, and whether a gene's eQTLs agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twasflow.data.window import ModelEqtls, Window
from twasflow.methods.shared_variants import CLEAR, Colocalised, clear_effects

# Two variants this alike cannot have their effects told apart.
_SAME_R2 = 0.8
# With less of a variant imputed, the GWAS says nothing of it.
_LEAST_IMPUTED = 0.3
# A window with no z-score this large has no signal for its genes to be candidates of.
_LEAST_Z = 4


@dataclass(frozen=True)
class EqtlEffects:
    """An entry for each clear eQTL of each of a block's models.

    Effects are for one standard deviation of the genotype, counted by its effect allele.
    """

    # Rows of the model table and of the variant table.
    model: np.ndarray
    variant: np.ndarray
    # Its likeliest variant by expression alone, by which colocalisation names it.
    eqtl: np.ndarray
    # The probability that the eQTL acts in this tissue, at this variant or another.
    pip: np.ndarray
    # On expression, in its standard deviations.
    size: np.ndarray
    size_error: np.ndarray
    # On the trait, on the scale of z, given the gene's other eQTLs and the other signals.
    effect: np.ndarray
    effect_error: np.ndarray
    # The variance of z there under the joint model, over that of sampling alone.
    inflation: np.ndarray
    genotype_sd: np.ndarray
    from_weights: np.ndarray
    # The rows of the signals' leads, and entries by leads: what `effect` gains if that signal is
    # the gene's own, and so is not taken out.
    leads: np.ndarray
    gains: np.ndarray


def eqtl_effects(
    window: Window,
    z: np.ndarray,
    columns: np.ndarray,
    inflation: np.ndarray,
    scale: np.ndarray,
    leads: Sequence[int],
    colocalised: Sequence[Colocalised],
) -> EqtlEffects | None:
    """`z` is complete, `columns` are the variants by the LD's rank, and `leads` their places.

    `scale` turns standardised effects into the scale of z. `colocalised` goes with `leads`.
    """
    if np.abs(z).max() < _LEAST_Z:
        return None
    # By a model's row and its eQTL's: the leads of the signals that the eQTL likely shares.
    shared: dict[tuple[int, int], list[int]] = {}
    for lead, signal in zip(leads, colocalised, strict=True):
        for pair in signal.comparisons:
            if pair.hypotheses[4] > pair.hypotheses[3]:
                shared.setdefault((int(pair.models[0]), pair.eqtl), []).append(lead)
    rows: list[tuple] = []
    gains = []
    for fit in window.eqtls:
        if not window.home[fit.models[0]]:
            continue
        entries, named, pips, taken = _placed(window, fit, shared)
        if not entries:
            continue
        eqtls, models = fit.eqtls, window.models[fit.models].tolist()
        places = [*eqtls.variant[entries].tolist(), *leads]
        usable = [True] * len(entries) + [at not in taken for at in leads]
        for at, effect, error, gain in _jointly(z[places], columns[places], usable, len(entries)):
            place, entry = places[at], entries[at]
            of_trait = effect / scale[place], error / scale[place], inflation[place]
            names = window.variants[place], named[at]
            rest = *of_trait, window.sds[place], eqtls.from_weights
            sizes = eqtls.mean[:, entry].tolist(), np.sqrt(eqtls.variance[:, entry]).tolist()
            for model, pip, size, size_error in zip(models, pips[at], *sizes, strict=False):
                if pip >= CLEAR:
                    rows.append((model, *names, min(pip, 1), size, size_error, *rest))
                    gains.append(gain / scale[place])
    table = np.array(rows, float).reshape(-1, 11).T
    by_entry = [*table[:3].astype(np.int32), *table[3:-1].astype(np.float32), table[-1] > 0]
    by_lead = np.array(gains, np.float32).reshape(len(rows), len(leads))
    return EqtlEffects(*[*by_entry, window.variants[list(leads)], by_lead])


def _placed(
    window: Window, fit: ModelEqtls, shared: dict[tuple[int, int], list[int]]
) -> tuple[list[int], list[int], list[list[float]], list[int]]:
    """Each clear effect's entry, likeliest row and probability by tissue; the leads they share."""
    eqtls, chosen, rows, pips, taken = fit.eqtls, [], [], [], []
    for entries, best, by_tissue in clear_effects(eqtls):
        model = window.models[fit.models[np.argmax(by_tissue >= CLEAR)]]
        rows.append(window.variants[eqtls.variant[best]])
        leads, places = shared.get((model, rows[-1]), []), eqtls.variant[entries].tolist()
        # Among the eQTL's possible places, a signal that it shares picks its own.
        picked = (entries.start + places.index(at) for at in leads if at in places)
        chosen.append(next(picked, best))
        pips.append(by_tissue.tolist())
        taken += leads
    return chosen, rows, pips, taken


def _jointly(
    z: np.ndarray, columns: np.ndarray, usable: list[bool], count: int
) -> list[tuple[int, float, float, np.ndarray]]:
    """Regress on the usable variants that the GWAS knows and can tell from those before them.

    For those among the first `count`, returns the number, effect and standard error, and what the
    effect gains if each later variant's is put back into z.
    """
    ld = (columns @ columns.T).astype(float)
    variances = ld.diagonal()
    alike = (ld**2 > _SAME_R2 * np.outer(variances, variances)).tolist()
    kept: list[int] = []
    for at in np.flatnonzero(variances >= _LEAST_IMPUTED).tolist():
        if usable[at] and not any(alike[at][other] for other in kept):
            kept.append(at)
    # Several variants together may still stand for another. The ridge then gives a large error.
    ridged = ld[kept][:, kept] + 1e-4 * np.eye(len(kept))
    inverse, own = np.linalg.inv(ridged), sum(at < count for at in kept)
    effects, gains = inverse @ z[kept], np.zeros((own, len(z)))
    gains[:, kept[own:]] = np.linalg.solve(ridged[:own, :own], ridged[:own, own:] * effects[own:])
    return list(zip(kept, effects, np.sqrt(inverse.diagonal()), gains[:, count:], strict=False))


def implied_z(effects: EqtlEffects, misfit: float) -> tuple[np.ndarray, np.ndarray]:
    """If the trait follows a gene, its eQTLs move the trait in proportion to their sizes.

    A model's eQTL with the largest |z| sets the proportion, and gets NaN. Returns the z that this
    implies for each other, and the standard deviation of their difference. `misfit` is how far an
    effect may stray from the proportion, as a share of it.
    """
    size, error = effects.size, effects.effect_error
    order = np.lexsort((-np.abs(effects.effect / error), effects.model))
    first = order[np.searchsorted(effects.model[order], effects.model)]
    slope = (effects.effect / size)[first]
    variance = error**2 * effects.inflation
    variance = variance + slope**2 * (effects.size_error**2 + (misfit * size) ** 2)
    spread = np.sqrt(variance + variance[first] * (size / size[first]) ** 2)
    unit = np.where(first == np.arange(len(first)), np.nan, error)
    return slope * size / unit, spread / unit
