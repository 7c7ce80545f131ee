"""For each candidate of a signal, what each kind of evidence does to its odds."""

import math
from bisect import bisect

from twasflow.results import colours
from twasflow.results.column import WIDTH, Column
from twasflow.results.drawing import Text, shorten, text_width
from twasflow.results.results import Results
from twasflow.results.rows import Row
from twasflow.results.signals import LEAST_LISTED, TERMS, ListedSignal
from twasflow.results.wording import counted, factor_text, pip_text

_MOST_SIGNALS, _MOST_GENES = 5, 5
_ROW, _LEFT, _BAR, _RIGHT = 15, 84, 32, WIDTH - 76
_WIDEST_CELL = 76
# Factors from which a cell is filled, and gets each deeper shade.
_STEPS = [math.log(factor) for factor in (1.1, 2, 8)]


def evidence_panel(
    column: Column, results: Results, signals: list[ListedSignal], asked: str | None
) -> None:
    """`signals` come in order of importance. The gene `asked` is shown wherever it competes."""
    signals = [signal for signal in signals if signal.candidates]
    shown = [(signal, _candidates(signal, asked)) for signal in signals[:_MOST_SIGNALS]]
    if not shown:
        return
    every = [odds for _, rows in shown for _, odds in rows]
    terms = [
        at for at in range(len(TERMS)) if not at or any(abs(o[at]) >= _STEPS[0] for o in every)
    ]
    figure, width = column.figure, min((_RIGHT - _LEFT) / len(terms), _WIDEST_CELL)
    names = [list(TERMS.values())[at].capitalize() for at in terms]
    # Headings that do not fit side by side take two lines in turn.
    step = 11 * any(text_width(name, 9.5) > width for name in names)
    y = column.panel("What multiplies each gene's odds", 0) + 4 + step
    for number, name in enumerate(names):
        level = y - step * ((len(names) - number) % 2)
        figure.add(Text(_LEFT + width * (number + 0.5), level, name, 9.5, "middle"))
    figure.add(Text(WIDTH - 4, y, "Probability", 9.5, "end"))
    boxes: dict[str, list[tuple[float, ...]]] = {}
    texts = []
    for signal, rows in shown:
        y += _ROW + 2
        title = f"Signal {signal.number}, {shorten(signal.lead.variant, 250, 10)}"
        texts.append(Text(4, y, title, 10, colour=colours.MUTED))
        for row, odds in rows:
            y += _ROW
            gene = results.gene_rows.get(row.gene)
            called = bool(gene and gene.called)
            bold, colour = called or row.gene == asked, colours.CALLED if called else colours.INK
            name = shorten(row.symbol, _LEFT - 8, 10, bold)
            texts.append(Text(_LEFT - 5, y, name, 10, "end", colour, bold, italic=True))
            for number, at in enumerate(terms):
                x, depth = _LEFT + width * number, bisect(_STEPS, abs(odds[at]))
                ramp = colours.FOR if odds[at] > 0 else colours.AGAINST
                fill = ramp[depth - 1] if depth else colours.BLANK
                boxes.setdefault(fill, []).append((x, y - _ROW / 2, width - 1, _ROW - 1))
                if depth or not at:
                    texts.append(Text(x + width / 2, y, _factor(odds[at]), 9.5, "middle"))
            for fill, share in ((colours.PIP[0], 1), (colours.PIP[-2], row.probability)):
                boxes.setdefault(fill, []).append((_RIGHT + 4, y - 5, _BAR * share, 10))
            texts.append(Text(WIDTH - 4, y, pip_text(row.probability), 10, "end"))
    for fill, own in boxes.items():
        figure.rectangles(own, fill)
    figure.marks += texts
    note = "Position is relative to the best-placed gene."
    if more := len(signals) - len(shown):
        note += f" {counted(more, 'more signal')} not shown."
    figure.add(Text(4, y + _ROW + 2, note, 9.5, colour=colours.MUTED))
    figure.height = y + _ROW + 8


def _candidates(signal: ListedSignal, asked: str | None) -> list[tuple[Row, list[float]]]:
    """The rows to show, each with its log odds in the order of TERMS."""
    best_place = max(row.place_log_odds for row in signal.candidates)
    return [
        (row, [getattr(row, term) - best_place * (term == "place_log_odds") for term in TERMS])
        for number, row in enumerate(signal.candidates)
        if number < 2
        or (number < _MOST_GENES and row.probability >= LEAST_LISTED)
        or row.gene == asked
        or row.nearest
    ]


def _factor(log_odds: float) -> str:
    if not math.log(0.01) <= log_odds <= math.log(990):
        return "<0.01" if log_odds < 0 else ">990"
    text = factor_text(log_odds) if log_odds >= 0 else f"{math.exp(log_odds):.2f}"
    return f"\N{MULTIPLICATION SIGN}{text}"
