"""A forest plot: each study's effect at one signal of a meta-analysis."""

import numpy as np
import pandas as pd

from twasflow.results import colours
from twasflow.results.axes import Scale, bottom_axis
from twasflow.results.drawing import Figure, Shape, Text, shorten

_ROW, _NAMES, _Z_95 = 15, 120, 1.96


def draw_forest(figure: Figure, studies: pd.DataFrame) -> None:
    """Draw one signal's rows of studies.tsv at the figure's foot, which moves down."""
    lead, top = studies.iloc[0], figure.height
    beta, se = studies["beta"].to_numpy(float), studies["standard_error"].to_numpy(float)
    has = ~np.isnan(beta)
    names = [*studies["study"], "All"]
    levels = top + _ROW * (np.arange(len(names)) + 0.5)
    for name, level in zip(names, levels, strict=True):
        figure.add(Text(_NAMES, level, shorten(name, _NAMES - 8, 10), 10, "end"))
    for level in levels[:-1][~has]:
        figure.add(Text(_NAMES + 10, level, "not tested", 10, colour=colours.MUTED))
    figure.height = foot = top + _ROW * len(names) + 4
    if not has.any():
        return
    beta, se, weights = beta[has], se[has], se[has] ** -2
    low, high = beta - _Z_95 * se, beta + _Z_95 * se
    scale = Scale(min(low.min(), 0), max(high.max(), 0), _NAMES + 10, figure.width - 14)
    mean, own_levels = float(scale(np.average(beta, weights=weights))), levels[:-1][has]
    figure.lines(scale(0), top, scale(0), foot, colour=colours.GREY)
    figure.lines(mean, top, mean, foot, colour=colours.MUTED, dashed=True)
    figure.lines(scale(low), own_levels, scale(high), own_levels)
    # A square's area follows the study's weight.
    sides = np.maximum(9 * np.sqrt(weights / weights.max()), 3)
    figure.boxes(scale(beta) - sides / 2, own_levels - sides / 2, sides, sides, colour=colours.INK)
    figure.add(Shape(mean, levels[-1], 6, colours.INK))
    allele = shorten(lead["effect_allele"], 40, 10)
    title = f"Effect of {allele} at {shorten(lead['variant'], 90, 10)}, 95% interval"
    bottom_axis(figure, scale, foot, title)
    figure.height += 38
    if not np.isnan(p := lead["heterogeneity_p"]):
        text = f"Heterogeneity: p = {p:.2g}" if p > 1e-300 else "Heterogeneity: p < 1e-300"
        figure.add(Text(figure.width - 14, figure.height + 3, text, 10, "end", colours.MUTED))
        figure.height += 14
