"""Scales, axes, keys, and the placing of labels so that none overlaps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twasflow.results.colours import MUTED
from twasflow.results.drawing import Figure, Text, shorten, text_width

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
        least = (self.high - self.low) / max(int(abs(self.stop - self.start) / spacing), 1)
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(each * unit for each in (1, 2, 5, 10) if each * unit >= least * (1 - 1e-9))
        numbers = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [number * step for number in numbers]


def p_scale(highest: float, bottom: float, top: float) -> Scale:
    return Scale(0, 1.06 * highest, bottom, top, bool(highest > _MOST_ON_A_LINEAR_AXIS))


def _number(value: float) -> str:
    return f"{value:g}".replace("-", "\N{MINUS SIGN}")


def heading(figure: Figure, x: float, y: float, letter: str, title: str, room: float) -> None:
    figure.add(Text(x, y, letter, 13, bold=True))
    figure.add(Text(x + 14, y, shorten(title, room - 14, 11)))


def left_axis(figure: Figure, scale: Scale, x: float, title: str) -> None:
    ticks = scale.ticks(20)
    levels = scale(ticks).tolist()
    figure.segments([(x, scale.start, x, scale.stop), *((x - 4, y, x, y) for y in levels)])
    for tick, y in zip(ticks, levels, strict=True):
        figure.add(Text(x - 7, y, _number(tick), 10, "end"))
    title += " (square-root scale)" * scale.square_root
    x -= 15 + max(20, *(text_width(_number(tick), 10) for tick in ticks))
    figure.add(Text(max(x, 7), (scale.start + scale.stop) / 2, title, 10, "middle", upright=True))


def bottom_axis(figure: Figure, scale: Scale, y: float, title: str, spacing: float = 55) -> None:
    ticks = scale.ticks(spacing)
    places = scale(ticks).tolist()
    figure.segments([(scale.start, y, scale.stop, y), *((x, y, x, y + 4) for x in places)])
    for tick, x in zip(ticks, places, strict=True):
        figure.add(Text(x, y + 13, _number(tick), 10, "middle"))
    figure.add(Text((scale.start + scale.stop) / 2, y + 27, title, 10, "middle"))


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
    # Less their offsets, the centres must not fall. Halfway between pushing the labels one way and
    # the other, the largest shift is least.
    bare = wanted - offsets
    middle = (np.maximum.accumulate(bare) + np.minimum.accumulate(bare[::-1])[::-1]) / 2
    return middle.clip(low, high - sizes.sum()) + offsets


def lanes(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A lane for each interval, such that those in one lane are apart."""
    chosen, ends = np.zeros(len(starts), dtype=int), [-math.inf] * len(starts)
    for start, number, stop in sorted(
        zip(starts.tolist(), range(len(starts)), stops.tolist(), strict=True)
    ):
        chosen[number] = lane = next(at for at, end in enumerate(ends) if end < start)
        ends[lane] = stop
    return chosen
