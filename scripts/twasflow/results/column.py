"""A column of lettered panels, as wide as a journal's or a phone's screen."""

from collections.abc import Iterator
from dataclasses import dataclass

from twasflow.results.axes import heading
from twasflow.results.drawing import Figure

WIDTH = 400


@dataclass
class Column:
    figure: Figure
    letters: Iterator[str]

    def panel(self, title: str, height: float, room: float = WIDTH - 8) -> float:
        """Returns the upper edge of its drawing. The lower one is the figure's."""
        top = self.figure.height + (28 if self.figure.height else 22)
        heading(self.figure, 4, top - 12, next(self.letters), title, room)
        self.figure.height = top + height
        return top
