"""The locus figure: two columns of a journal's page, which a narrow screen stacks."""

from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np

from twasflow.data.gwas import GENOME_WIDE_P
from twasflow.methods.fdr import minus_log10_p
from twasflow.results import colours
from twasflow.results.axes import MINUS_LOG_P, Scale, bottom_axis, colour_key, left_axis, spread
from twasflow.results.column import WIDTH, Column
from twasflow.results.drawing import Figure, Shape, Text, shorten, text_width
from twasflow.results.evidence_panel import evidence_panel
from twasflow.results.forest import draw_forest
from twasflow.results.gene_panels import expression_panels
from twasflow.results.gene_track import gene_track
from twasflow.results.locus_text import LEAST_NAMED
from twasflow.results.region import Region
from twasflow.results.results import Results
from twasflow.results.rows import Row, known
from twasflow.results.section import Section, genes_in
from twasflow.results.signals import ListedSignal, Marker

_LEFT, _RIGHT = 50, WIDTH - 18
_GENOME_WIDE = -np.log10(GENOME_WIDE_P)
_TRACKS = {"measured": "eQTLs", "fitted": "Fitted eQTLs", "weights": "Weights"}
_MARGIN_BASES = 250_000
_MOST_TRACKS, _MOST_FORESTS = 3, 4


@dataclass(frozen=True)
class Asked:
    """What a user named: a place to mark, or a gene's row or body."""

    place: Marker | None = None
    gene: Row = None


def locus_figure(results: Results, section: Section, asked: Asked | None = None) -> list[Figure]:
    asked, region, letters = asked or Asked(), section.region, iter(ascii_lowercase)
    named = asked.gene.gene if asked.gene else None
    own = [signal for signal, _ in results.claims_of.get(named or "", [])]
    signals = list(dict.fromkeys([*own, *section.signals]))
    genes = [*filter(None, [asked.gene]), *genes_in(results, section, LEAST_NAMED)]
    markers = [*(signal.lead for signal in signals), *filter(None, [asked.place])]
    if region:
        genes += region.featured
        markers += filter(None, [region.lead])
    places = [*(m.pos for m in markers), *(end for g in genes for end in (g.start, g.stop))]
    places = list(filter(known, places)) or list(section.span)
    ends = max(min(places) - _MARGIN_BASES, 0) / 1e6, (max(places) + _MARGIN_BASES) / 1e6
    across = Scale(*ends, _LEFT + 4 if region else 18, _RIGHT)

    left = Column(Figure(f"{results.trait} at {section.name}", WIDTH), letters)
    labels = _labels(section.signals, [region and region.lead, asked.place])
    if region:
        tracks = _Tracks(left, region, across)
        height = tracks.gwas(results.trait, labels)
        for gene in region.featured[:_MOST_TRACKS]:
            tracks.eqtls(gene)
        if region.featured:
            tracks.conditioned(height)
    else:
        top = left.panel(f"Signals of {results.trait}", 28) + 14
        _name_variants(left.figure, labels, across, top, np.full(len(labels), top + 9))
    gene_track(left, results, section.chrom, across, [gene.gene for gene in genes], named)
    title = f"Chromosome {section.chrom} ({', '.join(filter(None, ['Mb', results.build]))})"
    bottom_axis(left.figure, across, left.figure.height, title, 50)
    left.figure.height += 38

    if "studies" in results.tables:
        studies = results.tables["studies"]
        for signal in signals[:_MOST_FORESTS]:
            own = studies[(studies["block"] == signal.block) & (studies["signal"] == signal.number)]
            left.panel(f"The studies at signal {signal.number}", 0)
            draw_forest(left.figure, own)

    right = Column(Figure(f"{results.trait}: the genes at {section.name}", WIDTH), letters)
    evidence_panel(right, results, signals, named)
    if results.expression and region and region.shown:
        expression_panels(right, results.expression, region)
    if not right.figure.marks:
        return [left.figure]
    right.figure.height += 4
    return [left.figure, right.figure]


def _labels(signals: list[ListedSignal], named: list) -> list[tuple[Marker, str]]:
    """By position: the signals by their numbers, and the markers in `named` by their names."""
    labels = {signal.lead: str(signal.number) for signal in signals}
    for marker in {marker.variant: marker for marker in named if marker}.values():
        same = next((lead for lead in labels if lead.variant == marker.variant), marker)
        labels[same] = f"{labels.get(same, '')} {shorten(marker.variant, 110, 10)}".strip()
    return sorted(labels.items(), key=lambda item: item[0].pos)


def _name_variants(
    figure: Figure, labels: list[tuple[Marker, str]], across: Scale, top: float, y: np.ndarray
) -> None:
    """A diamond at each height `y` that is known, under a name above `top`."""
    if not labels:
        return
    x = across([marker.pos / 1e6 for marker, _ in labels])
    widths = np.array([text_width(name, 10) + 5 for _, name in labels])
    if fits := widths.sum() <= WIDTH - across.start:
        centres = spread(x, widths, across.start - 4, WIDTH)
        lowest = np.fmax(y - 6, top + 2)
        figure.lines(centres, top - 4, x, top + 2, colour=colours.GREY, width=0.6)
        figure.lines(x, top + 2, x, lowest, colour=colours.GREY, width=0.6)
    for at, (marker, name) in enumerate(labels):
        if fits:
            figure.add(Text(centres[at], top - 10, name, 10, "middle"))
        if not np.isnan(y[at]):
            colour = colours.GREY if marker.imputed else colours.INK
            figure.add(Shape(x[at], max(y[at], top), 5, colour))


class _Tracks:
    def __init__(self, column: Column, region: Region, across: Scale) -> None:
        self.column, self.figure, self.region, self.across = column, column.figure, region, across
        megabases = region.gwas.positions / 1e6
        self.seen = (megabases >= across.low) & (megabases <= across.high)
        self.x, self.steps = across(megabases), np.minimum(np.floor(region.gwas.r2 * 5), 4)

    def gwas(self, trait: str, labels: list[tuple[Marker, str]]) -> float:
        """Returns the top of its scale."""
        figure, gwas = self.figure, self.region.gwas
        top = self.column.panel(f"GWAS of {trait}", 150, room=WIDTH - 130) + 14
        figure.add(Text(WIDTH - 94, top - 26, "r²", 10, "end", colours.MUTED))
        colour_key(figure, WIDTH - 88, top - 26, colours.LD, "0", "1")
        strength = minus_log10_p(gwas.z)
        marked = minus_log10_p(np.array([marker.z for marker, _ in labels]))
        highest = 1.06 * np.nanmax(np.append(strength[self.seen], marked), initial=_GENOME_WIDE + 1)
        up = self._scatter(np.where(gwas.outlier, np.nan, strength), highest, top, MINUS_LOG_P)
        self._threshold(up)
        x, y = self.x[self.seen & gwas.outlier], up(strength[self.seen & gwas.outlier])
        for arm in (-3, 3) if len(x) else ():
            figure.lines(x - 3, y - arm, x + 3, y + arm, width=1.2)
        _name_variants(figure, labels, self.across, up.stop, up(marked))
        return highest

    def eqtls(self, gene: Row) -> None:
        track = self.region.tracks[gene.gene]
        kind, is_z = _TRACKS[track.source], track.source != "weights"
        top = self.column.panel(f"{kind} of {gene.symbol} in {track.context}", 66)
        values = minus_log10_p(track.values) if is_z else np.abs(track.values)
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
        edges = self.across([block.start / 1e6, block.stop / 1e6]).clip(self.across.start, _RIGHT)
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
