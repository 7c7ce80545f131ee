"""A window's independent association signals, found before any gene is considered.

z is R b plus noise of correlation R. The noise's variance is local: the polygenic background adds
to it by LD score, and a strong signal adds to it as far as its LD reaches. Numbers in brackets cite
docs/model.md.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from twasflow.constants import CONSTANTS
from twasflow.data.gwas import HIT_Z
from twasflow.methods.joint.settings import SETTINGS, START
from twasflow.methods.linkage import Conditional, local_mean, reliability
from twasflow.methods.posterior import credible_set, log_sum_and_shares


@dataclass(frozen=True)
class Association:
    """Arrays are by variant."""

    z: np.ndarray
    # R = columns columns'. An imputed variant's diagonal is under one.
    columns: np.ndarray
    # The variance of z with no signal, and what the error of the LD with other windows adds.
    background: np.ndarray
    ld_error: np.ndarray
    # Whether the GWAS tested it, and whether it lies in the block.
    observed: np.ndarray
    in_block: np.ndarray
    # Infinite where the LD is the study's own.
    reference_people: float


@dataclass(frozen=True)
class Linkage:
    """How every variant relates to a signal's lead."""

    lead: int
    covariance: np.ndarray
    r2: np.ndarray
    # The share of the reference's LD that is believed (13).
    reliability: np.ndarray
    # The variance that the signal adds to z, per unit of its chi-square (14).
    inflation: np.ndarray
    # The variants that may stand in for the lead.
    variants: np.ndarray


@dataclass
class Signal:
    ld: Linkage
    # The chi-square that it explains, and what it takes out of z.
    strength: float
    removed: np.ndarray
    # Its mean effects if it is real, and R times them, in units of the noise at the lead.
    mean: np.ndarray
    fitted: np.ndarray
    # That it is there at all, at the starting rates.
    log_odds: float = 0.0
    # If it is genome-wide significant, the probability that some variant causes that (19).
    hit_probability: float | None = None


def log_bayes(
    score: np.ndarray, information: np.ndarray, variance: float | np.ndarray
) -> np.ndarray:
    """Of a normal effect with mean zero (16). `score` is z over the noise's deviation."""
    inflation = 1 + variance * information
    return (variance * score**2 / inflation - np.log(inflation)) / 2


class Signals:
    """The search (17). `rates` are each variant's prior odds of an effect."""

    def __init__(self, data: Association, rates: np.ndarray) -> None:
        self._data, self._log_rates = data, np.log(rates)
        self.information = np.maximum(np.vecdot(data.columns, data.columns).astype(float), 1e-6)
        self.left, self.found = data.z.astype(float), list[Signal]()
        self._ld_error = data.ld_error.astype(float)
        self._tried = np.zeros(len(data.z), dtype=bool)
        # A signal that later ones make needless is dropped, and its place is not tried again.
        while len(self.found) < CONSTANTS.most_signals and self._add():
            self._settle()
        self.places = [self._place(signal) for signal in self.found]
        self._tried[:] = False
        while self._add_hit():
            self.places = [self._place(signal) for signal in self.found]

    @property
    def noise_sd(self) -> np.ndarray:
        return np.sqrt(self._data.background + self._ld_error)

    @cached_property
    def products(self) -> np.ndarray:
        """Of each two signals' effects, through R and in units of the noise."""
        shape = len(self.found), len(self.left)
        means = np.reshape([signal.mean for signal in self.found], shape)
        products = means @ np.reshape([signal.fitted for signal in self.found], shape).T
        return (products + products.T) / 2 + 1e-12 * np.eye(len(means))

    @property
    def correlations(self) -> np.ndarray:
        return self.products / np.sqrt(np.outer(*[self.products.diagonal()] * 2))

    def lead(self, number: int) -> int:
        """The likeliest variant, and one that the GWAS tested if the credible set has any."""
        places, variants = self.places[number], self.found[number].ld.variants
        tested = credible_set(places) & self._data.observed[variants]
        places = places * tested if tested.any() else places
        # Of exact proxies the first leads, whatever the rounding.
        return int(variants[np.argmax(places > places.max() * 0.999)])

    def reorder(self, order: np.ndarray) -> None:
        self.found, self.places = [self.found[k] for k in order], [self.places[k] for k in order]

    def _add(self) -> bool:
        sd = self.noise_sd
        # The others would make room for a new signal in LD with them, as in a joint regression.
        free = np.maximum(1 - sum(signal.ld.r2 for signal in self.found), SETTINGS.least_free)
        score, information = self.left / sd, self.information * free
        variance = np.maximum(score**2 / information, SETTINGS.least_variance / sd**2)
        log_odds = log_bayes(score, information, variance) + self._log_rates
        log_odds[self._tried | ~self._data.observed] = -np.inf
        ld = self._linkage(int(log_odds.argmax()))
        if np.logaddexp.reduce(log_odds[ld.variants]) < np.log(SETTINGS.least_odds):
            return False
        self._start(ld, self.left[ld.lead] / information[ld.lead])
        return True

    def _add_hit(self) -> bool:
        """Mark the significant signals, and add one for a hit that is left given them (19)."""
        data, leads = self._data, [self.lead(number) for number in range(len(self.found))]
        own = data.observed & data.in_block
        given = Conditional(data.z, self.information, lambda at: data.columns @ data.columns[at])
        # A hit must stand clear of what the reference's sampling leaves of the signals.
        noise = 1 + data.ld_error + sum(s.strength for s in self.found) / data.reference_people
        least = np.maximum(HIT_Z**2, CONSTANTS.peak_z**2 * noise)
        # And one that the signals' other variants explain needs no new signal.
        unexplained = own & (self.left**2 > SETTINGS.least_variance * noise)
        for signal in self.found:
            signal.hit_probability = None
        while True:
            chi_square = given.chi_square
            clear = chi_square > least
            waiting = [k for k, signal in enumerate(self.found) if signal.hit_probability is None]
            if ready := [k for k in waiting if clear[leads[k]]]:
                number = max(ready, key=lambda k: chi_square[leads[k]])
                hit = leads[number]
            elif (hits := np.flatnonzero(clear & own)).size:
                hit = hits[chi_square[hits].argmax()]
                number = max(waiting, key=lambda k: self.found[k].ld.r2[hit], default=-1)
                if number < 0 or self.found[number].ld.r2[hit] < SETTINGS.signal_r2:
                    if unexplained[hit]:
                        break
                    least[hit] = np.inf
                    continue
            else:
                return False
            evidence = log_bayes(np.sqrt(chi_square[hit] / noise[hit]), np.ones(1), HIT_Z**2)[0]
            self.found[number].hit_probability = expit(evidence + np.log(START.variant_rates[1]))
            given.add(leads[number])
        if self._tried[hit] or len(self.found) >= CONSTANTS.most_signals:
            return False
        self._start(self._linkage(int(hit)), self.left[hit] / self.information[hit])
        self._refit(self.found[-1])
        return True

    def _start(self, ld: Linkage, size: float) -> None:
        self._tried |= ld.r2 > CONSTANTS.proxy_r2
        removed, none = size * ld.covariance * ld.reliability, np.zeros(len(self.left))
        self.found.append(Signal(ld, float(size * self.left[ld.lead]), removed, none, none))
        self.left -= removed
        self._ld_error += self.found[-1].strength * ld.inflation

    def _settle(self) -> None:
        for _ in range(CONSTANTS.most_sweeps):
            if max(map(self._refit, self.found)) < SETTINGS.settled_z:
                break
        kept: list[Signal] = []
        for signal in sorted(self.found, key=lambda signal: -signal.strength):
            lead, sign = signal.ld.lead, signal.removed[signal.ld.lead]
            repeats = any(
                s.ld.r2[lead] > CONSTANTS.proxy_r2 and s.removed[lead] * sign > 0 for s in kept
            )
            if signal.log_odds > np.log(SETTINGS.least_odds / 2) and not repeats:
                kept.append(signal)
            else:
                self.left += signal.removed
                self._ld_error -= signal.strength * signal.ld.inflation
        dropped, self.found = len(kept) < len(self.found), kept
        if dropped and kept:
            self._settle()

    def _linkage(self, lead: int) -> Linkage:
        columns, people, weights = self._data.columns, self._data.reference_people, self.information
        covariance = (columns @ columns[lead]).astype(float)
        r2 = np.minimum(covariance**2 / weights / weights[lead], 1)
        believed = reliability(r2, weights, people)
        partial = np.maximum(
            local_mean(r2 * (1 - r2), weights, SETTINGS.untagged_neighbours) - 1 / people, 0
        )
        inflation = (
            np.maximum(believed, SETTINGS.least_reliability) / people + SETTINGS.untagged * partial
        )
        variants = np.flatnonzero((r2 >= SETTINGS.signal_r2) | (np.arange(len(r2)) == lead))
        return Linkage(lead, covariance, r2, believed, inflation, variants)

    def _refit(self, signal: Signal) -> float:
        """One single-effect regression. Returns how far the fit moved."""
        self.left += signal.removed
        ld, sd, columns = signal.ld, self.noise_sd, self._data.columns
        variants, own, information = ld.variants, sd[ld.lead], self.information[ld.variants]
        # The signal's own part is scaled by one number, or uneven noise would move its peak.
        shape = ld.covariance[variants] * self.left[ld.lead] / self.information[ld.lead]
        score = (self.left[variants] - shape) / sd[variants] + shape / own
        variance = max((score**2 / information).max(), SETTINGS.least_variance / own**2)
        log_odds = log_bayes(score, information, variance) + self._log_rates[variants]
        total, places = log_sum_and_shares(log_odds)
        signal.log_odds, signal.mean = float(total), np.zeros(len(sd))
        # Even a doubtful signal is taken out whole, or every gene near it could count the rest.
        signal.mean[variants] = places * score * variance / (1 + variance * information)
        used = np.flatnonzero(np.abs(signal.mean) > 1e-5)
        signal.fitted = (
            columns @ (signal.mean[used].astype(columns.dtype) @ columns[used])
        ).astype(float)
        self._ld_error -= signal.strength * ld.inflation
        signal.strength = float(signal.mean @ signal.fitted) * own**2
        before, signal.removed = signal.removed, signal.fitted * ld.reliability * own
        self.left -= signal.removed
        if moved := log_odds.max() > log_odds[variants == ld.lead][0] + 1:
            signal.ld = self._linkage(int(variants[log_odds.argmax()]))
        self._ld_error += signal.strength * signal.ld.inflation
        return np.inf if moved else float(np.abs(signal.removed - before).max() / own)

    def _place(self, signal: Signal) -> np.ndarray:
        """The probability of each of its variants, with the other signals' sizes left free (18)."""
        variants, z = signal.ld.variants, self.left + signal.removed
        score, information = z[variants], self.information[variants]
        if others := [other.ld for other in self.found if other is not signal]:
            leads = [ld.lead for ld in others]
            shared, among = (
                np.array([ld.covariance[at] * ld.reliability[at] for ld in others])
                for at in (variants, leads)
            )
            ridge = np.diag(CONSTANTS.residual_floor * self.information[leads])
            slopes = np.linalg.solve((among + among.T) / 2 + ridge, shared)
            score = score - z[leads] @ slopes
            free = information - (slopes * shared).sum(axis=0)
            information = np.maximum(free, CONSTANTS.ridge * information)
        lead, gross = signal.ld.lead, SETTINGS.gross_error_rate
        errors = self._ld_error[lead] * np.array([[1], [SETTINGS.gross_error_factor]])
        noise = self._data.background[lead] + errors
        variance = max((score**2 / information).max(), SETTINGS.least_variance) / noise
        _, places = log_sum_and_shares(log_bayes(score / np.sqrt(noise), information, variance))
        # An imputed variant is no surer than its imputation. The rest goes to the proxies by LD.
        quality = np.minimum(self.information[variants], 1)
        kept, proxies = (
            np.array([1 - gross, gross]) @ places * quality,
            signal.ld.r2[variants] * quality,
        )
        return kept + max(1 - kept.sum(), 0) * proxies / proxies.sum()
