"""Weigh "the trait follows this gene's expression" against each set of the signals near it.

Numbers in brackets cite docs/model.md.
"""

from dataclasses import dataclass

import numpy as np

from twasflow.data.window import Window
from twasflow.methods.joint.candidates import UNMEASURED_SD, GeneTrait, WindowGenes
from twasflow.methods.joint.claim_tables import claim_table
from twasflow.methods.joint.direct import Effects
from twasflow.methods.joint.kernels import follow_expression, gather_weights
from twasflow.methods.joint.records import Claims
from twasflow.methods.joint.settings import (
    DIRECT,
    GENE_SPREAD,
    GENE_Z,
    SETTINGS,
    SIZES,
    START,
    UNSEEN_SIZES,
)
from twasflow.methods.joint.signals import Signals, log_bayes

_SIGNED_Z = np.concatenate([-GENE_Z, GENE_Z]).astype(np.float32)
_GRID = _SIGNED_Z, SETTINGS.gene_bins, np.log(SIZES), SETTINGS.negligible


@dataclass(frozen=True)
class SignalSets:
    """The sets of some signals that a gene's placed eQTLs are tried against."""

    # A bit for each of those signals.
    masks: np.ndarray
    # Sets by variants: z with the set put back, over the noise's deviation.
    scores: np.ndarray
    # The log of the unit that the set's Bayes factors are in.
    units: np.ndarray


@dataclass(frozen=True)
class Predicted:
    """Of the expression that each of one molecular trait's models predicts."""

    # The variants with a weight, and by model the weights that give the trait a z of one, in
    # units of the noise.
    variants: np.ndarray
    weights: np.ndarray
    # The variance of their sum.
    information: np.ndarray
    # By signal: the size of its correlation with the closest model.
    r: np.ndarray


class Claimants:
    """`columns` is the LD's, and `scale` turns standardised effects into the scale of z."""

    def __init__(
        self,
        signals: Signals,
        effects: Effects,
        candidates: WindowGenes,
        columns: np.ndarray,
        scale: np.ndarray,
        window: Window,
    ) -> None:
        self._candidates, self._columns, self._sd = candidates, columns, signals.noise_sd
        self._scale, self._residual = scale / self._sd, signals.left / self._sd
        starts = np.cumulative_sum(window.weight_counts, include_initial=True)
        self._weights = window.weighted, window.weight_values, starts
        shape = len(signals.found), len(columns)
        self._fitted = np.array([signal.fitted for signal in signals.found]).reshape(shape)
        self._products = signals.products
        self._lengths = np.sqrt(self._products.diagonal())
        self._units, self._sets = effects.unit, dict[tuple[int, ...], SignalSets]()
        self._nothing = np.exp(-effects.unit)
        anywhere = effects.found[:, DIRECT].sum(axis=2).mean(axis=1)
        self._rivals = self._nothing + START.variant_rates[0] * anywhere
        # By row of `unseen` and root mean square size: one less the Bayes factor of an unseen eQTL
        # away from the signals, and its Bayes factor at each. The bound is as in (26).
        self._absence = np.maximum(candidates.unseen @ (1 - effects.left.T) @ UNSEEN_SIZES.T, -1)
        found = (effects.found @ candidates.unseen.T).transpose(2, 0, 1)
        self._found = np.ascontiguousarray(found @ UNSEEN_SIZES.T)

    def claims(self, parts: np.ndarray) -> Claims:
        """Numbered by the states of `states_of`. `parts` has each signal's."""
        traits, genes = self._candidates.traits, self._candidates.genes
        predicted = {
            row: self._predict(trait)
            for row, trait in enumerate(traits)
            if len(parts) or trait.eqtls.from_weights
        }
        reached, state, tables = self._reach(predicted, parts), 0, []
        for row, gene in enumerate(self._candidates.row_genes):
            (signals, n_linked), trait = reached[gene], traits[row] if row < len(traits) else None
            given = len(trait.models) * trait.eqtls.from_weights if trait else 0
            # A neighbour's gene matters here only as a rival for signals.
            if genes.home[gene] or len(signals):
                sets = self._sets_of(tuple(signals[:n_linked]))
                placed, count, size = self._of_trait(trait, predicted.get(row), sets)
                unseen = count, size, self._absence[row], self._found[row]
                rivals = self._nothing, self._rivals
                tables.append(
                    claim_table(state, placed, sets.masks, signals, *rivals, *unseen, _GRID)
                )
            state += len(trait.sds) + given if trait else 1
        none = np.empty((0, 2), np.int64), np.empty((0, 3, SETTINGS.gene_bins), np.float32)
        keys, values = map(np.concatenate, zip(none, *tables, strict=True))
        return Claims(*keys.T.copy(), *values.transpose(1, 0, 2).copy())

    def _reach(
        self, predicted: dict[int, Predicted], parts: np.ndarray
    ) -> list[tuple[np.ndarray, int]]:
        """By gene: the signals that it may claim, and how many of the first are linked to it."""
        rows, placed = self._candidates.row_genes, self._candidates.placed
        links, unseen = np.zeros((2, len(self._candidates.genes.home), len(parts)))
        for row, own in predicted.items():
            # One signal may stand for several faint eQTLs, none of which is like it.
            links[rows[row]] = np.maximum(links[rows[row]], own.r**4)
        r4 = np.square(np.square(self._fitted / self._lengths[:, None]))
        np.add.at(links, rows[: len(placed)], placed @ np.square(r4).T)
        np.add.at(unseen, rows, self._found.max(axis=2))
        by_part = (links + unseen) @ np.eye(parts.max(initial=0) + 1)[parts]
        inside, reached = parts == by_part.argmax(axis=1)[:, None], []
        for linked, others in zip(
            _strongest(links * inside, SETTINGS.negligible),
            _strongest(unseen * inside, SETTINGS.negligible),
            strict=True,
        ):
            signals = list(dict.fromkeys(linked + others))
            signals = signals[: max(len(linked), SETTINGS.every_set_of + 1)]
            reached.append((np.array(signals, np.int64), len(linked)))
        return reached

    def _predict(self, trait: GeneTrait) -> Predicted:
        used, weights = gather_weights(*self._weights, trait.models, len(self._columns))
        columns, scaled = self._columns.take(used, axis=0), weights * self._scale[used]
        own, count = scaled * self._sd[used], len(weights)
        # Only weights that may be right as they stand need the second form.
        forms = np.vstack([own, scaled][: 1 + trait.eqtls.from_weights], dtype=columns.dtype)
        predictions = forms @ columns
        variances = np.vecdot(predictions, predictions).astype(float) + 1e-30
        sds = np.sqrt(variances[:count])
        r = np.abs(self._fitted[:, used] @ own.T / sds).max(axis=1) / self._lengths
        return Predicted(used, scaled / sds[:, None], variances[-count:] / sds**2, r)

    def _sets_of(self, signals: tuple[int, ...]) -> SignalSets:
        """Every set of the first few. Of more, each run from the first, whole or less one."""
        if signals not in self._sets:
            own, count, few = list(signals), len(signals), SETTINGS.every_set_of
            runs = [(1 << stop) - 1 for stop in range(few + 1, count + 1)]
            less_one = [runs[-1] ^ 1 << at for at in range(count)] if runs else []
            masks = np.unique([*range(1 << min(count, few)), *runs, *less_one])
            sets = masks[:, None] >> np.arange(count) & 1
            # Each signal's Bayes factor as a variant was found with the others in place.
            overlap = (sets @ np.triu(self._products[own][:, own], 1) * sets).sum(axis=1)
            scores = (self._residual + sets @ self._fitted[own]).astype(np.float32)
            self._sets[signals] = SignalSets(masks, scores, sets @ self._units[own] + overlap)
        return self._sets[signals]

    def _of_trait(
        self, trait: GeneTrait | None, predicted: Predicted | None, sets: SignalSets
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By state: the placed eQTLs' log Bayes factors, by set and by the gene's z; the number of
        unseen eQTLs; and their size for a z of one."""
        if not trait:
            size = np.array([SETTINGS.unseen_variance**0.5 / UNMEASURED_SD])
            return np.zeros((1, 1, len(_SIGNED_Z))), np.array([SETTINGS.unmeasured_eqtls]), size
        eqtls, logs = trait.eqtls, self._of_eqtls(trait, sets)
        count, size = eqtls.faint_count.astype(float), np.sqrt(eqtls.faint_variance) / trait.sds
        if predicted and eqtls.from_weights:
            logs = np.concatenate([logs, _of_weights(predicted, sets)])
            count, size = (np.append(each, each[: len(trait.models)]) for each in (count, size))
        return logs - sets.units[:, None], count, size

    def _of_eqtls(self, trait: GeneTrait, sets: SignalSets) -> np.ndarray:
        """(21, 22)."""
        eqtls = trait.eqtls
        scale = (self._scale[eqtls.variant] / trait.sds[:, None]).astype(np.float32)
        mean, columns = eqtls.mean * scale, self._columns.take(eqtls.variant, axis=0)
        variance = eqtls.variance * scale**2 + (SETTINGS.misfit * mean) ** 2
        scores = sets.scores.take(eqtls.variant, axis=1)
        arrays = scores, columns @ columns.T, eqtls.probability, mean, variance
        return follow_expression(
            eqtls.effect.astype(np.int64),
            *[np.ascontiguousarray(array, np.float32) for array in arrays],
            _SIGNED_Z,
            SETTINGS.sweeps,
        )


def _of_weights(predicted: Predicted, sets: SignalSets) -> np.ndarray:
    """As `_of_eqtls`, if each model's weights held all the placed eQTLs exactly."""
    scores = (predicted.weights @ sets.scores.take(predicted.variants, axis=1).T)[:, :, None]
    information, z = predicted.information[:, None, None], _SIGNED_Z
    spread = log_bayes(scores - z * information, information, (GENE_SPREAD * z) ** 2)
    return z * scores - z**2 * information / 2 + spread


def _strongest(weights: np.ndarray, least: float) -> list[list[int]]:
    """For each row, the places over `least`."""
    order = np.argsort(-weights, axis=1, kind="stable").tolist()
    counts = (weights > least).sum(axis=1).tolist()
    return [own[:count] for own, count in zip(order, counts, strict=True)]
