"""One trait's report.html, and its figures as files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from twasflow.io.store import atomic, read_json
from twasflow.results.genome_figures import manhattan, qq, tissue_enrichment
from twasflow.results.locus import make_locus
from twasflow.results.locus_figure import locus_figure
from twasflow.results.page import Page, locus_name
from twasflow.results.svg import to_svg
from twasflow.workflow.jobs.loci import read_loci, read_trait


def run(
    *,
    summary: str,
    record: str,
    models: str,
    variants: str,
    z: str,
    twas: list[str],
    methods: list[str],
    fdr: float,
    build: str,
    report: str,
    figures: str,
) -> None:
    """The tables lie beside `summary`."""
    results = read_trait(Path(summary).parent, methods, fdr, models)
    page = Page(results)
    Path(figures).mkdir(parents=True, exist_ok=True)
    overviews = {"manhattan": partial(manhattan, results), "qq": partial(qq, results)}
    if results.tissues is not None:
        overviews["tissues"] = partial(tissue_enrichment, results.trait, results.tissues)
    for name, draw in overviews.items():
        with _skipped_on_failure(name):
            page.figures[name] = _write(Path(figures, f"{name}.svg"), to_svg(draw()))
    for name, chromosome, ld in read_loci(results, set(results.loci), variants, z, twas):
        with _skipped_on_failure(name):
            locus = make_locus(results, name, chromosome, ld)
            svg = to_svg(locus_figure(results, locus, build))
            page.add_locus(locus, _write(Path(figures, "loci", f"{locus_name(name)}.svg"), svg))
    _write(Path(report), page.render(read_json(summary), read_json(record)))


@contextmanager
def _skipped_on_failure(figure: str) -> Iterator[None]:
    """The page says which figure is missing. A failed job would stop other traits' jobs too."""
    try:
        yield
    except OSError:
        raise
    except Exception:
        logging.exception("The figure %s could not be drawn.", figure)


def _write(path: Path, text: str) -> str:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return text
