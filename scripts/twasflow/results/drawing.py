"""A figure as a list of marks, in pixels from the top left. Genome-wide runs draw hundreds."""

import unicodedata
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from twasflow.results.colours import INK

Anchor = Literal["start", "middle", "end"]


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
class Diamond:
    x: float
    y: float
    radius: float
    colour: str

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.x, self.y]) + self.radius * np.array(
            [(0, 1), (1, 0), (0, -1), (-1, 0)]
        )


Mark = Text | Lines | Dots | Boxes | Diamond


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


def _letter_width(letter: str) -> float:
    if letter in "ijlI.,:;|'!()ft- ":
        return 0.42
    if letter in "MWmw@%" or unicodedata.east_asian_width(letter) in "WF":
        return 1.02
    return 0.65 if letter.islower() or letter.isdigit() else 0.8


def text_width(text: str, size: float, bold: bool = False) -> float:
    """An upper bound over the usual sans-serif fonts: the reader's machine chooses one."""
    return sum(map(_letter_width, text)) * size * (1.13 if bold else 1)


def shorten(text: str, room: float, size: float, bold: bool = False) -> str:
    """Cut from the middle, since names of tissues and genes often differ only at the end."""
    short, kept = text, min(len(text), 200)
    while kept > 2 and text_width(short, size, bold) > room:
        kept -= 1
        short = f"{text[: (kept + 1) // 2]}…{text[-(kept // 2) :]}"
    return short
