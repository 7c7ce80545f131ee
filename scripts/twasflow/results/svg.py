"""A figure as SVG, with its text left as text."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape

import numpy as np

from twasflow.results.drawing import Boxes, Dots, Figure, Lines, Mark, Shape, Text

_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def to_svg(figure: Figure) -> str:
    return _framed(
        figure.title, figure.width, figure.height, "\n".join(map(_element, figure.marks))
    )


def side_by_side(figures: Sequence[Figure], drawn: Sequence[str]) -> str:
    """One image of figures that `to_svg` has drawn."""
    lefts = np.cumsum([0, *(round(figure.width) for figure in figures)])
    parts = (
        f'<g transform="translate({x})">{svg}</g>' for x, svg in zip(lefts, drawn, strict=False)
    )
    height = max(figure.height for figure in figures)
    return _framed(figures[0].title, lefts[-1], height, "".join(parts))


def _framed(title: str, width: float, height: float, content: str) -> str:
    width, height = round(width), round(height)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" role="img" aria-label="{_text(title)}" '
        'font-family="Helvetica,Arial,sans-serif">'
        f'<rect width="{width}" height="{height}" fill="#fff"/>\n{content}</svg>\n'
    )


@lru_cache(maxsize=1 << 16)
def _text(text: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", text))


def _path(pattern: str, rows: np.ndarray) -> str:
    return (pattern * len(rows)) % tuple(rows.round(1).ravel().tolist())


def _element(mark: Mark) -> str:
    match mark:
        case Text():
            x, y = f"{mark.x:.1f}", f"{mark.y:.1f}"
            style = f' text-anchor="{mark.anchor}"' * (mark.anchor != "start")
            style += ' font-weight="bold"' * mark.bold + ' font-style="italic"' * mark.italic
            style += f' transform="rotate(-90 {x} {y})"' * mark.upright
            return (
                f'<text x="{x}" y="{mark.y + 0.35 * mark.size:.1f}" font-size="{mark.size:g}" '
                f'fill="{mark.colour}"{style}>{_text(mark.text)}</text>'
            )
        case Lines():
            dashes = ' stroke-dasharray="4 3"' * mark.dashed
            path = _path("M%g %gL%g %g", mark.ends)
            return f'<path d="{path}" stroke="{mark.colour}" stroke-width="{mark.width}"{dashes}/>'
        case Dots():
            return (
                f'<path d="{_path("M%g %gh.01", mark.centres)}" stroke="{mark.colour}" '
                f'stroke-width="{mark.diameter}" stroke-linecap="round"/>'
            )
        case Boxes():
            rows = np.column_stack([mark.boxes, -mark.boxes[:, 2]])
            return f'<path d="{_path("M%g %gh%gv%gh%gz", rows)}" fill="{mark.colour}"/>'
        case Shape():
            points = _path("%g,%g ", mark.corners)
            return (
                f'<polygon points="{points}" fill="{mark.colour}" stroke="#fff" stroke-width=".6"/>'
            )
