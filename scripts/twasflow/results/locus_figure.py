"""The locus figure: two columns of a journal's page, which a narrow screen stacks."""

import numpy as np

from twasflow.data.gwas import GENOME_WIDE_P
from twasflow.methods.fdr import minus_log10_p
from twasflow.results import colours
from twasflow.results.axes import (
    MINUS_LOG_P,
    Scale,
    bottom_axis,
    colour_key,
    lanes,
    left_axis,
    spread,
)
from twasflow.results.drawing import Figure, Shape, Text, shorten, text_width
from twasflow.results.gene_panels import WIDTH, Column, gene_colour, gene_panels
from twasflow.results.region import Marker, Region, Row
from twasflow.results.results import Results

_LEFT, _RIGHT = 50, WIDTH - 14
_GENOME_WIDE = -np.log10(GENOME_WIDE_P)
_TRACKS = {"measured": "eQTLs", "fitted": "Fitted eQTLs", "weights": "Weights"}
_MARGIN_BASES = 250_000
_MOST_TRACKS, _MOST_NAMES, _LANE = 3, 20, 20


def locus_figure(results: Results, region: Region, asked: Marker | None = None) -> list[Figure]:
    """`asked` is a place to mark."""
    block = region.block
    column = Column(Figure(f"{results.trait} at {block.block}", WIDTH))
    tracks = _Tracks(column, region, asked)
    height = tracks.gwas(results.trait)
    for gene in region.featured[:_MOST_TRACKS]:
        tracks.eqtls(gene)
    if region.featured:
        tracks.conditioned(height)
    tracks.genes()
    title = f"Chromosome {block.chrom} (Mb, {results.build})"
    bottom_axis(column.figure, tracks.across, column.figure.height, title, 50)
    column.figure.height += 38
    if not region.shown:
        return [column.figure]
    return [column.figure, gene_panels(results, region, column.letters)]


class _Tracks:
    def __init__(self, column: "Column", region: Region, asked: Marker | None) -> None:
        self.column, self.figure, self.region, self.asked = column, column.figure, region, asked
        gwas = region.gwas
        markers = [region.lead, asked, *(signal.lead for signal in region.signals)]
        genes = [*region.featured, *(g for g in region.shown if g.candidate or g.asked)]
        genes += [gene for gene in region.genes[:1] if gene.asked]
        places = [m.pos for m in markers if m] + [end for g in genes for end in (g.start, g.stop)]
        places = [place for place in places if place == place] or [
            region.block.start,
            region.block.stop,
        ]
        self.start, self.stop = max(min(places) - _MARGIN_BASES, 0), max(places) + _MARGIN_BASES
        self.across = Scale(self.start / 1e6, self.stop / 1e6, _LEFT + 4, _RIGHT)
        self.seen = (gwas.positions >= self.start) & (gwas.positions <= self.stop)
        self.x = self.across(gwas.positions / 1e6)
        self.steps = np.minimum(np.floor(gwas.r2 * 5), 4)

    def gwas(self, trait: str) -> float:
        """Returns the top of its scale."""
        figure, region, gwas = self.figure, self.region, self.region.gwas
        top = self.column.panel(f"GWAS of {trait}", 150, room=WIDTH - 130) + 14
        figure.add(Text(WIDTH - 94, top - 26, "r²", 10, "end", colours.MUTED))
        colour_key(figure, WIDTH - 88, top - 26, colours.LD, "0", "1")
        strength = minus_log10_p(gwas.z)
        highest = 1.06 * np.nanmax(strength[self.seen], initial=_GENOME_WIDE + 1)
        up = self._scatter(np.where(gwas.outlier, np.nan, strength), highest, top, MINUS_LOG_P)
        self._threshold(up)
        x, y = self.x[self.seen & gwas.outlier], up(strength[self.seen & gwas.outlier])
        for arm in (-3, 3):
            figure.lines(x - 3, y - arm, x + 3, y + arm, width=1.2)
        named = {signal.lead: str(signal.number) for signal in region.signals}
        for marker in filter(None, [region.lead, self.asked]):
            same = next((m for m in named if m.variant == marker.variant), marker)
            named[same] = f"{named.get(same, '')} {shorten(marker.variant, 110, 10)}".strip()
        self._name_variants(sorted(named.items(), key=lambda item: item[0].pos), up)
        return highest

    def _name_variants(self, named: list[tuple[Marker, str]], up: Scale) -> None:
        if not named:
            return
        x = self.across([marker.pos / 1e6 for marker, _ in named])
        y = up(np.nan_to_num(minus_log10_p(np.array([marker.z for marker, _ in named]))))
        widths = np.array([text_width(name, 10) + 5 for _, name in named])
        centres = spread(x, widths, _LEFT, WIDTH)
        self.figure.lines(centres, up.stop - 4, x, up.stop + 2, colour=colours.GREY, width=0.6)
        self.figure.lines(
            x, up.stop + 2, x, np.maximum(y - 6, up.stop + 2), colour=colours.GREY, width=0.6
        )
        for at, (marker, name) in enumerate(named):
            self.figure.add(Text(centres[at], up.stop - 10, name, 10, "middle"))
            if not np.isnan(marker.z):
                self.figure.add(Shape(x[at], max(y[at], up.stop), 5, colours.INK))

    def eqtls(self, gene: Row) -> None:
        evidence = self.region.evidence[gene.gene]
        kind, is_z = _TRACKS[evidence.source], evidence.source != "weights"
        top = self.column.panel(f"{kind} of {gene.symbol} in {evidence.context}", 66)
        values = minus_log10_p(evidence.track) if is_z else np.abs(evidence.track)
        if not is_z:
            values = np.where(values > 0, values, np.nan)
        highest = 1.08 * np.nanmax(values[self.seen], initial=0) or 1
        self._scatter(values, highest, top, MINUS_LOG_P if is_z else "|weight|")

    def conditioned(self, highest: float) -> None:
        names = ", ".join(gene.symbol for gene in self.region.featured)
        top = self.column.panel(f"GWAS given predicted {names}", 90)
        left = minus_log10_p(self.region.gwas.conditional_z)
        highest = np.nanmax(1.04 * left[self.seen], initial=highest)
        self._threshold(self._scatter(left, highest, top, MINUS_LOG_P))

    def _scatter(self, values: np.ndarray, highest: float, top: float, title: str) -> Scale:
        up = Scale(0, highest, self.figure.height, top)
        drawn, y = self.seen & ~np.isnan(values), up(values)
        block = self.region.block
        edges = self.across(np.clip([block.start, block.stop], self.start, self.stop) / 1e6)
        starts, widths = (
            [self.across.start, edges[1]],
            [edges[0] - self.across.start, _RIGHT - edges[1]],
        )
        self.figure.boxes(starts, top, widths, up.start - top, colour="#f3f3f3")
        unknown = drawn & np.isnan(self.steps)
        self.figure.dots(self.x[unknown], y[unknown], colours.GREY, 3)
        for step, colour in enumerate(colours.LD):
            chosen = drawn & (self.steps == step)
            self.figure.dots(self.x[chosen], y[chosen], colour, 5 if step else 4)
        left_axis(self.figure, up, _LEFT, title)
        return up

    def _threshold(self, up: Scale) -> None:
        level = up(_GENOME_WIDE)
        self.figure.lines(_LEFT, level, _RIGHT, level, colour=colours.GREY, dashed=True)

    def genes(self) -> None:
        """The genes that matter are named, and then others while there is room."""
        region, figure = self.region, self.figure
        rows = {gene.gene: gene for gene in region.genes}
        chosen = [*region.featured, *(hit.gene for hit in region.untested_hits), *region.shown]
        first = {gene.gene for gene in chosen} | {gene.gene for gene in region.genes if gene.asked}
        nearest = {signal.nearest_gene for signal in region.signals}
        bodies = [b for b in region.bodies if b.stop >= self.start and b.start <= self.stop]
        bodies.sort(
            key=lambda b: (
                b.gene not in first,
                b.symbol not in nearest,
                b.gene not in rows,
                b.start - b.stop,
            )
        )
        if not bodies:
            figure.height += 6
            return
        top = self.column.panel("Genes", 0)
        ends = np.clip([(body.start, body.stop) for body in bodies], self.start, self.stop)
        left, right = self.across(ends / 1e6).T
        right = np.maximum(right, left + 2)
        count = min(len(bodies), max(_MOST_NAMES, len(first)))
        own = [rows.get(body.gene) for body in bodies[:count]]
        bold = [bool(gene and (gene.called or gene.asked)) for gene in own]
        names = [shorten(body.symbol, 110, 10, b) for body, b in zip(bodies, bold, strict=False)]
        names = [
            name + "*" * bool(gene and gene.status != "ok")
            for name, gene in zip(names, own, strict=True)
        ]
        half = np.array([text_width(name, 10, b) / 2 for name, b in zip(names, bold, strict=True)])
        centres = np.clip((left + right)[:count] / 2, half + 2, WIDTH - half - 2)
        reach = (
            np.minimum(left[:count], centres - half),
            np.maximum(right[:count], centres + half) + 4,
        )
        y = top + 2 + _LANE * lanes(*reach)
        for at, gene in enumerate(own):
            colour = gene_colour(gene) if gene and gene.status == "ok" else colours.MUTED
            figure.add(
                Text(centres[at], y[at], names[at], 10, "middle", colour, bold[at], italic=True)
            )
            figure.boxes(left[at], y[at] + 6, right[at] - left[at], 4, colour=colour)
        figure.height = y.max() + 16
        if len(bodies) > count:
            figure.boxes(
                left[count:], figure.height, (right - left)[count:], 4, colour=colours.GREY
            )
            figure.height += 10
        notes = ["orange: called"] * any(gene and gene.called for gene in own)
        notes += ["grey: not tested here"] * (len(bodies) > count or None in own)
        notes += ["* untestable"] * any(gene and gene.status != "ok" for gene in own)
        figure.add(Text(_RIGHT, top - 12, "; ".join(notes), 9.5, "end", colours.MUTED))
