"""Weigh "the trait follows this gene's expression" against each set of the signals near it."""

from dataclasses import dataclass

import numpy as np

from twasflow.methods.joint.candidates import GeneTrait, WindowGenes
from twasflow.methods.joint.kernels import claim_table, follow_expression
from twasflow.methods.joint.settings import GENE_BINS, GENE_Z, SIZES, JointSettings
from twasflow.methods.joint.signals import Signals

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
    """Of the expression that each model's weights predict."""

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
        settings: JointSettings,
    ) -> None:
        self._signals, self._genes, self._settings = signals, genes, settings
        self._columns, self._scale = columns, scale / signals.spread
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
        # By expression, the Bayes factors of one unseen eQTL of each size: in the residual, and
        # at each signal.
        self._unseen_left = (1 + genes.faint @ (self.left - 1).T) @ _UNSEEN.T
        self._faint_found = (self.found @ genes.faint.T).transpose(2, 0, 1)
        self._unseen_found = self._faint_found @ _UNSEEN.T

    def reaches(self, predicted: Predicted) -> list[Reach]:
        """For each gene."""
        settings, genes = self._settings, self._genes
        if not self._signals.found:
            return [Reach([], self._link(()))] * len(genes.genes)
        r = np.abs(self._fitted) / self._lengths[:, None]
        near = genes.placed @ np.where(r > settings.linked_r, r**8, 0).T
        unseen = self._faint_found.max(axis=2)
        reaches = []
        for gene in genes.genes:
            own = [expression.row for expression in gene.expressions]
            closest = predicted.ties[:, gene.models].max(axis=1, initial=0)
            # One signal may stand for several faint eQTLs, none of which is like it.
            placed = np.where(closest > settings.tied_r, closest**2, 0) + near[own].sum(axis=0)
            linked = _strongest(placed)[: settings.max_linked]
            signals = list(dict.fromkeys(linked + _strongest(unseen[own].sum(axis=0))))
            reaches.append(Reach(signals[: settings.max_claimed], self._link(tuple(linked))))
        return reaches

    def further(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """JointFit.further, and its exposure."""
        settings, found = self._settings, self._signals.found
        bayes, exposure = np.zeros((len(found), settings.max_signals)), np.zeros(len(found))
        for number, signal in enumerate(found):
            distances = np.abs(positions - positions[signal.around.lead])
            places = _shares(-distances / settings.further_bases)
            usual = np.log(settings.further_size * np.sqrt(signal.strength) + 1e-9)
            sizes = _shares(-(((_LOG_SIZES - usual) / settings.further_sd) ** 2) / 2)
            bayes[:, number] = self.found @ places @ sizes
            exposure[number] = max(1 - sizes @ self.left @ places, 0)
        return bayes, exposure

    def predict(self, weights: np.ndarray) -> Predicted:
        """`weights` is variants by the window's models."""
        used = np.flatnonzero(weights.any(axis=1))
        columns, own = self._columns[used], weights[used].astype(self._columns.dtype)
        predictions = own.T @ columns
        lengths = np.linalg.norm(predictions, axis=1) + 1e-30
        heaviest = np.abs(own).argmax(axis=0) if len(used) else used
        r2 = np.minimum((np.vecdot(columns[heaviest], predictions) / lengths) ** 2, 1)
        unlinked = self._signals.information[used] @ own**2 / lengths.astype(float) ** 2
        return Predicted(
            ties=np.abs(self._fitted @ weights) / np.outer(self._lengths, lengths),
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

    def of_eqtls(self, expression: GeneTrait, reach: Reach) -> np.ndarray:
        """A row of JointFit.claims for each tissue and set of signals."""
        eqtls, linked = expression.eqtls, reach.linked
        variants = eqtls.variant
        scale = (self._scale[variants] / expression.spreads[:, None]).astype(np.float32)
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
        return self._table(log_bayes, expression, reach)

    def of_weights(self, weights: np.ndarray, expression: GeneTrait, reach: Reach) -> np.ndarray:
        """As `of_eqtls`, if each column of `weights` held all the placed eQTLs exactly."""
        used, linked = np.flatnonzero(weights.any(axis=1)), reach.linked
        columns, scaled = self._columns[used], weights[used] * self._scale[used, None]
        raw, seen = (
            ((columns.T @ w.astype(columns.dtype)) ** 2).sum(axis=0).astype(float) + 1e-30
            for w in (scaled * self._signals.spread[used, None], scaled)
        )
        score = (linked.scores[:, used] @ scaled / np.sqrt(raw)).T[:, :, None]
        information = np.tile((seen / raw)[:, None, None], (1, score.shape[1], 1))
        information[:, -1, 0] -= ((linked.give[:, used] @ scaled) ** 2).sum(axis=0) / raw
        variance = (_GRID_SPREAD * _SIGNED_Z) ** 2
        inflation = 1 + variance * information
        fit = variance * score**2 + 2 * _SIGNED_Z * score - _SIGNED_Z**2 * information
        return self._table((fit / inflation - np.log(inflation)) / 2, expression, reach)

    def _table(self, log_bayes: np.ndarray, expression: GeneTrait, reach: Reach) -> np.ndarray:
        eqtls, units = expression.eqtls, reach.linked.units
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
            np.sqrt(eqtls.faint_variance) / expression.spreads,
            _LOG_SIZES,
            self._unseen_left[expression.row],
            self._unseen_found[expression.row, reach.signals],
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
