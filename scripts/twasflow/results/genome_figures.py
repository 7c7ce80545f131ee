"""The figures over the whole genome: Manhattan, QQ, tissue enrichment, and genes by traits."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from twasflow.methods.tables import contexts
from twasflow.results import colours
from twasflow.results.axes import MINUS_LOG_P, Scale, bottom_axis, left_axis, p_scale, spread
from twasflow.results.drawing import DOWN, UP, Figure, Shape, Text, shorten, text_width
from twasflow.results.results import Results
from twasflow.results.wording import p_text

MOST_CALLS_NAMED, PEAKS_NAMED = 60, 10
MOST_ACROSS_TRAITS = 200
_WIDTH, _LEFT, _RIGHT = 1000, 66, 984


def manhattan(results: Results) -> Figure:
    figure = Figure(f"{results.trait}: TWAS over the genome", _WIDTH)
    extents = results.blocks.groupby("chrom", sort=False).agg({"start": "min", "stop": "max"})
    lengths = extents["stop"] - extents["start"]
    gap = 0.004 * lengths.sum()
    shifts = (lengths + gap).cumsum() - extents["stop"]
    across = Scale(0, (lengths + gap).sum() + gap, _LEFT, _RIGHT)
    tested = results.models[results.models["z"].notna()]
    # The block's chromosome: a model's own may be elsewhere if it has weights in trans.
    home = results.blocks.set_index("block").loc[tested["block"]].set_index(tested.index)
    chrom, position = home["chrom"], tested[["start", "stop"]].astype(float).mean(axis=1)
    position = position.where(tested["chrom"] == chrom).fillna(home["start"])
    position = position.clip(chrom.map(extents["start"]), chrom.map(extents["stop"]))
    x = pd.Series(across(position + chrom.map(shifts)), tested.index)
    named = results.calls.head(MOST_CALLS_NAMED)
    peaks = tested.sort_values("log10_p", kind="stable").drop_duplicates("block").head(PEAKS_NAMED)
    peaks = peaks[~peaks["gene"].isin(named["gene"])]
    labels = pd.concat([named, peaks.assign(called=peaks["gene"].isin(results.calls["gene"]))])
    labels = labels.loc[x.loc[labels.index].sort_values(kind="stable").index]
    top = _gene_labels(figure, labels, x)
    threshold = -results.bonferroni_log10_p
    up = p_scale(max(-tested["log10_p"].min(), 1.2 * threshold), top + 260, top)
    y = pd.Series(up(-tested["log10_p"]), tested.index)
    at = labels.index
    figure.lines(x.loc[at], top, x.loc[at], y.loc[at], colour=colours.FAINT)
    odd = chrom.isin(extents.index[1::2])
    figure.dots(x[~odd], y[~odd], "#6e6e6e", 4)
    figure.dots(x[odd], y[odd], colours.GREY, 4)
    figure.lines(_LEFT, up(threshold), _RIGHT, up(threshold), colour=colours.MUTED, dashed=True)
    for row in results.calls.index[::-1]:
        figure.add(Shape(x[row], y[row], 5 if len(results.calls) < 100 else 4, colours.CALLED))
    left_axis(figure, up, _LEFT, f"TWAS {MINUS_LOG_P}")
    if len(extents) == 1:
        low, high = (np.array([across.low, across.high]) - shifts.iloc[0]) / 1e6
        title = f"Chromosome {extents.index[0]} (Mb)"
        bottom_axis(figure, Scale(low, high, _LEFT, _RIGHT), up.start + 4, title)
    else:
        middles = across(extents.mean(axis=1) + shifts)
        _chromosome_axis(figure, extents.index.tolist(), middles, up.start + 4)
    figure.height = up.start + 46
    return figure


def _gene_labels(figure: Figure, genes: pd.DataFrame, x: pd.Series) -> float:
    """Names in a band above the plot, upright if they are many. Returns the band's lower edge."""
    names = [shorten(symbol, 120, 10) for symbol in genes["symbol"]]
    widths = np.array([text_width(name, 10) + 8 for name in names])
    upright = bool(widths.sum() > 0.8 * (_RIGHT - _LEFT))
    wanted = x.loc[genes.index].to_numpy()
    centres = spread(wanted, np.full(len(names), 12.8) if upright else widths, _LEFT, _RIGHT)
    base = widths.max() if upright else 20
    for centre, name, called in zip(centres, names, genes["called"], strict=True):
        colour = colours.CALLED if called else colours.INK
        if upright:
            figure.add(Text(centre, base - 3, name, 10, "start", colour, upright=True, italic=True))
        else:
            figure.add(Text(centre, base - 8, name, 10, "middle", colour, italic=True))
    edge = base + (36 if upright else 16)
    figure.lines(centres, base, wanted, edge, colour=colours.GREY, width=0.6)
    return edge


def _chromosome_axis(figure: Figure, names: list[str], middles: np.ndarray, y: float) -> None:
    figure.lines(_LEFT, y, _RIGHT, y)
    figure.lines(middles, y, middles, y + 4)
    widths = np.array([text_width(name, 10) + 3 for name in names])
    for name, centre in zip(names, spread(middles, widths, _LEFT, _WIDTH), strict=True):
        figure.add(Text(centre, y + 13, name, 10, "middle"))
    figure.add(Text((_LEFT + _RIGHT) / 2, y + 29, "Chromosome", anchor="middle"))


def qq(results: Results) -> Figure:
    figure = Figure(f"{results.trait}: QQ plot of TWAS", 400, 340)
    observed = -np.sort(results.models["log10_p"].dropna().to_numpy())
    count = len(observed)
    expected = -np.log10((np.arange(count) + 0.5) / count)
    ranks = np.unique(np.geomspace(1, count, 60).round())
    null = -np.log10((ranks - 0.5) / count)
    band = [-np.log10(betaincinv(ranks, count + 1 - ranks, tail)) for tail in (0.025, 0.975)]
    across = Scale(0, 1.05 * expected[0], _LEFT, 386)
    up = p_scale(max(observed[0], band[0][0]), 294, 12)
    for curve, dashed in ((null, False), (band[0], True), (band[1], True)):
        x, y = across(null), up(curve)
        colour = colours.GREY if dashed else colours.MUTED
        figure.lines(x[:-1], y[:-1], x[1:], y[1:], colour=colour)
    figure.dots(across(expected), up(observed), colours.INK, 4)
    left_axis(figure, up, _LEFT, f"Observed {MINUS_LOG_P}")
    bottom_axis(figure, across, up.start, f"Expected {MINUS_LOG_P}", 36)
    return figure


def tissue_enrichment(trait: str, tissues: pd.DataFrame) -> Figure:
    table = tissues[tissues["enrichment"].notna()].sort_values("enrichment", ascending=False)
    names = [shorten(name, 270, 11, bold=True) for name in contexts(table)]
    left = 14 + max((text_width(name, 11, bold=True) for name in names), default=0)
    figure = Figure(f"{trait}: tissue enrichment", left + 560)
    across = Scale(0, max(2, 1.05 * table["enrichment"].max()), left, left + 300)
    columns = {"Models": left + 370, "Expected causal": left + 475, "p": left + 550}
    for heading, x in columns.items():
        figure.add(Text(x, 12, heading, 10, "end", colours.MUTED))
    for number, (name, row) in enumerate(zip(names, table.itertuples(), strict=True)):
        y, enriched = 32 + 17 * number, bool(row.p < 0.05 / len(table))
        figure.add(Text(left - 6, y, name, anchor="end", bold=enriched))
        colour = colours.INK if enriched else colours.GREY
        figure.boxes(left, y - 6, across(row.enrichment) - left, 12, colour=colour)
        cells = (f"{row.n_models:,}", f"{row.expected_causal:.1f}", p_text(row.p))
        for cell, x in zip(cells, columns.values(), strict=True):
            figure.add(Text(x, y, cell, 10, "end"))
    bottom = 26 + 17 * len(table)
    figure.lines(across(1), 22, across(1), bottom, dashed=True)
    bottom_axis(figure, across, bottom, "Rate of causal models over the pooled rate", 36)
    figure.height = bottom + 42
    return figure


def genes_by_traits(genes: pd.DataFrame, traits: list[str]) -> Figure:
    """`genes` is the table across traits, whose order is kept."""
    shown = genes.drop_duplicates("gene").head(MOST_ACROSS_TRAITS)
    names = [shorten(symbol, 110, 11) for symbol in shown["symbol"]]
    headings = [shorten(trait, 150, 11) for trait in traits]
    left = 14 + max(text_width(name, 11) for name in names)
    top = 14 + max(text_width(heading, 11) for heading in headings)
    x = pd.Series(left + 20 * (np.arange(len(traits)) + 0.5), traits)
    y = pd.Series(top + 17 * (np.arange(len(names)) + 0.5), shown["gene"])
    right = left + 20 * len(traits)
    figure = Figure("Called genes by trait", right + 190, top + 17 * len(names) + 6)
    figure.boxes(2, y.to_numpy()[::2] - 8.5, figure.width - 4, 17, colour="#f6f6f6")
    for heading, at in zip(headings, x, strict=True):
        figure.add(Text(at, top - 6, heading, upright=True))
    for name, tissue, at in zip(names, shown["common_tissue"].fillna(""), y, strict=True):
        figure.add(Text(left - 4, at, name, anchor="end", italic=True))
        figure.add(Text(right + 6, at, shorten(tissue, 180, 10), 10, colour=colours.MUTED))
    for row in genes[genes["gene"].isin(y.index) & genes["common_z"].notna()].itertuples():
        colour, radius = (colours.INK, 5.5) if abs(row.common_z) > 1.96 else (colours.GREY, 3.5)
        colour, radius = (colours.CALLED, 7) if row.called else (colour, radius)
        figure.add(
            Shape(x[row.trait], y[row.gene], radius, colour, UP if row.common_z > 0 else DOWN)
        )
    return figure
