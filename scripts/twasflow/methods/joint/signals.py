"""A window's independent association signals, found before any gene is considered.

z is R b plus noise of correlation R. The noise's variance is local: the polygenic background adds
to it by LD score, and a strong signal adds to it as far as its LD reaches.
"""

from dataclasses import dataclass

import numpy as np

from twasflow.methods.background import moving_mean
from twasflow.methods.joint.settings import SIZE_SPREAD, SIZES, JointSettings

# Numbers of neighbouring variants over which LD with a lead is averaged.
_NEAR, _FAR = 41, 151
# Of a reference's chance correlation, this share is taken to stay after shrinking.
_LEAST_REACH = 0.1
_MAX_SWEEPS, _SETTLED_Z = 20, 0.05
# A variant is tried as a lead if it has this chi-square, and is no twin of one tried before.
_HINT, _TWIN_R2 = 6, 0.8
# LD this far above chance is believed wherever it lies.
_CLEAR_CHI_SQUARE, _CLEAR_R2 = 25, 0.05
# The search weighs sizes on this coarse ladder of variances.
_VARIANCES = 12 * 6.0 ** np.arange(4)[:, None]
_LOG_WEIGHTS = np.log([0.5, 0.33, 0.12, 0.05])[:, None]


@dataclass(frozen=True)
class Association:
    z: np.ndarray
    # Variants by rank: R = columns columns'. An imputed variant's diagonal is under one.
    columns: np.ndarray
    # Each variant's variance of z with no signal.
    background: np.ndarray
    # Infinite where the LD is the study's own.
    reference_people: float


@dataclass(frozen=True)
class Surroundings:
    """How every variant relates to a lead."""

    lead: int
    # Its slope on the lead, and their squared correlation.
    slopes: np.ndarray
    r2: np.ndarray
    # The variants that may stand in for the lead.
    variants: np.ndarray
    # The share of the reference's LD with the lead that is believed.
    reach: np.ndarray
    # The noise that the signal adds, per unit of its chi-square.
    halo: np.ndarray


@dataclass
class Signal:
    around: Surroundings
    # The chi-square that it explains.
    strength: float
    # Its mean effects if it is real, and R times them, in units of the noise at the lead.
    mean: np.ndarray
    fitted: np.ndarray
    # What it takes out of z.
    taken: np.ndarray
    # That it is there at all, under the search's rates.
    odds: float = 0.0


@dataclass(frozen=True)
class Signals:
    found: list[Signal]
    # z with every signal taken out, in units of `spread`, each variant's standard deviation.
    residual: np.ndarray
    spread: np.ndarray
    information: np.ndarray
    # Whether the search ran out of hints before it ran out of room.
    complete: bool

    def log_bayes(self, signal: Signal) -> np.ndarray:
        """Of one effect in the signal's place: SIZES by its variants."""
        own = signal.around.variants
        score = self.residual[own] + signal.fitted[own]
        return _by_size(score, self.information[own], self.spread[own])

    def left_log_bayes(self) -> np.ndarray:
        """Of one more effect: SIZES by variants. Single precision serves what is left."""
        return _by_size(*np.array([self.residual, self.information, self.spread], np.float32))


def _by_size(score: np.ndarray, information: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The log Bayes factor of an effect of either sign."""
    means = SIZES[:, None].astype(score.dtype) / spread
    variances = (SIZE_SPREAD * means) ** 2
    shrunk = means / (1 + variances * information)
    pull = np.abs(shrunk * score)
    either_sign = pull + np.log((1 + np.exp(-2 * np.minimum(pull, 20))) / 2)
    return (
        _log_bayes(score, information, variances) - means * shrunk * information / 2 + either_sign
    )


def _log_bayes(score: np.ndarray, information: np.ndarray, variances: np.ndarray) -> np.ndarray:
    inflation = 1 + variances * information
    return (variances * score**2 / inflation - np.log(inflation)) / 2


def _weigh(
    score: np.ndarray, information: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each variant's log Bayes factor for holding an effect, and the effect's mean there."""
    variances = _VARIANCES / spread**2
    terms = _log_bayes(score, information, variances) + _LOG_WEIGHTS
    top = terms.max(axis=0)
    shares = np.exp(terms - top)
    total = shares.sum(axis=0)
    shrinkage = (shares * variances / (1 + variances * information)).sum(axis=0) / total
    return top + np.log(total), shrinkage * score


def find_signals(
    data: Association, rates: np.ndarray, hit: int | None, settings: JointSettings
) -> Signals:
    """Strongest first. `rates` are each variant's generous prior odds.

    The variant `hit` gets a signal even where the background would absorb it.
    """
    search = _Search(data, np.log(rates), settings)
    # A signal that later ones make needless is dropped, so there may be more tries than signals.
    for _ in range(2 * settings.max_signals):
        if len(search.found) == settings.max_signals or not search.add():
            break
        search.settle()
    complete = len(search.found) < settings.max_signals
    if not complete:
        search.absorb_the_rest()
    if hit is not None and search.left[hit] ** 2 > data.z[hit] ** 2 / 2:
        search.force(hit)
    spread = search.spread()
    found = sorted(search.found, key=lambda signal: -signal.strength)
    return Signals(found, search.left / spread, spread, search.information, complete)


class _Search:
    def __init__(self, data: Association, log_rates: np.ndarray, settings: JointSettings) -> None:
        self.data, self.log_rates, self.settings = data, log_rates, settings
        self.information = np.vecdot(data.columns, data.columns).astype(float)
        self.left, self.inflation = data.z.astype(float), 1.0
        self.found: list[Signal] = []
        self.tried = np.zeros(len(data.z), dtype=bool)

    def spread(self) -> np.ndarray:
        added = sum(signal.strength * signal.around.halo for signal in self.found)
        return np.sqrt(self.inflation * (self.data.background + added))

    def absorb_the_rest(self) -> None:
        """Nothing competes for a peak that is no signal, so every gene near it would count it."""
        peak = np.max((self.left / self.spread()) ** 2 / np.maximum(self.information, 1e-6))
        self.inflation = max(peak / self.settings.most_left, 1.0)
        self.settle()

    def add(self) -> bool:
        spread = self.spread()
        score = self.left / spread
        # The others would make room for a new signal in LD with them, as in a joint regression.
        free = np.maximum(1 - sum(s.around.r2 for s in self.found), self.settings.least_free)
        information = self.information * free
        hints = np.flatnonzero((score**2 > _HINT * information + 1e-9) & ~self.tried)
        if not len(hints):
            return False
        log_odds = _weigh(score[hints], information[hints], spread[hints])[0]
        log_odds += self.log_rates[hints]
        around = self._around(int(hints[log_odds.argmax()]))
        together = np.logaddexp.reduce(log_odds[around.r2[hints] >= self.settings.signal_r2])
        if together < np.log(self.settings.search_odds):
            return False
        self._start(around, information[around.lead])
        return True

    def force(self, lead: int) -> None:
        self._start(self._around(lead), self.information[lead])
        self._refit(self.found[-1])

    def _start(self, around: Surroundings, information: float) -> None:
        self.tried |= around.r2 > _TWIN_R2
        none, size = np.zeros(len(self.left)), self.left[around.lead] / information
        taken = around.slopes * around.reach * size * self.information[around.lead]
        self.left -= taken
        self.found.append(Signal(around, size**2 * information, none, none, taken))

    def settle(self) -> None:
        for _ in range(_MAX_SWEEPS):
            if max(map(self._refit, self.found)) < _SETTLED_Z:
                break
        for signal in [s for s in self.found if s.odds < self.settings.search_odds / 2]:
            self.left += signal.taken
            self.found = [other for other in self.found if other is not signal]

    def _around(self, lead: int) -> Surroundings:
        columns, people = self.data.columns, self.data.reference_people
        information = np.maximum(self.information, 1e-6)
        slopes = (columns @ columns[lead]).astype(float) / information[lead]
        explained = slopes**2 * information[lead]
        r2 = explained / information

        def mean_nearby(values: np.ndarray, count: int) -> np.ndarray:
            return moving_mean(values, count) / moving_mean(information, count)

        # Where LD with the lead is no more than chance in a sample of this size, it is chance.
        reach = 1 - (1 / people) / np.maximum(mean_nearby(explained, _FAR), 1 / people + 1e-12)
        reach[r2 > max(_CLEAR_CHI_SQUARE / people, _CLEAR_R2)] = 1
        partial = np.maximum(mean_nearby(explained * (1 - r2), _NEAR) - 1 / people, 0)
        missed = self.settings.untagged + self.settings.mismatched * np.isfinite(people)
        halo = np.maximum(reach, _LEAST_REACH) / people + missed * partial
        variants = np.flatnonzero(r2 >= self.settings.signal_r2)
        return Surroundings(lead, slopes, r2, variants, reach, halo)

    def _refit(self, signal: Signal) -> float:
        """Returns how far the fit moved."""
        self.left += signal.taken
        around, spread, columns = signal.around, self.spread(), self.data.columns
        variants, own = around.variants, spread[around.lead]
        # The signal's own part is scaled by one number, or uneven noise would move its peak.
        shape = around.slopes[variants] * self.left[around.lead]
        score = (self.left[variants] - shape) / spread[variants] + shape / own
        log_odds, means = _weigh(score, self.information[variants], spread[variants])
        log_odds += self.log_rates[variants]
        total = np.logaddexp.reduce(log_odds)
        signal.odds = float(np.exp(min(total, 100)))
        signal.mean = np.zeros(len(spread))
        # Even a doubtful signal is taken out whole, or every gene near it could count the rest.
        signal.mean[variants] = np.exp(log_odds - total) * means
        used = np.flatnonzero(np.abs(signal.mean) > 1e-5)
        direction = signal.mean[used].astype(columns.dtype) @ columns[used]
        signal.fitted = (columns @ direction).astype(float)
        signal.strength = float(signal.mean @ signal.fitted) * own**2
        before, signal.taken = signal.taken, signal.fitted * around.reach * own
        self.left -= signal.taken
        if log_odds.max() > log_odds[variants == around.lead][0] + 1:
            signal.around = self._around(int(variants[log_odds.argmax()]))
            return np.inf
        return float(np.abs(signal.taken - before).max() / own)


def parts_of(positions: np.ndarray, most: int) -> np.ndarray:
    """Number the parts of at most `most` neighbours that cuts at the widest gaps leave."""
    parts, todo = np.zeros(len(positions), int), [np.argsort(positions, kind="stable")]
    while todo:
        if len(own := todo.pop()) > most:
            left, right = np.split(own, [np.diff(positions[own]).argmax() + 1])
            parts[right] = parts.max() + 1
            todo += left, right
    return parts


def mixed_log_bayes(signals: Signals, signal: Signal) -> np.ndarray:
    """For each of the signal's variants, over all sizes."""
    variants = signal.around.variants
    score = signals.residual[variants] + signal.fitted[variants]
    return _weigh(score, signals.information[variants], signals.spread[variants])[0]
