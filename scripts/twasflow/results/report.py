"""Write one trait's page, and its figures as files."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from twasflow.io.store import atomic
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
            _write_figure(figures / f"{name}.svg", page.figures[name])
    to_draw = {*results.loci[:MOST_FIGURES], *results.calls["block"]}
    for region in regions:
        name, outcome, svgs = region.block.block, "not_drawn", []
        if name in to_draw:
            outcome = "failed"
            with _skipped_on_failure(name):
                columns = locus_figure(results, region)
                outcome, svgs = "drawn", [to_svg(column) for column in columns]
                _write_figure(
                    figures / "loci" / f"{locus_name(name)}.svg",
                    side_by_side(columns, svgs),
                )
        page.add_locus(region, outcome, svgs)
    write_text(report, page.render(summary, run))


def _mark(path: Path) -> str:
    """A figure's first line. It holds the name, so that a user's copy is the user's."""
    return f"<!-- {path.stem}, drawn by the twasflow report -->\n"


def _write_figure(path: Path, svg: str) -> None:
    write_text(path, _mark(path) + svg)


def remove_figures(folder: Path) -> None:
    """Those that an earlier report drew. A user's own files stay."""
    for path in [*folder.glob("*.svg"), *folder.glob("loci/*.svg")]:
        with path.open("rb") as file:
            ours = file.readline(1000) == _mark(path).encode()
        if ours:
            path.unlink()


@contextmanager
def _skipped_on_failure(figure: str) -> Iterator[None]:
    """The page says which figure is missing. A failed job would stop other traits' jobs too."""
    try:
        yield
    except OSError:
        raise
    except Exception:
        logging.exception("The figure %s could not be drawn.", figure)


def write_text(path: Path, text: str) -> str:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return text
