"""The locus figure's second column: each gene's z and PIPs, its tissues, and its eQTLs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from string import ascii_lowercase

import numpy as np

from twasflow.results import colours
from twasflow.results.axes import Scale, bottom_axis, heading, left_axis, spread
from twasflow.results.drawing import Figure, Text, shorten, text_width
from twasflow.results.explanation import AGREES, verdict
from twasflow.results.region import Eqtl, Region, Row
from twasflow.results.results import METHOD_NAMES, Results
from twasflow.results.wording import pip_text

# A journal's column, and a phone's screen.
WIDTH = 400
_ROW, _CELL = 15, 43
_MOST_TISSUES, _MOST_SCATTERS = 5, 6


@dataclass
class Column:
    """Lettered panels, one under the other."""

    figure: Figure
    letters: Iterator[str] = field(default_factory=lambda: iter(ascii_lowercase))

    def panel(self, title: str, height: float, room: float = WIDTH - 8) -> float:
        """Returns the upper edge of its drawing. The lower one is the figure's."""
        top = self.figure.height + (28 if self.figure.height else 22)
        heading(self.figure, 4, top - 12, next(self.letters), title, room)
        self.figure.height = top + height
        return top


def gene_colour(gene: Row) -> str:
    return colours.CALLED if gene.called else colours.INK


def gene_panels(results: Results, region: Region, letters: Iterator[str]) -> Figure:
    column = Column(Figure(f"{results.trait}: the genes at {region.block.block}", WIDTH), letters)
    _gene_rows(column, results, region)
    if results.main_method:
        _tissues(column, results, region)
    genes = [gene for gene in region.featured if region.evidence[gene.gene].eqtls][:_MOST_SCATTERS]
    if genes:
        title = "Effects of each eQTL (hollow: does not agree, or unclear)"
        top = column.panel(title, 170 * ((len(genes) + 1) // 2))
        for at, gene in enumerate(genes):
            corner = WIDTH / 2 * (at % 2), top + 170 * (at // 2)
            width = WIDTH / 2 if len(genes) > 1 else 0.75 * WIDTH
            _effects(column.figure, gene, region.evidence[gene.gene].eqtls, *corner, width)
    column.figure.height += 4
    return column.figure


def _gene_rows(column: Column, results: Results, region: Region) -> None:
    figure, genes = column.figure, region.shown
    tested = sum(gene.status == "ok" for gene in region.genes)
    title = (
        f"The best {len(genes)} of {tested} tested genes" if tested > len(genes) else "Tested genes"
    )
    top = column.panel(title, 16 + _ROW * len(genes)) + 16
    y, bottom = top + _ROW * (np.arange(len(genes)) + 0.5), figure.height
    names = [shorten(gene.symbol, 88, 10, gene.called or gene.asked) for gene in genes]
    left = 10 + max(
        text_width(n, 10, g.called or g.asked) for n, g in zip(names, genes, strict=True)
    )
    methods = [m for m in results.methods if any(getattr(g, f"{m}_pip") >= 0 for g in genes)]
    cell = min(_ROW, 84 / len(genes))
    r2_left = WIDTH - 4 - cell * len(genes)
    pip_left = r2_left - 6 - _CELL * len(methods)
    figure.boxes(2, y[1::2] - _ROW / 2, pip_left - 2, _ROW, colour="#f6f6f6")
    for at, name, gene in zip(y, names, genes, strict=True):
        bold = gene.called or gene.asked
        figure.add(Text(left - 6, at, name, 10, "end", gene_colour(gene), bold, italic=True))

    z = [results.model_z[results.models_of[gene.gene]] for gene in genes]
    reach = 1.12 * max(np.abs(np.concatenate(z)).max(), results.bonferroni_z)
    across = Scale(-reach, reach, left, pip_left - 10)
    figure.lines(across(0), top, across(0), bottom, colour=colours.GREY)
    limits = across([-results.bonferroni_z, results.bonferroni_z])
    figure.lines(limits, top, limits, bottom, colour=colours.GREY, dashed=True)
    figure.dots(across(np.concatenate(z)), y.repeat([len(own) for own in z]), colours.GREY, 4)
    figure.dots(across([gene.z for gene in genes]), y, colours.INK, 5.5)
    bottom_axis(figure, across, bottom, "TWAS z", 26)

    for number, method in enumerate(methods):
        x = pip_left + _CELL * number
        figure.add(Text(x + _CELL / 2, top - 8, METHOD_NAMES[method], 10, "middle"))
        pips = np.array([getattr(gene, f"{method}_pip") for gene in genes])
        steps = np.minimum(np.floor(pips * 5), 4)
        for step, colour in enumerate(colours.PIP):
            figure.boxes(x, y[steps == step] - _ROW / 2, _CELL - 1, _ROW - 1, colour=colour)
        for at, pip in zip(y[pips >= 0.01], pips[pips >= 0.01], strict=True):
            ink = "#ffffff" if pip >= 0.8 else colours.INK
            figure.add(Text(x + _CELL / 2, at, pip_text(pip), 10, "middle", ink))
    if methods:
        figure.add(Text(pip_left + _CELL * len(methods) / 2, bottom + 10, "PIP", 10, "middle"))

    rows, columns = np.tril_indices(len(genes))
    steps = np.minimum(np.floor(region.correlation[rows, columns] ** 2 * 5), 4)
    for step, colour in enumerate(colours.LD):
        x, at = r2_left + cell * columns[steps == step], y[rows[steps == step]]
        figure.boxes(x, at - _ROW / 2, cell - 0.7, _ROW - 1, colour=colour)
    figure.add(Text(WIDTH - 4, bottom + 10, "r²", 10, "end"))
    figure.add(Text(WIDTH - 4, bottom + 23, "of predictions", 10, "end"))
    figure.height += 34


def _tissues(column: Column, results: Results, region: Region) -> None:
    """Of the featured genes, or of their rivals where those are likelier."""
    best = [(pip, gene, row) for gene in region.shown for row in results.models_of[gene.gene]
            if (pip := results.model_pip[row]) >= 0.01]  # fmt: skip
    best = sorted(best, key=lambda entry: -entry[0])[:_MOST_TISSUES]
    if not best:
        return
    figure = column.figure
    top = column.panel(f"{METHOD_NAMES[results.methods[0]]} PIP by tissue", _ROW * len(best))
    names = [shorten(gene.symbol, 88, 10) for _, gene, _ in best]
    left = 10 + max(text_width(name, 10) for name in names)
    for number, (name, (pip, gene, row)) in enumerate(zip(names, best, strict=True)):
        y = top + _ROW * number + 5
        figure.add(Text(left - 6, y, name, 10, "end", gene_colour(gene), italic=True))
        figure.boxes(left, y - 5, 60, 10, colour=colours.PIP[0])
        figure.boxes(left, y - 5, 60 * pip, 10, colour=colours.PIP[-2])
        figure.add(Text(left + 98, y, pip_text(pip), 10, "end"))
        tissue = shorten(results.model_context[row], WIDTH - left - 110, 10)
        figure.add(Text(left + 106, y, tissue, 10))


def _effects(
    figure: Figure, gene: Row, eqtls: list[Eqtl], x: float, y: float, width: float
) -> None:
    """If the trait follows the gene, its eQTLs lie on a line through the origin."""
    values = [(e.size, e.size_error, e.z * e.z_error, 1.96 * e.z_error) for e in eqtls]
    size, error, z, reach = np.array(values).T
    across = Scale(0, 1.1 * (size + 2 * error).max(), x + 50, x + width - 72)
    slope = z[0] / size[0]
    ends = [0, slope * across.high, *(z - 1.3 * reach), *(z + 1.3 * reach)]
    up = Scale(min(ends), max(ends), y + 130, y + 16)
    name = shorten(gene.symbol, width - 60, 10, True)
    figure.add(Text(x + 50, y + 5, name, 10, colour=gene_colour(gene), bold=True, italic=True))
    figure.lines(across.start, up(0), across.stop, up(0), colour=colours.FAINT)
    line = across.start, up(0), across.stop, up(slope * across.high)
    figure.lines(*line, colour=gene_colour(gene), dashed=True)
    at, level = across(size), up(z)
    order = np.argsort(level)
    labels = spread(level[order], np.full(len(order), 12), up.stop - 6, up.start + 4)
    figure.lines(at[order], level[order], across.stop + 2, labels, colour=colours.FAINT, width=0.6)
    for label, number in zip(labels, order, strict=True):
        name = shorten(eqtls[number].variant, 70, 9.5)
        figure.add(Text(across.stop + 3, label, name, 9.5, colour=colours.MUTED))
    low = across(np.maximum(size - 1.96 * error, 0))
    figure.lines(low, level, across(size + 1.96 * error), level, colour=colours.MUTED)
    figure.lines(at, up(z - reach), at, up(z + reach), colour=colours.MUTED)
    hollow = np.array([verdict(eqtl) != AGREES for eqtl in eqtls])
    figure.dots(at, level, colours.INK, 7)
    figure.dots(at[hollow], level[hollow], "#ffffff", 4.8)
    left_axis(figure, up, across.start, "On the trait (z)")
    bottom_axis(figure, across, up.start, "On expression (SD)", 30)
