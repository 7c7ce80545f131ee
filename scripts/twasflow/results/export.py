"""Save figures side by side as SVG, or through matplotlib as PDF or PNG."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from twasflow.io.store import atomic
from twasflow.results.drawing import Boxes, Dots, Figure, Lines, Mark, Shape, Text
from twasflow.results.svg import side_by_side, to_svg

SUFFIXES = (".svg", ".pdf", ".png")
_POINTS_PER_INCH = 72
_PNG_DOTS_PER_INCH = 144
_SIDES = {"start": "left", "middle": "center", "end": "right"}


def save(figures: Sequence[Figure], path: Path) -> None:
    with atomic(path) as partial:
        if path.suffix.lower() == ".svg":
            svg = side_by_side(figures, [to_svg(figure) for figure in figures])
            partial.write_text(svg, encoding="utf-8")
        else:
            save_with_matplotlib(figures, partial)


def save_with_matplotlib(figures: Sequence[Figure], path: Path) -> None:
    import matplotlib.figure

    widths, height = [f.width for f in figures], max(f.height for f in figures)
    page = matplotlib.figure.Figure((sum(widths) / _POINTS_PER_INCH, height / _POINTS_PER_INCH))
    grid = page.add_gridspec(
        1, len(figures), left=0, right=1, bottom=0, top=1, wspace=0, width_ratios=widths
    )
    for column, figure in enumerate(figures):
        axes = page.add_subplot(grid[column], xlim=(0, figure.width), ylim=(height, 0))
        axes.set_axis_off()
        for order, mark in enumerate(figure.marks):
            _draw(axes, mark, {"color": mark.colour, "zorder": order})
    # Journals ask for TrueType fonts.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        page.savefig(path, dpi=_PNG_DOTS_PER_INCH)


def _draw(axes: Any, mark: Mark, style: dict) -> None:
    from matplotlib.collections import LineCollection, PolyCollection

    match mark:
        case Text():
            shift = 0.35 * mark.size
            axes.text(
                mark.x + shift * mark.upright,
                mark.y + shift * (not mark.upright),
                mark.text,
                size=mark.size,
                ha=_SIDES[mark.anchor],
                weight="bold" if mark.bold else "normal",
                style="italic" if mark.italic else "normal",
                rotation=90 * mark.upright,
                rotation_mode="anchor",
                parse_math=False,
                **style,
            )
        case Lines():
            style |= {"linewidth": mark.width, "linestyle": "--" if mark.dashed else "-"}
            axes.add_collection(LineCollection(list(mark.ends.reshape(-1, 2, 2)), **style))
        case Dots():
            axes.scatter(*mark.centres.T, s=mark.diameter**2, linewidths=0, **style)
        case Boxes():
            corners = [
                [(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in mark.boxes
            ]
            axes.add_collection(PolyCollection(corners, linewidth=0, **style))
        case Shape():
            axes.add_collection(PolyCollection([mark.corners], linewidth=0, **style))
