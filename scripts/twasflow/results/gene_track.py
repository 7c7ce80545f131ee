"""The genes along a locus, with a model or not."""

import numpy as np

from twasflow.data.genes import PROTEIN_CODING
from twasflow.results import colours
from twasflow.results.axes import Scale, lanes
from twasflow.results.column import WIDTH, Column
from twasflow.results.drawing import Text, shorten, text_width
from twasflow.results.results import Results
from twasflow.results.rows import known

_MOST_NAMES, _LANE = 16, 20


def gene_track(
    column: Column, results: Results, chrom: str, across: Scale, first: list[str], asked: str | None
) -> None:
    """`across` is in megabases. The genes in `first` are named, and others while there is room."""
    figure, rank = column.figure, {gene: at for at, gene in enumerate(dict.fromkeys(first))}
    bodies = results.bodies_near(chrom, 1e6 * across.low, 1e6 * across.high)
    if not bodies:
        figure.height += 6
        return
    # Genes that code for no protein are many, and are named only where they are in the running.
    minor = {
        body.gene for body in bodies if known(body.gene_type) and body.gene_type != PROTEIN_CODING
    }
    bodies.sort(key=lambda b: (rank.get(b.gene, len(rank)), b.gene in minor, b.start - b.stop))
    top = column.panel("Genes", 0)
    ends = np.array([(body.start, body.stop) for body in bodies]) / 1e6
    left, right = across(ends.clip(across.low, across.high)).T
    widths = np.maximum(right - left, 2)
    major = sum(body.gene in rank or body.gene not in minor for body in bodies)
    named = bodies[: max(min(_MOST_NAMES, major), sum(body.gene in rank for body in bodies), 1)]
    count, rows = len(named), [results.gene_rows.get(body.gene) for body in named]
    called = [bool(gene and gene.called) for gene in rows]
    bold = [sure or body.gene == asked for sure, body in zip(called, named, strict=True)]
    names = [shorten(body.symbol, 110, 10, b) for body, b in zip(named, bold, strict=True)]
    half = np.array([text_width(name, 10, b) / 2 for name, b in zip(names, bold, strict=True)])
    centres = np.clip((left + widths / 2)[:count], half + 2, WIDTH - half - 2)
    reach = (
        np.minimum(left[:count], centres - half),
        np.maximum((left + widths)[:count], centres + half),
    )
    y = top + 2 + _LANE * lanes(reach[0], reach[1] + 4)
    boxes: dict[str, list[tuple[float, ...]]] = {}
    places = np.column_stack([centres, y, left[:count], widths[:count]]).tolist()
    for at, (centre, level, start, width) in enumerate(places):
        colour = colours.INK if named[at].gene in rank else colours.MUTED
        colour = colours.CALLED if called[at] else colour
        figure.add(Text(centre, level, names[at], 10, "middle", colour, bold[at], italic=True))
        boxes.setdefault(colour, []).append((start, level + 6, width, 4))
    for colour, own in boxes.items():
        figure.rectangles(own, colour)
    figure.height = y.max() + 16
    if len(bodies) > count:
        figure.boxes(left[count:], figure.height, widths[count:], 4, colour=colours.GREY)
        figure.height += 10
    note = "orange: called; " * any(called) + "black: in the running"
    figure.add(Text(across.stop, top - 12, note, 9.5, "end", colours.MUTED))
