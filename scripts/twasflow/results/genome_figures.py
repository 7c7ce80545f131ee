"""The figures over the whole genome: Manhattan, QQ and tissue enrichment."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from twasflow.results import colours
from twasflow.results.axes import MINUS_LOG_P, Scale, bottom_axis, left_axis, p_scale, spread
from twasflow.results.drawing import Diamond, Figure, Text, shorten, text_width
from twasflow.results.results import Results, contexts
from twasflow.results.wording import p_text

MOST_LABELS = 70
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
    chrom = tested["block"].map(results.blocks["chrom"])
    position = tested["anchor"].clip(chrom.map(extents["start"]), chrom.map(extents["stop"]))
    x = pd.Series(across(position + chrom.map(shifts)), tested.index)
    labelled = results.calls.head(MOST_LABELS)
    labels = labelled["symbol"].loc[x.loc[labelled.index].sort_values(kind="stable").index]
    top = _gene_labels(figure, labels, x)
    threshold = -results.bonferroni_log10_p
    up = p_scale(max(-tested["log10_p"].min(), 1.2 * threshold), top + 260, top)
    y = pd.Series(up(-tested["log10_p"]), tested.index)
    at = labels.index
    figure.lines(x.loc[at], top, x.loc[at], y.loc[at], colour=colours.FAINT)
    odd = chrom.isin(extents.index[1::2])
    figure.dots(x[~odd], y[~odd], "#52708a", 4)
    figure.dots(x[odd], y[odd], "#a9bccb", 4)
    figure.lines(_LEFT, up(threshold), _RIGHT, up(threshold), colour=colours.MUTED, dashed=True)
    for row in results.calls.index[::-1]:
        figure.add(Diamond(x[row], y[row], 5 if len(results.calls) < 100 else 4, colours.CALLED))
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


def _gene_labels(figure: Figure, symbols: pd.Series, x: pd.Series) -> float:
    """Names in a band above the plot, upright if they are many. Returns the band's lower edge."""
    if symbols.empty:
        return 14
    names = [shorten(symbol, 120, 10) for symbol in symbols]
    widths = np.array([text_width(name, 10) + 8 for name in names])
    upright = bool(widths.sum() > 0.8 * (_RIGHT - _LEFT))
    wanted = x.loc[symbols.index].to_numpy()
    centres = spread(wanted, np.full(len(names), 12.8) if upright else widths, _LEFT, _RIGHT)
    base = widths.max() if upright else 20
    for centre, name in zip(centres, names, strict=True):
        if upright:
            figure.add(Text(centre, base - 3, name, 10, upright=True))
        else:
            figure.add(Text(centre, base - 8, name, 10, "middle"))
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
    figure.dots(across(expected), up(observed), colours.BLUE, 4)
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
        colour = colours.CALLED if enriched else colours.SKY
        figure.boxes(left, y - 6, across(row.enrichment) - left, 12, colour=colour)
        cells = (f"{row.n_models:,}", f"{row.expected_causal:.1f}", p_text(row.p))
        for cell, x in zip(cells, columns.values(), strict=True):
            figure.add(Text(x, y, cell, 10, "end"))
    bottom = 26 + 17 * len(table)
    figure.lines(across(1), 22, across(1), bottom, dashed=True)
    bottom_axis(figure, across, bottom, "Rate of causal models over the pooled rate", 36)
    figure.height = bottom + 42
    return figure
