"""Weigh "the trait follows this gene's expression" against each set of the signals near it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from twasflow.methods.joint.candidates import Candidate, GeneTrait, WindowGenes
from twasflow.methods.joint.kernels import claim_table, follow_expression
from twasflow.methods.joint.settings import GENE_BINS, GENE_Z, SIZES, JointSettings
from twasflow.methods.joint.signals import Signals, parts_of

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
class Reach:
    # The signals that a gene may claim. The first are those of `linked`.
    signals: list[int]
    linked: Linked


@dataclass(frozen=True)
class Predicted:
    """Of the expression that each of one molecular trait's models predicts."""

    # The variants with a weight, and the weights that give the trait a z of one, in units of
    # the noise.
    variants: np.ndarray
    weights: np.ndarray
    # The variance of their sum.
    information: np.ndarray
    # Signals by models: the size of their correlation.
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
        positions: np.ndarray,
        settings: JointSettings,
    ) -> None:
        self._signals, self._genes, self._settings = signals, genes, settings
        self._columns, self._scale = columns, scale / signals.spread
        self._positions = positions
        self._leads = positions[[signal.around.lead for signal in signals.found]]
        self.parts = parts_of(self._leads, settings.max_shared)
        shape = len(signals.found), len(columns)
        # Sizes by variants, for an effect that the search did not find.
        self.left = np.exp(np.minimum(signals.log_bayes(slice(None), None), _MOST_LEFT))
        # Signals by sizes by variants, each over the signal's largest, whose log is `largest`.
        self.found = np.zeros((shape[0], len(SIZES), shape[1]))
        self.largest = np.zeros(shape[0])
        for number, signal in enumerate(signals.found):
            log_bayes = signals.log_bayes(signal.around.variants, signal)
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
        # By GeneTrait, the Bayes factors of one unseen eQTL of each size: in the residual, and
        # at each signal.
        self._unseen_left = (1 + genes.faint @ (self.left - 1).T) @ _UNSEEN.T
        self._faint_found = (self.found @ genes.faint.T).transpose(2, 0, 1)
        self._unseen_found = self._faint_found @ _UNSEEN.T
        r = np.abs(self._fitted) / self._lengths[:, None]
        self._near = genes.placed @ np.where(r > settings.linked_r, r**8, 0).T
        self._unseen_near = self._faint_found.max(axis=2, initial=0)

    def reach(self, gene: Candidate, predicted: Iterable[Predicted]) -> Reach:
        settings, own = self._settings, [trait.row for trait in gene.traits]
        if not self._signals.found:
            return Reach([], self._link(()))
        closest = np.max([np.zeros(len(self.nothing)), *(p.ties.max(axis=1) for p in predicted)], 0)
        # One signal may stand for several faint eQTLs, none of which is like it.
        placed = np.where(closest > settings.tied_r, closest**2, 0) + self._near[own].sum(axis=0)
        unseen = self._unseen_near[own].sum(axis=0)
        inside = self.parts == np.bincount(self.parts, placed + unseen).argmax()
        linked = _strongest(placed * inside)[: settings.max_linked]
        signals = list(dict.fromkeys(linked + _strongest(unseen * inside)))
        return Reach(signals[: settings.max_claimed], self._link(tuple(linked)))

    def further(self) -> tuple[np.ndarray, np.ndarray]:
        """JointFit.further, and its exposure."""
        settings, found = self._settings, self._signals.found
        # The block's hit may get a signal beyond the search's.
        bayes, exposure = np.zeros((len(found), settings.max_signals + 1)), np.zeros(len(found))
        for number, signal in enumerate(found):
            places = _shares(
                -np.abs(self._positions - self._leads[number]) / settings.further_bases
            )
            usual = np.log(settings.further_size * np.sqrt(signal.strength) + 1e-9)
            sizes = _shares(-(((_LOG_SIZES - usual) / settings.further_sd) ** 2) / 2)
            bayes[:, number] = self.found @ places @ sizes
            exposure[number] = max(1 - sizes @ self.left @ places, 0)
        return bayes, exposure

    def predict(self, weights: np.ndarray) -> Predicted:
        """`weights` is variants by models."""
        used, count = np.flatnonzero(weights.any(axis=1)), weights.shape[1]
        columns, scaled = self._columns[used], weights[used] * self._scale[used, None]
        own = scaled * self._signals.spread[used, None]
        predictions = np.hstack([own, scaled], dtype=columns.dtype).T @ columns
        raw, seen = np.vecdot(predictions, predictions).astype(float).reshape(2, count) + 1e-30
        heaviest = columns[np.abs(own).argmax(axis=0)]
        r2 = np.minimum(np.vecdot(heaviest, predictions[:count]) ** 2 / raw, 1)
        unlinked = self._signals.information[used] @ own**2 / raw
        return Predicted(
            variants=used,
            weights=scaled / np.sqrt(raw),
            information=seen / raw,
            ties=np.abs(self._fitted[:, used] @ own) / np.outer(self._lengths, np.sqrt(raw)),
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

    def of_eqtls(self, trait: GeneTrait, reach: Reach) -> np.ndarray:
        """A row of JointFit.claims for each tissue and set of signals."""
        eqtls, linked = trait.eqtls, reach.linked
        variants = eqtls.variant
        if not len(variants):
            shape = len(eqtls.chance), len(linked.scores), len(_SIGNED_Z)
            return self._table(np.zeros(shape, np.float32), trait, reach)
        scale = (self._scale[variants] / trait.spreads[:, None]).astype(np.float32)
        mean = eqtls.mean * scale
        variance = eqtls.variance * scale**2 + (self._settings.misfit * mean) ** 2
        columns, give = self._columns[variants], linked.give[:, variants]
        ld = columns @ columns.T
        arrays = linked.scores[:, variants], ld, ld - give.T @ give, eqtls.chance, mean, variance
        log_bayes = follow_expression(
            eqtls.effect.astype(np.int64),
            *(np.ascontiguousarray(array, np.float32) for array in arrays),
            _SIGNED_Z,
        )
        return self._table(log_bayes, trait, reach)

    def of_weights(self, predicted: Predicted, trait: GeneTrait, reach: Reach) -> np.ndarray:
        """As `of_eqtls`, if each model's weights held all the placed eQTLs exactly."""
        used, weights, linked = predicted.variants, predicted.weights, reach.linked
        score = (linked.scores[:, used] @ weights).T[:, :, None]
        information = predicted.information[:, None, None].repeat(score.shape[1], axis=1)
        information[:, -1, 0] -= ((linked.give[:, used] @ weights) ** 2).sum(axis=0)
        variance = (_GRID_SPREAD * _SIGNED_Z) ** 2
        inflation = 1 + variance * information
        fit = variance * score**2 + 2 * _SIGNED_Z * score - _SIGNED_Z**2 * information
        return self._table((fit / inflation - np.log(inflation)) / 2, trait, reach)

    def _table(self, log_bayes: np.ndarray, trait: GeneTrait, reach: Reach) -> np.ndarray:
        eqtls, units = trait.eqtls, reach.linked.units
        if len(units) > 1:
            # Making room may excuse a gene's eQTLs. It is no evidence of its own: with a large
            # slope it would fit any error in the LD.
            allowed = np.maximum(log_bayes[:, 0], np.log(self._settings.most_given))
            log_bayes[:, 0] = np.minimum(log_bayes[:, -1], allowed)
        return claim_table(
            np.subtract(log_bayes[:, : len(units)], units[:, None], order="C"),
            self.nothing[reach.signals],
            _SIGNED_Z,
            GENE_BINS,
            eqtls.faint_count.astype(float),
            np.sqrt(eqtls.faint_variance) / trait.spreads,
            _LOG_SIZES,
            self._unseen_left[trait.row],
            self._unseen_found[trait.row, reach.signals],
            self._settings.uncontested,
        ).reshape(-1, GENE_BINS + 2)


def _shares(logs: np.ndarray) -> np.ndarray:
    """Not SciPy's softmax, as importing that would slow every job."""
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def _strongest(weights: np.ndarray) -> list[int]:
    values = weights.tolist()
    kept = [place for place, value in enumerate(values) if value > _NEGLIGIBLE]
    return sorted(kept, key=lambda place: -values[place])
