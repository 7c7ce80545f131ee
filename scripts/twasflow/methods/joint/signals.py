"""A window's independent association signals, found before any gene is considered.

z is R b plus noise of correlation R. The noise's variance is local: the polygenic background adds
to it by LD score, and a strong signal adds to it as far as its LD reaches. Numbers in brackets cite
docs/model.md.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from twasflow.constants import CONSTANTS
from twasflow.data.gwas import HIT_Z
from twasflow.methods.joint.settings import SETTINGS, START
from twasflow.methods.linkage import Conditional, beyond_chance, reliability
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
    positions: np.ndarray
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

    @property
    def believed(self) -> np.ndarray:
        return self.covariance * self.reliability


@dataclass(eq=False)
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
    # The probability of each of `ld.variants` (18).
    pip: np.ndarray = field(default_factory=lambda: np.empty(0))
    # If it is genome-wide significant, the probability that some variant causes that (19).
    hit_probability: float | None = None

    @property
    def is_fitted(self) -> bool:
        return bool(self.mean.any())


def log_bayes(
    score: np.ndarray, information: np.ndarray | float, variance: float | np.ndarray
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
        # A signal that later ones make needless is dropped, and its place is not tried again.
        self._tried = np.zeros(len(data.z), dtype=bool)
        while self._add(data.observed):
            self._settle()
        for signal in self.found:
            signal.pip = self._place(signal)
        # Several weak variants can add up to a peak at an imputed one. A gene with an eQTL there
        # would count it in its favour, so it needs rivals too.
        while self._add(~data.observed & (self.information > CONSTANTS.least_imputed_variance)):
            self._refit(signal := self.found[-1])
            if self._own_log_odds()[-1] < np.log(SETTINGS.least_odds):
                self._drop(signal)
                continue
            # Its z is made of tested variants', so the closest of those stand in, however weak.
            least = SETTINGS.signal_r2 * signal.ld.r2[data.observed].max()
            signal.ld = replace(signal.ld, variants=np.flatnonzero(signal.ld.r2 >= least))
            signal.pip = self._place(signal)
        self._mark_hits()

    @property
    def noise_sd(self) -> np.ndarray:
        return np.sqrt(self._data.background + self._ld_error)

    @property
    def products(self) -> np.ndarray:
        """Of each two signals' effects, through R and in units of the noise."""
        shape = len(self.found), len(self.left)
        means = np.reshape([signal.mean for signal in self.found], shape)
        products = means @ np.reshape([signal.fitted for signal in self.found], shape).T
        # The floor keeps the matrix regular where two signals are all but the same.
        return (products + products.T) / 2 + 1e-6 * np.eye(len(means))

    @property
    def echoes(self) -> np.ndarray:
        """For each hit that was taken for noise, each signal's share of that noise (19)."""
        shares, variance = np.zeros((len(self.found),) * 2), self.noise_sd**2
        for row, hit in zip(shares, self.found, strict=True):
            if not hit.is_fitted:
                at = hit.ld.lead
                row[:] = [s.is_fitted * s.strength * s.ld.inflation[at] for s in self.found]
                row *= (hit.hit_probability or 0) / variance[at]
        return shares

    def lead(self, signal: Signal) -> int:
        """The likeliest variant, and one that the GWAS tested if the credible set has any."""
        tested = credible_set(signal.pip) & self._data.observed[signal.ld.variants]
        pip = signal.pip * tested if tested.any() else signal.pip
        # Of exact proxies the first leads, whatever the rounding.
        return int(signal.ld.variants[np.argmax(pip > pip.max() * 0.999)])

    def _add(self, eligible: np.ndarray) -> bool:
        sd = self.noise_sd
        # The others would make room for a new signal in LD with them, as in a joint regression.
        free = np.maximum(1 - sum(signal.ld.r2 for signal in self.found), SETTINGS.least_free)
        score, information = self.left / sd, self.information * free
        variance = np.maximum(score**2 / information, SETTINGS.least_variance / sd**2)
        log_odds = log_bayes(score, information, variance) + self._log_rates
        log_odds[self._tried] = -np.inf
        leads = np.where(eligible & (len(self.found) < CONSTANTS.most_signals), log_odds, -np.inf)
        # A lower peak with many proxies may have the odds that the highest lacks.
        while leads.max() > np.log(SETTINGS.negligible):
            ld = self._linkage(int(leads.argmax()))
            if np.logaddexp.reduce(log_odds[ld.variants]) > np.log(SETTINGS.least_odds):
                self._start(ld, self.left[ld.lead] / information[ld.lead])
                return True
            leads[ld.variants] = -np.inf
        return False

    def _mark_hits(self) -> None:
        """Select the significant signals forwards, and add one for any hit that is left (19)."""
        data = self._data
        given = Conditional(data.z, self.information, lambda at: data.columns @ data.columns[at])
        # A hit must stand clear of what the reference's sampling leaves of the signals.
        noise = 1 + data.ld_error + sum(s.strength for s in self.found) / data.reference_people
        significant = data.observed & data.in_block & (np.abs(data.z) > HIT_Z)
        least = np.maximum(HIT_Z**2, CONSTANTS.peak_z**2 * noise)
        waiting = {signal: self.lead(signal) for signal in self.found}
        while len(self.found) <= CONSTANTS.most_signals:
            clear = np.where(given.chi_square > least, given.chi_square, 0)
            if ready := [signal for signal, lead in waiting.items() if clear[lead]]:
                signal = max(ready, key=lambda signal: clear[waiting[signal]])
                hit = waiting[signal]
            elif (clear := clear * significant).any():
                hit = int(clear.argmax())
                linked = [each for each in waiting if each.ld.r2[hit] >= SETTINGS.signal_r2]
                linked = linked or [self._unfitted(hit, given.chi_square)]
                signal = max(linked, key=lambda signal: signal.ld.r2[hit])
            else:
                break
            evidence = log_bayes(np.sqrt(clear[hit] / noise[hit]), 1, HIT_Z**2)
            signal.hit_probability = float(expit(evidence + np.log(START.variant_rates[1])))
            waiting.pop(signal, None)
            given.add(self.lead(signal))

    def _unfitted(self, hit: int, chi_square: np.ndarray) -> Signal:
        """A hit that the search took for noise, or for a part of others. It is only listed."""
        ld, none = self._linkage(hit), np.zeros(len(self.left))
        score = np.sqrt(chi_square * self._data.observed)[ld.variants]
        pip = self._shares(ld, score, 1)
        self.found.append(Signal(ld, float(chi_square[hit]), none, none, none, pip=pip))
        return self.found[-1]

    def _start(self, ld: Linkage, size: float) -> None:
        self._tried |= ld.r2 > CONSTANTS.proxy_r2
        none = np.zeros(len(self.left))
        signal = Signal(ld, float(size * self.left[ld.lead]), size * ld.believed, none, none)
        self.found.append(signal)
        self.left -= signal.removed
        self._ld_error += signal.strength * ld.inflation

    def _drop(self, signal: Signal) -> None:
        self.found.remove(signal)
        self.left += signal.removed
        self._ld_error -= signal.strength * signal.ld.inflation

    def _settle(self) -> None:
        while self.found:
            for _ in range(CONSTANTS.most_sweeps):
                if max(self._refit(signal, True) for signal in self.found) < SETTINGS.settled_z:
                    break
            log_odds = self._own_log_odds()
            if log_odds.min() > np.log(SETTINGS.least_odds / 2):
                break
            self._drop(self.found[log_odds.argmin()])

    def _own_log_odds(self) -> np.ndarray:
        """Two signals can hold each other up, so each is judged with the others' sizes free."""
        products = self.products
        borrowed = products.diagonal() - 1 / np.linalg.inv(products).diagonal()
        return np.array([signal.log_odds for signal in self.found]) - borrowed / 2

    def _linkage(self, lead: int) -> Linkage:
        data, people, weights = self._data, self._data.reference_people, self.information
        covariance = (data.columns @ data.columns[lead]).astype(float)
        r2 = np.minimum(covariance**2 / weights / weights[lead], 1)
        believed = reliability(r2, weights, data.positions - data.positions[lead], people)
        partial = beyond_chance(r2 * (1 - r2), weights, people)
        inflation = believed / people + SETTINGS.untagged * partial
        variants = np.flatnonzero((r2 >= SETTINGS.signal_r2) | (np.arange(len(r2)) == lead))
        return Linkage(lead, covariance, r2, believed, inflation, variants)

    def _refit(self, signal: Signal, may_move: bool = False) -> float:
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
        if moved := may_move and log_odds.max() > log_odds[variants == ld.lead][0] + 1:
            signal.ld = self._linkage(int(variants[log_odds.argmax()]))
        self._ld_error += signal.strength * signal.ld.inflation
        return np.inf if moved else float(np.abs(signal.removed - before).max() / own)

    def _place(self, signal: Signal) -> np.ndarray:
        """The probability of each of its variants, with the other signals' sizes left free (18)."""
        variants, z = signal.ld.variants, self.left + signal.removed
        score, information = z[variants], self.information[variants]
        if others := [other.ld for other in self.found if other is not signal]:
            leads, believed = [ld.lead for ld in others], np.array([ld.believed for ld in others])
            shared, among = believed[:, variants], believed[:, leads]
            ridge = np.diag(CONSTANTS.residual_floor * self.information[leads])
            slopes = np.linalg.solve((among + among.T) / 2 + ridge, shared)
            score = score - z[leads] @ slopes
            free = information - (slopes * shared).sum(axis=0)
            information = np.maximum(free, CONSTANTS.ridge * information)
        return self._shares(signal.ld, score, information)

    def _shares(
        self, ld: Linkage, score: np.ndarray, information: np.ndarray | float
    ) -> np.ndarray:
        """(18), from the z of each of `ld.variants` given the other signals."""
        lead, variants, gross = ld.lead, ld.variants, SETTINGS.gross_errors
        noise = self._data.background[lead] + self._ld_error[lead] / np.array([[1], [gross]])
        variance = max((score**2 / information).max(), SETTINGS.least_variance) / noise
        _, places = log_sum_and_shares(log_bayes(score / np.sqrt(noise), information, variance))
        # An imputed variant is no surer than its imputation. The rest goes to the proxies by LD.
        quality = np.minimum(self.information[variants], 1)
        kept = np.array([1 - gross, gross]) @ places * quality
        proxies = ld.r2[variants] * quality
        return kept + max(1 - kept.sum(), 0) * proxies / proxies.sum()
