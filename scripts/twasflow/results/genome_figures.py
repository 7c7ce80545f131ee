"""The figures over the whole genome: genes, TWAS, gene sets, tissues, and genes by traits."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.results import colours
from twasflow.results.axes import MINUS_LOG_P, Scale, bottom_axis, left_axis, p_scale, spread
from twasflow.results.drawing import DIAMOND, DOWN, UP, Figure, Shape, Text, shorten, text_width
from twasflow.results.expression import ExpressionResults
from twasflow.results.results import LIKELY, Results
from twasflow.results.signals import LEAST_LISTED
from twasflow.results.wording import p_text

MOST_CALLS_NAMED, LEAST_NAMED = 60, 20
MOST_ACROSS_TRAITS = 200
MOST_SETS, LEAST_SETS = 15, 5
_WIDTH, _LEFT, _RIGHT = 1000, 66, 984


class _Genome:
    """The chromosomes side by side, as far as the rows of `spans` reach."""

    def __init__(self, spans: pd.DataFrame) -> None:
        extents = spans.groupby("chrom").agg({"start": "min", "stop": "max"}).astype(float)
        self.extents = extents = extents.reindex(CHROMOSOMES).dropna()
        lengths = extents["stop"] - extents["start"] + 1
        gap = 0.004 * lengths.sum()
        self.shifts = (lengths + gap).cumsum() - extents["stop"]
        self.across = Scale(0, (lengths + gap).sum() + gap, _LEFT, _RIGHT)

    def x(self, chrom: pd.Series, position: pd.Series) -> pd.Series:
        inside = position.clip(*(chrom.map(self.extents[end]) for end in ("start", "stop")))
        return pd.Series(self.across(inside + chrom.map(self.shifts)), chrom.index)

    def plot(
        self, figure: Figure, up: Scale, points: pd.DataFrame, named: pd.Index, title: str
    ) -> None:
        """`points` has chrom, x, y and called."""
        x, y, odd = points["x"], points["y"], points["chrom"].isin(self.extents.index[1::2])
        figure.lines(x[named], up.stop, x[named], y[named], colour=colours.FAINT)
        figure.dots(x[~odd], y[~odd], "#6e6e6e", 4)
        figure.dots(x[odd], y[odd], colours.GREY, 4)
        calls = points.loc[points["called"], ["x", "y"]].to_numpy().tolist()
        for place in calls[::-1]:
            figure.add(Shape(place[0], place[1], 5 if len(calls) < 100 else 4, colours.CALLED))
        left_axis(figure, up, _LEFT, title)
        if len(self.extents) == 1:
            low, high = (np.array([self.across.low, self.across.high]) - self.shifts.iloc[0]) / 1e6
            title = f"Chromosome {self.extents.index[0]} (Mb)"
            bottom_axis(figure, Scale(low, high, _LEFT, _RIGHT), up.start + 4, title)
        else:
            middles = self.across(self.extents.mean(axis=1) + self.shifts)
            _chromosome_axis(figure, self.extents.index.tolist(), middles, up.start + 4)
        figure.height = up.start + 46


def _middles(table: pd.DataFrame) -> pd.Series:
    return table[["start", "stop"]].astype(float).mean(axis=1)


def gene_probabilities(results: Results) -> Figure:
    """The calls are named, and after them the likely genes while they are few."""
    figure = Figure(f"{results.trait}: the genes' probabilities", _WIDTH)
    genes = results.genes[results.genes["pip"] >= LEAST_LISTED].dropna(subset=["chrom", "start"])
    spans = results.expression.blocks if results.expression else results.tables["evidence.bodies"]
    genome = _Genome(spans[spans["chrom"].isin(genes["chrom"]) | bool(results.expression)])
    genes = genes.assign(x=genome.x(genes["chrom"], _middles(genes))).dropna(subset="x")
    count = np.clip(genes["called"].sum(), LEAST_NAMED, MOST_CALLS_NAMED)
    named = genes[genes["called"] | (genes["pip"] >= LIKELY)].head(count)
    top = _gene_labels(figure, named)
    up = Scale(0, 1, top + 200, top)
    figure.lines(_LEFT, up(LIKELY), _RIGHT, up(LIKELY), colour=colours.GREY, dashed=True)
    points = genes.assign(y=up(genes["pip"]))
    genome.plot(figure, up, points, named.index, "Probability of being causal")
    return figure


def manhattan(trait: str, expression: ExpressionResults) -> Figure:
    """Only calls that expression supports are marked."""
    figure, genome = Figure(f"{trait}: TWAS over the genome", _WIDTH), _Genome(expression.blocks)
    tested = expression.models[expression.models["z"].notna()]
    # The block's chromosome: a model's own may be elsewhere if it has weights in trans.
    home = expression.blocks.set_index("block").loc[tested["block"]].set_index(tested.index)
    position = _middles(tested).where(tested["chrom"] == home["chrom"]).fillna(home["start"])
    genes = expression.genes
    calls = genes.index[genes["called"] & genes["supported"]]
    points = tested[["symbol"]].assign(
        chrom=home["chrom"], x=genome.x(home["chrom"], position), called=tested.index.isin(calls)
    )
    named = points.loc[calls[:MOST_CALLS_NAMED]]
    top, threshold = _gene_labels(figure, named), -expression.bonferroni_log10_p
    up = p_scale(max(-tested["log10_p"].min(), 1.2 * threshold), top + 220, top)
    points["y"] = up(-tested["log10_p"])
    genome.plot(figure, up, points, named.index, f"TWAS {MINUS_LOG_P}")
    figure.lines(_LEFT, up(threshold), _RIGHT, up(threshold), colour=colours.MUTED, dashed=True)
    return figure


def _gene_labels(figure: Figure, genes: pd.DataFrame) -> float:
    """Names in a band above the plot, upright if they are many. Returns the band's lower edge."""
    if genes.empty:
        return 12
    genes = genes.sort_values("x", kind="stable")
    names = [shorten(symbol, 120, 10) for symbol in genes["symbol"]]
    widths = np.array([text_width(name, 10) + 8 for name in names])
    upright = bool(widths.sum() > 0.8 * (_RIGHT - _LEFT))
    wanted = genes["x"].to_numpy()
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


def qq(trait: str, expression: ExpressionResults) -> Figure:
    figure = Figure(f"{trait}: QQ plot of TWAS", 400, 340)
    observed = -np.sort(expression.models["log10_p"].dropna().to_numpy())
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


def gene_set_figure(trait: str, sets: pd.DataFrame, fdr: float) -> Figure:
    """`sets` are in order of p. The significant ones are shown, or else the first few."""
    shown = sets.head(np.clip((sets["q"] <= fdr).sum(), LEAST_SETS, MOST_SETS))
    figure, y = Figure(f"{trait}: gene sets", 400), 4
    across = Scale(0, 1.05 * max(shown[["found", "expected"]].max().max(), 1), 8, 290)
    for row in shown.itertuples():
        colour = colours.FOR[-1] if row.q <= fdr else colours.GREY
        figure.add(Text(8, y + 8, shorten(str(row.set), 386, 10), 10))
        figure.boxes(8, y + 16, across(row.found) - 8, 9, colour=colour)
        figure.lines(across(row.expected), y + 14, across(row.expected), y + 27, width=2)
        figure.add(Text(394, y + 21, f"q = {p_text(row.q)}", 10, "end", colours.MUTED))
        y += 32
    bottom_axis(figure, across, y, "Loci found (bar) and expected (line)", 36)
    figure.height = y + 38
    return figure


def tissue_enrichment(trait: str, tissues: pd.DataFrame) -> Figure:
    from twasflow.methods.tables import contexts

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
    figure = Figure("Called genes by trait", right + 8, top + 17 * len(names) + 6)
    figure.boxes(2, y.to_numpy()[::2] - 8.5, figure.width - 4, 17, colour=colours.BLANK)
    for heading, at in zip(headings, x, strict=True):
        figure.add(Text(at, top - 6, heading, upright=True))
    for name, at in zip(names, y, strict=True):
        figure.add(Text(left - 4, at, name, anchor="end", italic=True))
    seen = genes[genes["gene"].isin(y.index) & (genes["called"] | (genes["pip"] >= 0.1))]
    for row in seen.itertuples():
        colour, radius = (colours.INK, 5.5) if row.pip >= LIKELY else (colours.GREY, 3.5)
        colour, radius = (colours.CALLED, 7) if row.called else (colour, radius)
        outline = UP if row.effect_low > 0 else DOWN if row.effect_high < 0 else DIAMOND
        figure.add(Shape(x[row.trait], y[row.gene], radius, colour, outline))
    return figure
