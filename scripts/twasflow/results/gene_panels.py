"""The lower half of the locus figure: a row for each gene, through z, PIPs and correlation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twasflow.results import colours
from twasflow.results.axes import Scale, bottom_axis, colour_key
from twasflow.results.drawing import Figure, Text, shorten, text_width
from twasflow.results.locus import Locus
from twasflow.results.results import METHOD_NAMES, Results
from twasflow.results.wording import pip_text

MOST_TISSUES = 12
_GAP, _Z_WIDTH, _METHOD_WIDTH = 16, 150, 60
_LEAST_TISSUE_WIDTH, _LEAST_CORRELATION_WIDTH = 165, 120


class GenePanels:
    def __init__(self, results: Results, locus: Locus, wanted: str | None) -> None:
        self.results, self.locus, genes = results, locus, locus.genes
        self.bold = (genes["called"] | (genes["gene"] == wanted)).tolist()
        self.names = [shorten(symbol, 130, 10, bold=True) for symbol in genes["symbol"]]
        self.row = 20 if len(genes) <= 12 else 15
        self.cell = float(np.clip(260 / max(len(genes), 1), 11, self.row))
        self.methods = [m for m in results.methods if genes[f"{m}_gene_pip"].notna().any()]
        self.by_tissue = self._pips_by_tissue()
        self.left = 14 + max((text_width(name, 10, True) for name in self.names), default=0)
        self.pip_left = self.left + _Z_WIDTH + _GAP
        self.tissue_left = self.correlation_left = self.pip_left
        if self.methods:
            self.tissue_left += max(_METHOD_WIDTH * len(self.methods), 85) + _GAP
            tissue_width = max(self.row * self.by_tissue.shape[1], _LEAST_TISSUE_WIDTH)
            self.correlation_left = self.tissue_left + tissue_width + _GAP
        self.width = (
            self.correlation_left + max(self.cell * len(genes), _LEAST_CORRELATION_WIDTH) + 8
        )

    def _pips_by_tissue(self) -> pd.DataFrame:
        """Genes by the tissues with the highest PIPs, and the highest over all the others."""
        if not self.methods:
            return pd.DataFrame()
        pips = self.locus.models.groupby(["gene", "context"])[f"{self.methods[0]}_pip"].max()
        table = pips.dropna().unstack().reindex(self.locus.genes["gene"])
        if table.shape[1] <= MOST_TISSUES + 1:
            return table
        order = table.max().sort_values(ascending=False, kind="stable").index
        others = table[order[MOST_TISSUES:]].max(axis=1)
        others.name = f"highest of {len(order) - MOST_TISSUES} others"
        return pd.concat([table[order[:MOST_TISSUES]], others], axis=1)

    def draw(self, figure: Figure, top: float) -> float:
        """Returns the lower edge."""
        y = top + 26 + self.row * (np.arange(len(self.names)) + 0.5)
        bottom = y[-1] + self.row / 2
        stripes = y[1::2] - self.row / 2
        figure.boxes(4, stripes, self.tissue_left - 12, self.row, colour="#f6f6f6")
        for at, name, bold, called in zip(
            y, self.names, self.bold, self.locus.genes["called"], strict=True
        ):
            colour = colours.CALLED if called else colours.INK
            figure.add(Text(self.left - 8, at, name, 10, "end", colour, bold))
        self._z(figure, top, y, bottom)
        edges = [bottom + 38, self._correlation(figure, top, y, bottom)]
        if self.methods:
            self._gene_pips(figure, top, y)
            edges.append(self._tissues(figure, top, y, bottom))
        edge = max(edges) + 10
        for note in self._notes():
            figure.add(Text(8, edge, note, 10, colour=colours.MUTED))
            edge += 14
        return edge

    def _notes(self) -> list[str]:
        called = "Bonferroni-significant"
        if self.results.main_method:
            called = f"called ({METHOD_NAMES[self.results.main_method]} q ≤ {self.results.fdr:g})"
        notes = [
            f"Orange genes are {called}. A line in b spans a gene's weights, plus up to 100 kb.",
            "A dark dot in c is the gene's best model; the correlations are of these models' "
            "predicted expression. Dashed in c: Bonferroni.",
        ]
        if self.methods:
            notes.append("A blank PIP: no model, or one that the method did not weigh.")
        if self.locus.n_genes > len(self.names):
            shown = f"{len(self.names)} of the block's {self.locus.n_genes} tested genes"
            notes.append(f"Shown: the {shown} with the most evidence.")
        return notes

    def _z(self, figure: Figure, top: float, y: np.ndarray, bottom: float) -> None:
        genes, models, threshold = self.locus.genes, self.locus.models, self.results.bonferroni_z
        reach = 1.12 * max(models["z"].abs().max(), threshold)
        across = Scale(-reach, reach, self.left, self.left + _Z_WIDTH)
        figure.add(Text(self.left, top, "c  TWAS z", bold=True))
        first = y[0] - self.row / 2
        figure.lines(across(0), first, across(0), bottom, colour=colours.GREY)
        limits = across([-threshold, threshold])
        figure.lines(limits, first, limits, bottom, colour=colours.GREY, dashed=True)
        rows = pd.Index(genes["gene"]).get_indexer(models["gene"])
        figure.dots(across(models["z"]), y[rows], "#9db4c6", 4.5)
        figure.dots(across(genes["z"]), y, colours.INK, 6)
        bottom_axis(figure, across, bottom, "z, a dot for each model", 30)

    def _gene_pips(self, figure: Figure, top: float, y: np.ndarray) -> None:
        figure.add(Text(self.pip_left, top, "d  Gene PIP", bold=True))
        for number, method in enumerate(self.methods):
            x, room = self.pip_left + _METHOD_WIDTH * number, _METHOD_WIDTH - 34
            pips = self.locus.genes[f"{method}_gene_pip"].to_numpy()
            known = ~np.isnan(pips)
            figure.add(Text(x, top + 17, METHOD_NAMES[method], 10))
            figure.boxes(x, y[known] - 4.5, room, 9, colour=colours.FAINT)
            figure.boxes(x, y[known] - 4.5, room * pips[known], 9, colour=colours.METHODS[method])
            for at, pip in zip(y[pips >= 0.01], pips[pips >= 0.01], strict=True):
                figure.add(Text(x + room + 2, at, pip_text(pip), 8))

    def _tissues(self, figure: Figure, top: float, y: np.ndarray, bottom: float) -> float:
        title = f"e  {METHOD_NAMES[self.methods[0]]} PIP by tissue"
        figure.add(Text(self.tissue_left, top, title, bold=True))
        colour_key(figure, self.tissue_left, top + 16, colours.PIP, "0", "1")
        steps = np.minimum(np.floor(self.by_tissue.to_numpy() * 10), 9)
        names = [shorten(name, 260, 10) for name in self.by_tissue]
        x = self.tissue_left + self.row * np.arange(len(names))
        self._cells(figure, x, y, self.row, steps, colours.PIP)
        return _column_names(figure, x + self.row / 2, bottom, names, 10)

    def _correlation(self, figure: Figure, top: float, y: np.ndarray, bottom: float) -> float:
        letter = "f" if self.methods else "d"
        figure.add(Text(self.correlation_left, top, f"{letter}  Correlation", bold=True))
        key = ("\N{MINUS SIGN}1", "1")
        colour_key(figure, self.correlation_left, top + 16, colours.CORRELATION, *key)
        steps = np.round(4 * (self.locus.correlation.astype(float).clip(-1, 1) + 1))
        steps[np.triu_indices(len(steps), 1)] = np.nan
        x = self.correlation_left + self.cell * np.arange(len(steps))
        self._cells(figure, x, y, self.cell, steps, colours.CORRELATION)
        return _column_names(figure, x + self.cell / 2, bottom, self.names, 8.5)

    def _cells(
        self,
        figure: Figure,
        x: np.ndarray,
        y: np.ndarray,
        width: float,
        steps: np.ndarray,
        ramp: Sequence[str],
    ) -> None:
        for step, colour in enumerate(ramp):
            rows, columns = np.nonzero(steps == step)
            top = y[rows] - self.row / 2
            figure.boxes(x[columns], top, width - 1, self.row - 1, colour=colour)


def _column_names(figure: Figure, x: np.ndarray, y: float, names: list[str], size: float) -> float:
    for at, name in zip(x, names, strict=True):
        figure.add(Text(at, y + 4, name, size, "end", upright=True))
    return y + 4 + max(text_width(name, size) for name in names)
