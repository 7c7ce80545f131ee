"""Save a figure as SVG, or through matplotlib as PDF or PNG."""

from pathlib import Path

from twasflow.io.store import atomic
from twasflow.results.drawing import Boxes, Diamond, Dots, Figure, Lines, Text
from twasflow.results.svg import to_svg

SUFFIXES = (".svg", ".pdf", ".png")
_POINTS_PER_INCH = 72
_PNG_DOTS_PER_INCH = 144
_SIDES = {"start": "left", "middle": "center", "end": "right"}


def save(figure: Figure, path: Path) -> None:
    with atomic(path) as partial:
        if path.suffix.lower() == ".svg":
            partial.write_text(to_svg(figure), encoding="utf-8")
        else:
            _save_with_matplotlib(figure, partial)


def _save_with_matplotlib(figure: Figure, path: Path) -> None:
    import matplotlib.figure
    from matplotlib.collections import LineCollection, PolyCollection

    page = matplotlib.figure.Figure(
        figsize=(figure.width / _POINTS_PER_INCH, figure.height / _POINTS_PER_INCH)
    )
    axes = page.add_axes((0, 0, 1, 1), xlim=(0, figure.width), ylim=(figure.height, 0))
    axes.set_axis_off()
    for order, mark in enumerate(figure.marks):
        style: dict = {"color": mark.colour, "zorder": order}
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
                    rotation=90 * mark.upright,
                    rotation_mode="anchor",
                    parse_math=False,
                    **style,
                )
            case Lines():
                style |= {"linewidth": mark.width, "linestyle": "--" if mark.dashed else "-"}
                axes.add_collection(LineCollection(list(mark.ends.reshape(-1, 2, 2)), **style))
            case Dots():
                x, y = mark.centres.T
                axes.scatter(x, y, s=mark.diameter**2, linewidths=0, **style)
            case Boxes():
                corners = [
                    [(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in mark.boxes
                ]
                axes.add_collection(PolyCollection(corners, linewidth=0, **style))
            case Diamond():
                axes.add_collection(PolyCollection([mark.corners], linewidth=0, **style))
    # Journals ask for TrueType fonts.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        page.savefig(path, dpi=_PNG_DOTS_PER_INCH)
