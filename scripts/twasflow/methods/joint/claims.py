"""Weigh "the trait follows this gene's expression" against each set of the signals near it."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.window import Window
from twasflow.methods.joint.candidates import GeneTrait, WindowGenes
from twasflow.methods.joint.claim_tables import claim_table, unmeasured_tables
from twasflow.methods.joint.kernels import follow_expression, follow_weights, gather_weights
from twasflow.methods.joint.settings import GENE_BINS, GENE_Z, SIZES, JointSettings
from twasflow.methods.joint.signals import Signals, parts_of
from twasflow.methods.posterior import log_sum_and_shares

_SIGNED_Z = np.concatenate([-GENE_Z, GENE_Z]).astype(np.float32)
_LOG_SIZES = np.log(SIZES)
# An unseen eQTL's size is log-normal around its root mean square: these are its weights on SIZES.
_UNSEEN = np.exp(-(((_LOG_SIZES - _LOG_SIZES[:, None] + 0.25) / 0.55) ** 2) / 2)
_UNSEEN /= _UNSEEN.sum(axis=1, keepdims=True)
# Half the step between two values of GENE_Z, as a share of them.
_GRID_SPREAD = 0.07
# A gene with less hold on a signal than this does not try to claim it.
_NEGLIGIBLE = 1e-4
# No peak that is too low to be a signal has a larger log Bayes factor.
_MOST_LEFT = 8


@dataclass(frozen=True)
class Linked:
    """Some signals that a gene's placed eQTLs may explain, and each set of them.

    Sets are in the order of their bit masks. If there are any signals, one more row of `scores`
    stands for adding to them without claiming one.
    """

    # Sets by variants: z with the set put back.
    scores: np.ndarray
    # In that last row the signals may shrink or grow to make room for the gene, so their
    # directions tell less about it: give' give leaves the LD.
    give: np.ndarray
    # By set: the log of the unit that its Bayes factors are in.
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
    ties: np.ndarray
    # One untyped eQTL leaves weights on variants in LD with each other, of which the heaviest
    # predicts much but not all: if all, the eQTL is typed, and is a rival already.
    like_one_untyped: np.ndarray


class Claims:
    """`columns` is the LD's, and `scale` turns standardised effects into the scale of z."""

    def __init__(
        self,
        signals: Signals,
        genes: WindowGenes,
        columns: np.ndarray,
        scale: np.ndarray,
        window: Window,
        settings: JointSettings,
    ) -> None:
        self._signals, self._genes, self._settings = signals, genes, settings
        self._columns, self._scale = columns, scale / signals.spread
        self._grid = _SIGNED_Z, GENE_BINS, _LOG_SIZES, settings.uncontested
        self._positions = window.positions
        starts = np.cumulative_sum(window.weight_counts, include_initial=True)
        self._weights = window.weighted, window.weight_values, starts
        self._leads = window.positions[[signal.around.lead for signal in signals.found]]
        self.parts = parts_of(self._leads, settings.max_shared)
        shape = len(signals.found), len(columns)
        # Sizes by variants, for an effect that the search did not find.
        self.left = np.exp(np.minimum(signals.left_log_bayes(), _MOST_LEFT)).astype(float)
        # Signals by sizes by variants, each over the signal's largest, whose log is `largest`.
        self.found = np.zeros((shape[0], len(SIZES), shape[1]))
        self.largest = np.zeros(shape[0])
        for number, signal in enumerate(signals.found):
            log_bayes = signals.log_bayes(signal)
            self.largest[number] = max(log_bayes.max(), 0)
            self.found[number][:, signal.around.variants] = np.exp(log_bayes - self.largest[number])
        self.nothing = np.exp(-self.largest)
        self._fitted = np.array([signal.fitted for signal in signals.found]).reshape(shape)
        means = np.array([signal.mean for signal in signals.found]).reshape(shape)
        self._unfitted = means @ signals.residual
        products = means @ self._fitted.T
        self._products = (products + products.T) / 2
        self._lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
        self._linked: dict[tuple[int, ...], Linked] = {}
        # By row, the Bayes factors of one unseen eQTL of each size: in the residual, and at each
        # signal.
        self._unseen_left = (1 + genes.faint @ (self.left - 1).T) @ _UNSEEN.T
        faint_found = (self.found @ genes.faint.T).transpose(2, 0, 1)
        self._unseen_found = np.ascontiguousarray(faint_found @ _UNSEEN.T)
        self._unseen_near = faint_found.max(axis=2, initial=0)

    def reach(self, predicted: dict[int, Predicted]) -> tuple[np.ndarray, list[Linked]]:
        """JointFit.gene_signals, and for each gene with a model the first of those, linked.

        `predicted` is by row.
        """
        settings, genes = self._settings, self._genes
        count = len(genes.genes) + len(genes.unmeasured_home)
        chosen = np.full((count, settings.max_claimed), -1)
        if not self._signals.found:
            return chosen, [self._link(())] * len(genes.genes)
        closest, placed, unseen = np.zeros((3, count, len(self.nothing)))
        for row, own in predicted.items():
            gene = genes.row_genes[row]
            closest[gene] = np.maximum(closest[gene], own.ties)
        r = np.abs(self._fitted) / self._lengths[:, None]
        near = genes.placed @ np.where(r > settings.linked_r, np.square(r * r) ** 2, 0).T
        np.add.at(placed, genes.row_genes[: len(near)], near)
        # One signal may stand for several faint eQTLs, none of which is like it.
        placed += np.where(closest > settings.tied_r, closest**2, 0)
        np.add.at(unseen, genes.row_genes, self._unseen_near)
        by_part = (placed + unseen) @ np.eye(self.parts.max() + 1)[self.parts]
        inside = self.parts == by_part.argmax(axis=1)[:, None]
        linked = [own[: settings.max_linked] for own in _strongest(placed * inside)]
        for places, first, rest in zip(chosen, linked, _strongest(unseen * inside), strict=True):
            signals = list(dict.fromkeys(first + rest))[: settings.max_claimed]
            places[: len(signals)] = signals
        return chosen, [self._link(tuple(own)) for own in linked[: len(genes.genes)]]

    def further(self) -> tuple[np.ndarray, np.ndarray]:
        """JointFit.further, and its exposure."""
        settings, found = self._settings, self._signals.found
        # The block's hit may get a signal beyond the search's.
        bayes, exposure = np.zeros((len(found), settings.max_signals + 1)), np.zeros(len(found))
        for number, signal in enumerate(found):
            distances = np.abs(self._positions - self._leads[number])
            _, places = log_sum_and_shares(-distances / settings.further_bases)
            usual = np.log(settings.further_size * np.sqrt(signal.strength) + 1e-9)
            _, sizes = log_sum_and_shares(-(((_LOG_SIZES - usual) / settings.further_sd) ** 2) / 2)
            bayes[:, number] = self.found @ places @ sizes
            exposure[number] = max(1 - sizes @ self.left @ places, 0)
        return bayes, exposure

    def predict(self, trait: GeneTrait) -> Predicted:
        used, weights = gather_weights(*self._weights, trait.models, len(self._columns))
        columns, scaled = self._columns.take(used, axis=0), weights * self._scale[used]
        own, count = scaled * self._signals.spread[used], len(weights)
        # Only weights that may be right as they stand need the second form.
        forms = np.vstack([own, scaled][: 1 + trait.eqtls.from_weights], dtype=columns.dtype)
        predictions = forms @ columns
        variances = np.vecdot(predictions, predictions).astype(float) + 1e-30
        raw, heaviest = variances[:count], columns[np.abs(own).argmax(axis=1)]
        r2 = np.minimum(np.vecdot(heaviest, predictions[:count]) ** 2 / raw, 1)
        unlinked, spread = own**2 @ self._signals.information[used] / raw, np.sqrt(raw)
        return Predicted(
            variants=used,
            weights=scaled / spread[:, None],
            information=variances[-count:] / raw,
            ties=np.abs(self._fitted[:, used] @ own.T / spread).max(axis=1) / self._lengths,
            like_one_untyped=r2**2 * (1 - r2) * np.maximum(1 - unlinked, 0),
        )

    def _link(self, signals: tuple[int, ...]) -> Linked:
        if signals not in self._linked:
            own, count = list(signals), len(signals)
            amounts = sets = np.arange(1 << count)[:, None] >> np.arange(count) & 1
            products, fitted = self._products[own][:, own], self._fitted[own]
            stiffness = np.eye(count) / self._settings.give**2
            root = np.linalg.inv(np.linalg.cholesky(products + stiffness))
            if count:
                amounts = np.vstack([sets, -root.T @ root @ self._unfitted[own]])
            # Each signal's Bayes factor as a variant was found with the others in place.
            overlap = (sets @ np.triu(products, 1) * sets).sum(axis=1)
            self._linked[signals] = Linked(
                scores=(self._signals.residual + amounts @ fitted).astype(np.float32),
                give=(root @ fitted).astype(np.float32),
                units=sets @ self.largest[own] + overlap,
            )
        return self._linked[signals]

    def of_eqtls(self, trait: GeneTrait, signals: np.ndarray, linked: Linked) -> np.ndarray:
        """A row of JointFit.claims for each tissue and set of the gene's `signals`."""
        eqtls = trait.eqtls
        variants = eqtls.variant
        scale = (self._scale[variants] / trait.spreads[:, None]).astype(np.float32)
        mean = eqtls.mean * scale
        variance = eqtls.variance * scale**2 + (self._settings.misfit * mean) ** 2
        columns, give = self._columns.take(variants, axis=0), linked.give.take(variants, axis=1)
        ld, scores = columns @ columns.T, linked.scores.take(variants, axis=1)
        arrays = scores, ld, ld - give.T @ give if len(give) else ld, eqtls.chance, mean, variance
        log_bayes = follow_expression(
            eqtls.effect.astype(np.int64),
            *[np.ascontiguousarray(array, np.float32) for array in arrays],
            _SIGNED_Z,
        )
        return self._table(log_bayes, trait, signals, linked)

    def of_weights(
        self, predicted: Predicted, trait: GeneTrait, signals: np.ndarray, linked: Linked
    ) -> np.ndarray:
        """As `of_eqtls`, if each model's weights held all the placed eQTLs exactly."""
        scores, give = (
            predicted.weights @ each.take(predicted.variants, axis=1).T
            for each in (linked.scores, linked.give)
        )
        log_bayes = follow_weights(scores, predicted.information, give, _SIGNED_Z, _GRID_SPREAD)
        return self._table(log_bayes, trait, signals, linked)

    def of_unmeasured(self, gene_signals: np.ndarray) -> np.ndarray:
        """The rows of all the genes with no model, whose every eQTL is faint."""
        settings, first = self._settings, len(self._genes.placed)
        return unmeasured_tables(
            gene_signals,
            np.array([settings.unmeasured_eqtls]),
            np.array([settings.unseen_variance**0.5 / settings.unmeasured_spread]),
            self._unseen_left[first:],
            self._unseen_found[first:],
            self._grid,
        )

    def _table(
        self, log_bayes: np.ndarray, trait: GeneTrait, signals: np.ndarray, linked: Linked
    ) -> np.ndarray:
        eqtls, units = trait.eqtls, linked.units
        if len(units) > 1:
            # Making room may excuse a gene's eQTLs. It is no evidence of its own: with a large
            # slope it would fit any error in the LD.
            allowed = np.maximum(log_bayes[:, 0], np.log(self._settings.most_given))
            log_bayes[:, 0] = np.minimum(log_bayes[:, -1], allowed)
        return claim_table(
            np.subtract(log_bayes[:, : len(units)], units[:, None], order="C"),
            signals,
            self.nothing,
            eqtls.faint_count.astype(float),
            np.sqrt(eqtls.faint_variance) / trait.spreads,
            self._unseen_left[trait.row],
            self._unseen_found[trait.row],
            self._grid,
        )


def _strongest(weights: np.ndarray) -> list[list[int]]:
    """For each row, the places that are not negligible."""
    order = np.argsort(-weights, axis=1, kind="stable").tolist()
    counts = (weights > _NEGLIGIBLE).sum(axis=1).tolist()
    return [own[:count] for own, count in zip(order, counts, strict=True)]
