"""Write one trait's page, and its figures as files."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from twasflow.results.figure_files import remove_figures, write_figure, write_text
from twasflow.results.genome_figures import manhattan, qq, tissue_enrichment
from twasflow.results.locus_figure import locus_figure
from twasflow.results.page import Page, locus_name
from twasflow.results.region import Region
from twasflow.results.results import Results
from twasflow.results.svg import side_by_side, to_svg

# Weaker loci get their sentences alone, unless they have a call.
MOST_FIGURES = 500


def write_report(
    results: Results,
    regions: Iterable[Region],
    summary: dict[str, Any],
    run: dict[str, Any],
    report: Path,
    figures: Path,
) -> None:
    """`regions` are those of `results.loci`, in any order."""
    page = Page(results)
    remove_figures(figures)
    figures.mkdir(parents=True, exist_ok=True)
    overviews = {"manhattan": partial(manhattan, results), "qq": partial(qq, results)}
    if results.tissues is not None:
        overviews["tissues"] = partial(tissue_enrichment, results.trait, results.tissues)
    for name, draw in overviews.items():
        with _skipped_on_failure(name):
            page.figures[name] = to_svg(draw())
            write_figure(figures / f"{name}.svg", page.figures[name])
    to_draw = {*results.loci[:MOST_FIGURES], *results.calls["block"]}
    for region in regions:
        name, outcome, svgs = region.block.block, "not_drawn", []
        if name in to_draw:
            outcome = "failed"
            with _skipped_on_failure(name):
                columns = locus_figure(results, region)
                outcome, svgs = "drawn", [to_svg(column) for column in columns]
                write_figure(
                    figures / "loci" / f"{locus_name(name)}.svg",
                    side_by_side(columns, svgs),
                )
        page.add_locus(region, outcome, svgs)
    write_text(report, page.render(summary, run))


@contextmanager
def _skipped_on_failure(figure: str) -> Iterator[None]:
    """The page says which figure is missing. A failed job would stop other traits' jobs too."""
    try:
        yield
    except OSError:
        raise
    except Exception:
        logging.exception("The figure %s could not be drawn.", figure)
