"""The locus figure: the GWAS and the genes along the chromosome, above each gene's evidence."""

import numpy as np

from twasflow.methods.fdr import minus_log10_p
from twasflow.results import colours
from twasflow.results.axes import MINUS_LOG_P, Scale, bottom_axis, lanes, left_axis
from twasflow.results.drawing import Diamond, Figure, Text, shorten, text_width
from twasflow.results.gene_panels import GenePanels
from twasflow.results.locus import Locus
from twasflow.results.results import Results

_LEFT, _KEY_WIDTH, _LEAST_WIDTH = 66, 170, 860
_GENOME_WIDE = -np.log10(5e-8)
_LANE = 15


def locus_figure(results: Results, locus: Locus, build: str, wanted: str | None = None) -> Figure:
    panels = GenePanels(results, locus, wanted)
    block = locus.block
    figure = Figure(f"{results.trait} at {block['block']}", max(_LEAST_WIDTH, panels.width))
    figure.add(Text(8, 14, shorten(figure.title, figure.width - 16, 13, True), 13, bold=True))
    across = Scale(locus.start / 1e6, locus.stop / 1e6, _LEFT, figure.width - _KEY_WIDTH)
    bottom = _gwas(figure, locus, across, 56)
    bottom = _gene_track(figure, locus, across, bottom + 20, wanted)
    bottom_axis(figure, across, bottom, f"Chromosome {block['chrom']} (Mb, {build})")
    figure.height = panels.draw(figure, bottom + 56) if len(locus.genes) else bottom + 44
    return figure


def _gwas(figure: Figure, locus: Locus, across: Scale, top: float) -> float:
    variants = locus.variants
    strength = minus_log10_p(variants["z"].to_numpy())
    up = Scale(0, 1.12 * strength.max(initial=_GENOME_WIDE + 1), top + 170, top)
    x, y = across(variants["position"] / 1e6), up(strength)
    figure.add(Text(8, top - 16, "a  GWAS", bold=True))
    edges = across(np.array([locus.block["start"], locus.block["stop"]]) / 1e6)
    outside = np.array([across.start, edges[1]])
    widths = np.array([edges[0], across.stop]) - outside
    figure.boxes(outside, top, widths, up.start - top, colour="#f3f3f3")
    level = up(_GENOME_WIDE)
    figure.lines(across.start, level, across.stop, level, colour=colours.GREY, dashed=True)
    outlier = variants["outlier"].to_numpy()
    steps = np.minimum(np.floor(variants["r2"].to_numpy() * 5), 4)
    unknown = np.isnan(steps) & ~outlier
    figure.dots(x[unknown], y[unknown], "#cfcfcf", 3.5)
    for step, colour in enumerate(colours.LD):
        chosen = (steps == step) & ~outlier
        figure.dots(x[chosen], y[chosen], colour, 5.5 if step else 4.5)
    _crosses(figure, x[outlier], y[outlier])
    for lead in np.flatnonzero(variants["lead"]):
        figure.add(Diamond(x[lead], y[lead], 6, colours.CALLED))
        name = shorten(locus.block["lead_variant"], 200, 10)
        half = text_width(name, 10) / 2
        centre = np.clip(x[lead], across.start + half + 3, across.stop - half)
        figure.add(Text(centre, y[lead] - 13, name, 10, "middle"))
    left_axis(figure, up, across.start, MINUS_LOG_P)
    _ld_key(figure, across.stop + 18, top, bool(unknown.any()), bool(outlier.any()))
    return up.start


def _crosses(figure: Figure, x: np.ndarray | float, y: np.ndarray | float) -> None:
    for arm in (-3, 3):
        figure.lines(x - 3, y - arm, x + 3, y + arm, width=1.2)


def _ld_key(figure: Figure, x: float, y: float, unknown: bool, outliers: bool) -> None:
    figure.add(Diamond(x, y, 6, colours.CALLED))
    names = ["lead variant"]
    for step in reversed(range(len(colours.LD))):
        figure.dots(x, y + 15 * len(names), colours.LD[step], 7)
        names.append(f"r² {step / 5:.1f} to {(step + 1) / 5:.1f}")
    if unknown:
        figure.dots(x, y + 15 * len(names), "#cfcfcf", 4)
        names.append("r² not computed")
    if outliers:
        _crosses(figure, x, y + 15 * len(names))
        names.append("dropped: against LD")
    level = y + 15 * len(names)
    figure.lines(x - 6, level, x + 6, level, colour=colours.GREY, dashed=True)
    figure.boxes(x - 6, level + 10, 12, 10, colour="#ececec")
    for number, name in enumerate([*names, "p = 5e-8", "outside the block"]):
        figure.add(Text(x + 12, y + 15 * number, name, 10))


def _gene_track(
    figure: Figure, locus: Locus, across: Scale, top: float, wanted: str | None
) -> float:
    """Genes stand at their weights, the only positions that are surely on the genotypes' build."""
    figure.add(Text(8, top, "b  Genes, at the middle of their weighted variants", bold=True))
    entries = []
    for gene in locus.genes.itertuples():
        bold = gene.called or gene.gene == wanted
        span = (gene.cis_start, gene.cis_stop) if bold else (gene.anchor, gene.anchor)
        colour = colours.CALLED if gene.called else colours.INK
        entries.append((gene.anchor, *span, shorten(gene.symbol, 120, 10, bold), colour, bold))
    for gene in locus.untested.itertuples():
        name = f"{shorten(gene.symbol, 80, 10)} (not tested)"
        span = (gene.anchor, gene.anchor)
        entries.append((gene.anchor, *span, name, colours.MUTED, gene.gene == wanted))
    entries = [entry for entry in entries if locus.start <= entry[0] <= locus.stop]
    if not entries:
        return top + 12
    x, first, last = across(np.clip([e[:3] for e in entries], locus.start, locus.stop) / 1e6).T
    widths = np.array([text_width(name, 10, bold) for *_, name, _, bold in entries])
    y = top + 18 + _LANE * lanes(np.minimum(first, x - 3), np.maximum(last, x + widths) + 10)
    for at, (*_, name, colour, bold) in enumerate(entries):
        if bold:
            figure.lines(first[at], y[at] + 6, last[at], y[at] + 6, colour=colour)
        figure.boxes(x[at] - 1.5, y[at] - 4, 3, 10, colour=colour)
        figure.add(Text(x[at] + 4, y[at], name, 10, colour=colour, bold=bold))
    return y.max() + 12
