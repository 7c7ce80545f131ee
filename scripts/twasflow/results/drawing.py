"""A figure as a list of marks, in pixels from the top left.

A genome-wide report draws hundreds of loci, and matplotlib takes over ten times as long for each.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from twasflow.results.colours import INK

Anchor = Literal["start", "middle", "end"]
# Some capitals are wider in Helvetica.
_MARGIN, _BOLD = 1.05, 1.12
# In units of the font's size, for DejaVu Sans, which is wide: a reader's machine chooses its own.
_LETTER_WIDTHS = {
    letter: width
    for width, letters in {
        0.3: "'IJijl",
        0.35: " ,-./:;\\f|",
        0.4: "!()[]rt",
        0.55: '"*_`?Lcsz',
        0.6: "FPTYakovxy",
        0.64: "$0123456789EKSbdeghnpqu{}",
        0.7: "ABCRVXZ",
        0.75: "HNU",
        0.8: "&DGOQ",
        0.85: "#+<=>M^w~\N{MINUS SIGN}",
    }.items()
    for letter in letters
}
Outline = tuple[tuple[float, float], ...]
DIAMOND: Outline = ((0, 1), (1, 0), (0, -1), (-1, 0))
UP: Outline = ((-1, 0.85), (1, 0.85), (0, -0.85))
DOWN: Outline = ((-1, -0.85), (1, -0.85), (0, 0.85))


@dataclass(slots=True)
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
    rows = np.empty((np.broadcast(*columns).size, len(columns)))
    for at, column in enumerate(columns):
        rows[:, at] = column
    return rows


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

    def segments(self, rows: list[tuple[float, ...]]) -> None:
        self.add(Lines(np.array(rows), INK, 0.8, False))

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, diameter: float) -> None:
        """Of dots that all but cover each other one is kept, which bounds a figure's size."""
        centres = _rows(x, y)
        if not len(centres):
            return
        cells = np.round(centres / (diameter / 3)) @ np.array([1e5, 1])
        self.add(Dots(centres[np.unique(cells, return_index=True)[1]], colour, diameter))

    def boxes(self, *sides: ArrayLike, colour: str) -> None:
        self.add(Boxes(_rows(*sides), colour))

    def rectangles(self, rows: list[tuple[float, ...]], colour: str) -> None:
        self.add(Boxes(np.array(rows), colour))


@lru_cache(maxsize=1 << 16)
def text_width(text: str, size: float, bold: bool = False) -> float:
    return _MARGIN * _BOLD**bold * size * sum(_LETTER_WIDTHS.get(letter, 1) for letter in text)


def shorten(text: str, room: float, size: float, bold: bool = False) -> str:
    """Cut from the middle, since names of tissues and genes often differ only at the end."""
    short, kept = text, min(len(text), 200)
    while kept > 2 and text_width(short, size, bold) > room:
        kept -= 1
        short = f"{text[: (kept + 1) // 2]}…{text[-(kept // 2) :]}"
    return short
