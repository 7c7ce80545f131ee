"""Write one trait's page, and its figures as files."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from twasflow.results import genome_figures
from twasflow.results.drawing import Figure
from twasflow.results.figure_files import remove_figures, write_figure, write_text
from twasflow.results.locus_figure import locus_figure
from twasflow.results.page import Page, locus_name
from twasflow.results.results import Results
from twasflow.results.section import Section
from twasflow.results.signals import LEAST_LISTED
from twasflow.results.svg import side_by_side, to_svg

# Later sections get their sentences alone, unless they have a call.
MOST_FIGURES = 500
# Later ones leave it to `explain` to say where a rejected gene's TWAS z comes from.
MOST_THOROUGH = 200


def write_report(
    results: Results,
    read_section: Callable[..., Section],
    summary: dict[str, Any],
    run: dict[str, Any],
    report: Path,
    figures: Path,
) -> None:
    """`read_section` takes a name of `results.sections`, and the keyword `thorough`."""
    page = Page(results)
    remove_figures(figures)
    figures.mkdir(parents=True, exist_ok=True)
    for name, draw in _overviews(results).items():
        page.figures[name] = None
        with _skipped_on_failure(name):
            page.figures[name] = svg = to_svg(draw())
            write_figure(figures / f"{name}.svg", svg)
    to_draw = {*results.sections[:MOST_FIGURES], *map(results.home_of, results.calls["gene"])}
    for rank, name in enumerate(results.sections):
        section = read_section(name, thorough=rank < MOST_THOROUGH)
        outcome, svgs = "not_drawn", []
        if section.name in to_draw:
            outcome = "failed"
            with _skipped_on_failure(section.name):
                columns = locus_figure(results, section)
                outcome, svgs = "drawn", [to_svg(column) for column in columns]
                path = figures / "loci" / f"{locus_name(section.name)}.svg"
                write_figure(path, side_by_side(columns, svgs))
        page.add(section, outcome, svgs)
    write_text(report, page.render(summary, run))


def _overviews(results: Results) -> dict[str, Callable[[], Figure]]:
    trait, overviews = results.trait, {}
    if results.has_pips and (results.genes["pip"] >= LEAST_LISTED).any():
        overviews["genes"] = partial(genome_figures.gene_probabilities, results)
    if (sets := results.gene_sets) is not None:
        overviews["gene_sets"] = partial(genome_figures.gene_set_figure, trait, sets, results.fdr)
    if expression := results.expression:
        overviews["manhattan"] = partial(genome_figures.manhattan, trait, expression)
        overviews["qq"] = partial(genome_figures.qq, trait, expression)
    if (tissues := results.tables.get("tissues")) is not None:
        overviews["tissues"] = partial(genome_figures.tissue_enrichment, trait, tissues)
    return dict(overviews)


@contextmanager
def _skipped_on_failure(figure: str) -> Iterator[None]:
    """The page says which figure is missing. A failed job would stop other traits' jobs too."""
    try:
        yield
    except OSError:
        raise
    except Exception:
        logging.exception("The figure %s could not be drawn.", figure)
