"""A figure as a list of marks, in pixels from the top left.

A genome-wide report draws hundreds of loci, and matplotlib takes over ten times as long for each.
"""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import matplotlib
import numpy as np
from matplotlib.ft2font import FT2Font
from numpy.typing import ArrayLike

from twasflow.results.colours import INK

Anchor = Literal["start", "middle", "end"]
# Some capitals are wider in Helvetica.
_MARGIN = 1.05
Outline = tuple[tuple[float, float], ...]
DIAMOND: Outline = ((0, 1), (1, 0), (0, -1), (-1, 0))
UP: Outline = ((-1, 0.85), (1, 0.85), (0, -0.85))
DOWN: Outline = ((-1, -0.85), (1, -0.85), (0, 0.85))


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    text: str
    size: float = 11
    anchor: Anchor = "start"
    colour: str = INK
    bold: bool = False
    # Reads from bottom to top.
    upright: bool = False
    italic: bool = False


@dataclass(frozen=True)
class Lines:
    # Rows of x0, y0, x1, y1.
    ends: np.ndarray
    colour: str
    width: float
    dashed: bool


@dataclass(frozen=True)
class Dots:
    centres: np.ndarray
    colour: str
    diameter: float


@dataclass(frozen=True)
class Boxes:
    # Rows of x, y, width, height.
    boxes: np.ndarray
    colour: str


@dataclass(frozen=True)
class Shape:
    x: float
    y: float
    radius: float
    colour: str
    outline: Outline = DIAMOND

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.x, self.y]) + self.radius * np.array(self.outline)


Mark = Text | Lines | Dots | Boxes | Shape


def _rows(*columns: ArrayLike) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, columns))).astype(float)


@dataclass
class Figure:
    title: str
    width: float
    height: float = 0
    marks: list[Mark] = field(default_factory=list)

    def add(self, mark: Mark) -> None:
        self.marks.append(mark)

    def lines(
        self, *ends: ArrayLike, colour: str = INK, width: float = 0.8, dashed: bool = False
    ) -> None:
        self.add(Lines(_rows(*ends), colour, width, dashed))

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, diameter: float) -> None:
        """Of dots that all but cover each other one is kept, which bounds a figure's size."""
        centres = _rows(x, y)
        cells = np.round(centres / (diameter / 3)) @ np.array([1e5, 1])
        self.add(Dots(centres[np.unique(cells, return_index=True)[1]], colour, diameter))

    def boxes(self, *sides: ArrayLike, colour: str) -> None:
        self.add(Boxes(_rows(*sides), colour))


@cache
def _font(bold: bool) -> FT2Font:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", name)))
    font.set_size(1, 72)
    return font


@cache
def _letter_width(letter: str, bold: bool) -> float:
    font = _font(bold)
    if not font.get_char_index(ord(letter)):
        return 1.0
    return font.load_char(ord(letter)).linearHoriAdvance / 2**16


def text_width(text: str, size: float, bold: bool = False) -> float:
    """Measured in matplotlib's font, which is wide: a reader's machine chooses its own."""
    return _MARGIN * size * sum(_letter_width(letter, bold) for letter in text)


def shorten(text: str, room: float, size: float, bold: bool = False) -> str:
    """Cut from the middle, since names of tissues and genes often differ only at the end."""
    short, kept = text, min(len(text), 200)
    while kept > 2 and text_width(short, size, bold) > room:
        kept -= 1
        short = f"{text[: (kept + 1) // 2]}…{text[-(kept // 2) :]}"
    return short
