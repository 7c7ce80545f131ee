"""Scales, axes, keys, and the placing of labels so that none overlaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twasflow.results.colours import MUTED
from twasflow.results.drawing import Figure, Text, text_width

MINUS_LOG_P = "\N{MINUS SIGN}log10 p"
# Past this, a few huge peaks would flatten all the others on a linear axis.
_MOST_ON_A_LINEAR_AXIS = 60


@dataclass(frozen=True)
class Scale:
    """Maps values from low to high onto pixels from start to stop."""

    low: float
    high: float
    start: float
    stop: float
    square_root: bool = False

    def __call__(self, values: ArrayLike) -> np.ndarray:
        share = (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)
        return self.start + (np.sqrt(share) if self.square_root else share) * (
            self.stop - self.start
        )

    def ticks(self, spacing: float) -> list[float]:
        """Round values, at least `spacing` pixels apart."""
        if self.square_root:
            ticks = [0.0]
            for value in np.outer(10.0 ** np.arange(7), [1, 2, 5]).ravel():
                if value <= self.high and abs(self(value) - self(ticks[-1])) >= spacing:
                    ticks.append(value)
            return ticks
        least = (self.high - self.low) * spacing / abs(self.stop - self.start)
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        return list(step * np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1) + 0)


def p_scale(highest: float, bottom: float, top: float) -> Scale:
    return Scale(0, 1.06 * highest, bottom, top, bool(highest > _MOST_ON_A_LINEAR_AXIS))


def _number(value: float) -> str:
    return f"{value:g}".replace("-", "\N{MINUS SIGN}")


def left_axis(figure: Figure, scale: Scale, x: float, title: str) -> None:
    ticks = scale.ticks(24)
    figure.lines(x, scale.start, x, scale.stop)
    figure.lines(x - 4, scale(ticks), x, scale(ticks))
    for tick in ticks:
        figure.add(Text(x - 7, float(scale(tick)), _number(tick), 10, "end"))
    title += " (square-root scale)" * scale.square_root
    figure.add(Text(x - 48, (scale.start + scale.stop) / 2, title, anchor="middle", upright=True))


def bottom_axis(figure: Figure, scale: Scale, y: float, title: str, spacing: float = 55) -> None:
    ticks = scale.ticks(spacing)
    figure.lines(scale.start, y, scale.stop, y)
    figure.lines(scale(ticks), y, scale(ticks), y + 4)
    for tick in ticks:
        figure.add(Text(float(scale(tick)), y + 13, _number(tick), 10, "middle"))
    figure.add(Text((scale.start + scale.stop) / 2, y + 29, title, anchor="middle"))


def colour_key(
    figure: Figure, x: float, y: float, ramp: Sequence[str], low: str, high: str
) -> None:
    figure.add(Text(x, y, low, 10, colour=MUTED))
    x += text_width(low, 10) + 3
    for number, colour in enumerate(ramp):
        figure.boxes(x + 8 * number, y - 4, 8, 8, colour=colour)
    figure.add(Text(x + 8 * len(ramp) + 4, y, high, 10, colour=MUTED))


def spread(wanted: np.ndarray, sizes: np.ndarray, low: float, high: float) -> np.ndarray:
    """Centres for labels along a line, in the order of `wanted` (ascending) and close to it."""
    offsets = np.cumsum(sizes) - sizes / 2
    # Less their offsets the centres must not fall: pool neighbours that do.
    pools: list[list[float]] = []
    for value in wanted - offsets:
        pools.append([value])
        while len(pools) > 1 and np.mean(pools[-2]) > np.mean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    starts = np.array([np.mean(pool) for pool in pools for _ in pool])
    return starts.clip(low, high - sizes.sum()) + offsets


def lanes(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A lane for each interval, such that those in one lane are apart."""
    chosen, ends = np.zeros(len(starts), dtype=int), np.full(len(starts), -np.inf)
    for number in np.argsort(starts, kind="stable"):
        chosen[number] = np.argmax(ends < starts[number])
        ends[chosen[number]] = stops[number]
    return chosen
