"""Weigh "the trait follows this gene's expression" against each set of the signals near it."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.eqtls import GeneEqtls
from twasflow.methods.joint.kernels import claim_table, follow_expression
from twasflow.methods.joint.settings import GENE_BINS, GENE_Z, SIZES, JointSettings
from twasflow.methods.joint.signals import Signals

_SIGNED_Z = np.concatenate([-GENE_Z, GENE_Z]).astype(np.float32)
# An unseen eQTL's size is log-normal around its root mean square: these are its weights on SIZES.
_STEPS = np.log(SIZES) - np.log(SIZES)[:, None]
_UNSEEN = np.exp(-(((_STEPS + 0.25) / 0.55) ** 2) / 2)
_UNSEEN /= _UNSEEN.sum(axis=1, keepdims=True)
# Half the step between two values of GENE_Z, as a share of them.
_GRID_SPREAD = 0.07
# A gene with less hold on a signal than this does not try to claim it.
_NEGLIGIBLE = 1e-4
# No peak that is too low to be a signal has a larger log Bayes factor.
_MOST_LEFT = 8


@dataclass(frozen=True)
class Reach:
    """The signals that a gene may claim. Its placed eQTLs may explain the first few."""

    signals: list[int]
    # Sets of those first few, as rows of zeros and ones in the order of their bit masks. If there
    # are any such signals, a last row stands for adding to them without claiming one.
    sets: np.ndarray
    linked: list[int]
    # By set. In that last one the signals may shrink or grow to make room for the gene, so
    # their directions tell less about it. With f their fitted values, f' give f leaves the LD.
    give: np.ndarray


class Claims:
    """`columns` is the LD's, and `scale` turns standardised effects into the scale of z."""

    def __init__(
        self, signals: Signals, columns: np.ndarray, scale: np.ndarray, settings: JointSettings
    ) -> None:
        self._signals, self._columns, self._settings = signals, columns, settings
        self._scale = scale / signals.spread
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
        self._fitted = np.array([signal.fitted for signal in signals.found]).reshape(shape)
        means = np.array([signal.mean for signal in signals.found]).reshape(shape)
        self._unfitted = means @ signals.residual
        products = means @ self._fitted.T
        self._products = (products + products.T) / 2
        self._lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))

    def ties(self, weights: np.ndarray) -> np.ndarray:
        """Signals by models: how strongly each correlates with what the weights predict."""
        lengths = np.linalg.norm(weights.T.astype(self._columns.dtype) @ self._columns, axis=1)
        return np.abs(self._fitted @ weights) / np.outer(self._lengths, lengths + 1e-30)

    def reach(self, traits: list[GeneEqtls], ties: np.ndarray) -> Reach:
        """`ties` are those of the gene's models."""
        closest = ties.max(axis=1, initial=0)
        # One signal may stand for several faint eQTLs, none of which is like it.
        placed = np.where(closest > self._settings.tied_r, closest**2, 0)
        unseen = np.zeros(len(placed))
        for eqtls in traits:
            r = np.abs(self._fitted[:, eqtls.variant]) / self._lengths[:, None]
            placed += np.where(r > self._settings.linked_r, r**8, 0) @ eqtls.chance.max(axis=0)
            unseen += (self.found[:, :, eqtls.cis] @ eqtls.faint_share).max(axis=1)
        linked = _strongest(placed)[: self._settings.max_linked]
        signals = list(dict.fromkeys(linked + _strongest(unseen)))[: self._settings.max_claimed]
        sets = np.arange((1 << len(linked)) + bool(linked))[:, None] >> np.arange(len(linked)) & 1
        give = np.zeros((len(sets), len(linked), len(linked)))
        stiffness = np.eye(len(linked)) / self._settings.give**2
        give[-1] = np.linalg.inv(self._products[linked][:, linked] + stiffness)
        return Reach(signals, sets, linked, give)

    def spreads(self, eqtls: GeneEqtls) -> np.ndarray:
        """By tissue, the standard deviation of the genetic expression."""
        placed = (eqtls.chance * (eqtls.mean**2 + eqtls.variance)).sum(axis=1)
        faint = eqtls.faint_count * eqtls.faint_variance
        return np.sqrt(placed + faint + self._settings.least_heritability).astype(float)

    def of_eqtls(self, eqtls: GeneEqtls, reach: Reach) -> np.ndarray:
        """Tissues by sets of signals by the columns of JointFit.claims."""
        variants, spreads = eqtls.variant, self.spreads(eqtls)
        scale = self._scale[variants] / spreads[:, None]
        mean = eqtls.mean * scale
        variance = eqtls.variance * scale**2 + (self._settings.misfit * mean) ** 2
        columns, ties = self._columns[variants], self._fitted[:, variants][reach.linked]
        bounds = np.append(np.flatnonzero(np.diff(eqtls.effect, prepend=-1)), len(variants))
        scores, ld, chance, mean, variance = (
            np.ascontiguousarray(array, np.float32)
            for array in (
                self._scores(reach, variants),
                columns @ columns.T - ties.T @ reach.give @ ties,
                eqtls.chance,
                mean,
                variance,
            )
        )
        log_bayes = follow_expression(scores, ld, bounds, chance, mean, variance, _SIGNED_Z)
        return self._table(log_bayes, eqtls, reach)

    def of_weights(self, weights: np.ndarray, eqtls: GeneEqtls, reach: Reach) -> np.ndarray:
        """As `of_eqtls`, if each column of `weights` held all the placed eQTLs exactly."""
        used = np.flatnonzero(weights.any(axis=1))
        columns, scaled = self._columns[used], weights[used] * self._scale[used, None]
        raw, seen = (
            ((columns.T @ w.astype(columns.dtype)) ** 2).sum(axis=0).astype(float) + 1e-30
            for w in (scaled * self._signals.spread[used, None], scaled)
        )
        ties = self._fitted[:, used][reach.linked] @ scaled
        taken = np.einsum("km,skh,hm->ms", ties, reach.give, ties)
        information = ((seen[:, None] - taken) / raw[:, None])[:, :, None]
        score = (self._scores(reach, used) @ scaled / np.sqrt(raw)).T[:, :, None]
        variance = (_GRID_SPREAD * _SIGNED_Z) ** 2
        inflation = 1 + variance * information
        fit = variance * score**2 + 2 * _SIGNED_Z * score - _SIGNED_Z**2 * information
        return self._table((fit / inflation - np.log(inflation)) / 2, eqtls, reach)

    def _scores(self, reach: Reach, variants: np.ndarray) -> np.ndarray:
        """With each set of signals put back."""
        amounts = reach.sets - reach.give @ self._unfitted[reach.linked]
        put_back = amounts @ self._fitted[:, variants][reach.linked]
        return self._signals.residual[variants] + put_back

    def _table(self, log_bayes: np.ndarray, eqtls: GeneEqtls, reach: Reach) -> np.ndarray:
        sets, linked = reach.sets, reach.linked
        if linked:
            # Making room may excuse a gene's eQTLs. It is no evidence of its own: with a large
            # slope it would fit any error in the LD.
            allowed = np.maximum(log_bayes[:, 0], np.log(self._settings.most_given))
            log_bayes[:, 0] = np.minimum(log_bayes[:, -1], allowed)
            sets, log_bayes = sets[:-1], log_bayes[:, :-1]
        # Each signal's Bayes factor as a variant was found with the others in place.
        overlap = (sets @ np.triu(self._products[linked][:, linked], 1) * sets).sum(axis=1)
        share = eqtls.faint_share
        left = self.left[:, eqtls.cis] @ share + 1 - share.sum()
        found = self.found[reach.signals][:, :, eqtls.cis] @ share
        return claim_table(
            log_bayes - (sets @ self.largest[linked] + overlap)[:, None],
            np.exp(-self.largest[reach.signals]),
            _SIGNED_Z,
            GENE_BINS,
            eqtls.faint_count.astype(float),
            np.sqrt(eqtls.faint_variance) / self.spreads(eqtls),
            np.log(SIZES),
            _UNSEEN @ left,
            found @ _UNSEEN.T,
            self._settings.uncontested,
        )


def _strongest(weights: np.ndarray) -> list[int]:
    return [int(k) for k in np.argsort(-weights, kind="stable") if weights[k] > _NEGLIGIBLE]
