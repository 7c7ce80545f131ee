"""The locus figure's panels on expression: each gene's z and PIPs, its tissues, and its eQTLs."""

import numpy as np

from twasflow.results import colours
from twasflow.results.axes import Scale, bottom_axis, left_axis, spread
from twasflow.results.column import WIDTH, Column
from twasflow.results.drawing import Figure, Text, shorten, text_width
from twasflow.results.expression import METHOD_NAMES, Eqtl, ExpressionResults
from twasflow.results.expression_text import AGREES, verdict
from twasflow.results.region import Region
from twasflow.results.rows import Row
from twasflow.results.wording import pip_text

_ROW, _CELL = 15, 43
_MOST_TISSUES, _MOST_SCATTERS = 5, 6
_UNITS = {"trait": "own units", "arbitrary": "arbitrary units"}


def _colour(gene: Row) -> str:
    return colours.CALLED if gene.called else colours.INK


def expression_panels(column: Column, expression: ExpressionResults, region: Region) -> None:
    _gene_rows(column, expression, region)
    if expression.main_method and region.featured:
        _tissues(column, expression, region)
    clear = [(gene, expression.clear_eqtls(gene).eqtls) for gene in region.featured]
    if clear := [(gene, eqtls) for gene, eqtls in clear if eqtls][:_MOST_SCATTERS]:
        title = "eQTL effects per allele (hollow: does not agree, or unclear)"
        top = column.panel(title, 170 * ((len(clear) + 1) // 2))
        for at, (gene, eqtls) in enumerate(clear):
            corner = WIDTH / 2 * (at % 2), top + 170 * (at // 2)
            _effects(column.figure, gene, eqtls, *corner, WIDTH * (0.5 if len(clear) > 1 else 0.75))


def _gene_rows(column: Column, expression: ExpressionResults, region: Region) -> None:
    figure, genes = column.figure, region.shown
    tested = sum(gene.status == "ok" for gene in region.genes)
    title = (
        f"Expression: the best {len(genes)} of {tested} tested genes"
        if tested > len(genes)
        else "Expression of the tested genes"
    )
    top = column.panel(title, 16 + _ROW * len(genes)) + 16
    y, bottom = top + _ROW * (np.arange(len(genes)) + 0.5), figure.height
    names = [shorten(gene.symbol, 88, 10, gene.called or gene.asked) for gene in genes]
    left = 10 + max(
        text_width(n, 10, g.called or g.asked) for n, g in zip(names, genes, strict=True)
    )
    methods = [m for m in expression.methods if any(getattr(g, f"{m}_pip") >= 0 for g in genes)]
    cell = min(_ROW, 84 / len(genes))
    r2_left = WIDTH - 4 - cell * len(genes)
    pip_left = r2_left - 6 - _CELL * len(methods)
    figure.boxes(2, y[1::2] - _ROW / 2, pip_left - 2, _ROW, colour=colours.BLANK)
    for at, name, gene in zip(y, names, genes, strict=True):
        bold = gene.called or gene.asked
        figure.add(Text(left - 6, at, name, 10, "end", _colour(gene), bold, italic=True))

    z = [expression.model_z[expression.models_of[gene.gene]] for gene in genes]
    reach = 1.12 * max(np.abs(np.concatenate(z)).max(), expression.bonferroni_z)
    across = Scale(-reach, reach, left, pip_left - 10)
    figure.lines(across(0), top, across(0), bottom, colour=colours.GREY)
    limits = across([-expression.bonferroni_z, expression.bonferroni_z])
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


def _tissues(column: Column, expression: ExpressionResults, region: Region) -> None:
    """Of the featured genes, or of their rivals where those are likelier."""
    best = [(pip, gene, row) for gene in region.shown for row in expression.models_of[gene.gene]
            if (pip := expression.model_pip[row]) >= 0.01]  # fmt: skip
    best = sorted(best, key=lambda entry: -entry[0])[:_MOST_TISSUES]
    if not best:
        return
    figure = column.figure
    top = column.panel(f"{METHOD_NAMES[expression.methods[0]]} PIP by tissue", _ROW * len(best))
    names = [shorten(gene.symbol, 88, 10) for _, gene, _ in best]
    left = 10 + max(text_width(name, 10) for name in names)
    for number, (name, (pip, gene, row)) in enumerate(zip(names, best, strict=True)):
        y = top + _ROW * number + 5
        figure.add(Text(left - 6, y, name, 10, "end", _colour(gene), italic=True))
        figure.boxes(left, y - 5, 60, 10, colour=colours.PIP[0])
        figure.boxes(left, y - 5, 60 * pip, 10, colour=colours.PIP[-2])
        figure.add(Text(left + 98, y, pip_text(pip), 10, "end"))
        tissue = shorten(expression.model_context[row], WIDTH - left - 110, 10)
        figure.add(Text(left + 106, y, tissue, 10))


def _effects(
    figure: Figure, gene: Row, eqtls: list[Eqtl], x: float, y: float, width: float
) -> None:
    """If the trait follows the gene, its eQTLs lie on a line through the origin."""
    values = [(e.size, e.size_error, e.effect, 1.96 * e.effect_error) for e in eqtls]
    size, error, effect, reach = np.array(values).T
    across = Scale(0, 1.1 * (size + 2 * error).max(), x + 58, x + width - 72)
    slope = effect[0] / size[0]
    ends = [0, slope * across.high, *(effect - 1.3 * reach), *(effect + 1.3 * reach)]
    up = Scale(min(ends), max(ends), y + 130, y + 16)
    name = shorten(gene.symbol, width - 60, 10, True)
    figure.add(Text(x + 58, y + 5, name, 10, colour=_colour(gene), bold=True, italic=True))
    figure.lines(across.start, up(0), across.stop, up(0), colour=colours.FAINT)
    line = across.start, up(0), across.stop, up(slope * across.high)
    figure.lines(*line, colour=_colour(gene), dashed=True)
    at, level = across(size), up(effect)
    order = np.argsort(level)
    labels = spread(level[order], np.full(len(order), 12), up.stop - 6, up.start + 4)
    figure.lines(at[order], level[order], across.stop + 2, labels, colour=colours.FAINT, width=0.6)
    for label, number in zip(labels, order, strict=True):
        name = shorten(eqtls[number].variant, 70, 9.5)
        figure.add(Text(across.stop + 3, label, name, 9.5, colour=colours.MUTED))
    low = across(np.maximum(size - 1.96 * error, 0))
    figure.lines(low, level, across(size + 1.96 * error), level, colour=colours.MUTED)
    figure.lines(at, up(effect - reach), at, up(effect + reach), colour=colours.MUTED)
    hollow = np.array([verdict(eqtl) != AGREES for eqtl in eqtls])
    figure.dots(at, level, colours.INK, 7)
    figure.dots(at[hollow], level[hollow], "#ffffff", 4.8)
    left_axis(figure, up, across.start, f"Trait ({_UNITS.get(eqtls[0].unit, eqtls[0].unit)})")
    bottom_axis(figure, across, up.start, "Expression (SD)", 30)
