"""Fill the templates. Every value is escaped, but for the figures, which escape their own text."""

import base64
import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any

import jinja2
import pandas as pd

from twasflow import __version__
from twasflow.methods.fdr import inflation
from twasflow.qc import WARNING
from twasflow.results import genome_figures, wording
from twasflow.results.cautions import MEANINGS, Caution, gene_cautions, locus_cautions
from twasflow.results.explanation import about_gene, about_locus
from twasflow.results.region import Region, Row
from twasflow.results.results import METHOD_NAMES, Results
from twasflow.results.svg import to_svg

# Figures that would take the page past this size are links to their files.
MOST_BYTES = 24_000_000
_MOST_CANDIDATES = 2000
_MOST_PAIRS = 12
_STRONGEST = 5

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("twasflow.results"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def locus_name(block: str) -> str:
    """For its file and its place in the page."""
    return "chr" + block.replace(":", "_")


_TEMPLATES.globals |= {"version": __version__, "names": METHOD_NAMES, "limits": genome_figures}
_TEMPLATES.filters |= {
    "pip": wording.pip_text,
    "q": wording.q_text,
    "z": wording.z_text,
    "log_p": wording.log_p_text,
    "counted": wording.counted,
    "listed": wording.listed,
    "plain": wording.plain,
    "status": wording.status_text,
    "locus_name": locus_name,
    "file_name": lambda path: PurePath(path).name,
    "method_name": METHOD_NAMES.get,
    "thousands": "{:,.0f}".format,
}


@dataclass(frozen=True)
class LocusEntry:
    block: Row
    genes: list[Row]
    # What a search finds it by, besides its heading.
    words: list[str]
    about_locus: list[str]
    about_genes: list[str]
    cautions: list[Caution]
    # drawn, failed, not_drawn or, once the page is full, linked.
    figure: str
    # The figure and its table, compressed.
    packed: str = ""


class Page:
    """Collects the figures as they are drawn."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.figures: dict[str, str] = {}
        self._loci: dict[str, LocusEntry] = {}
        self._cautions: dict[str, list[Caution]] = {}

    def add_locus(self, region: Region, figure: str, svgs: list[str]) -> None:
        """The browser unpacks a figure when it is opened, so that the page itself opens at once."""
        results = self.results
        explained = [gene for gene in region.genes if gene.gene in region.evidence]
        self._cautions |= {gene.gene: gene_cautions(results, region, gene) for gene in explained}
        self._loci[region.block.block] = LocusEntry(
            block=region.block,
            genes=[gene for gene in region.genes if gene.candidate],
            words=[*(g.symbol for g in region.genes), *(s.lead.variant for s in region.signals)],
            about_locus=about_locus(results, region),
            about_genes=[about_gene(results, region, gene) for gene in explained],
            cautions=locus_cautions(results, region),
            figure=figure,
            packed=_packed(self._figure_and_table(region, svgs)) if svgs else "",
        )

    def _figure_and_table(self, region: Region, svgs: list[str]) -> str:
        results = self.results
        rows = [row for gene in region.shown for row in results.models_of[gene.gene]]
        rows.sort(key=lambda row: -abs(results.model_z[row]))
        if results.methods:
            rows.sort(key=lambda row: -max(0, round(results.model_pip[row], 2)))
        pairs = [
            {name: cells[row] for name, cells in self._columns.items()}
            for row in rows[:_MOST_PAIRS]
        ]
        return _TEMPLATES.get_template("locus.html").render(svgs=svgs, pairs=pairs, results=results)

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return {name: cells.to_numpy() for name, cells in self.results.models.items()}

    def render(self, summary: dict[str, Any], run: dict[str, Any]) -> str:
        results = self.results
        loci = [self._loci[block] for block in results.loci if block in self._loci]
        candidates = results.candidates.head(_MOST_CANDIDATES)
        strongest = results.tested.head(0 if results.genes["candidate"].any() else _STRONGEST)
        in_tables = [*results.calls.index, *candidates.index, *strongest.index]
        cautions = [*self._cautions.values(), *(locus.cautions for locus in loci)]
        used = {caution.name for some in cautions for caution in some}
        qc = results.qc.fillna({"unit": ""}).to_dict("records")
        fill = partial(
            _TEMPLATES.get_template("report.html").render,
            results=results,
            summary=summary,
            figures=self.figures,
            calls=list(results.calls.itertuples()),
            candidates=list(candidates.itertuples()),
            strongest=list(strongest.itertuples()),
            others=_packed(json.dumps(self._other_genes(results.genes.drop(in_tables)))),
            explained=self._loci,
            cautions=self._cautions,
            meanings={name: meaning for name, meaning in MEANINGS.items() if name in used},
            n_tested=results.models["z"].count(),
            n_tissues=results.models["context"].nunique(),
            not_tested=results.models["status"].value_counts().drop("ok").to_dict(),
            inflation=inflation(results.model_z),
            qc=[row for row in qc if row["step"] != WARNING],
            warnings=[row for row in qc if row["step"] == WARNING],
            run={name: list(_flattened(part)) for name, part in run.items()},
        )
        room = MOST_BYTES - len(fill(loci=list(_within(loci, 0))).encode())
        return fill(loci=list(_within(loci, room)))

    def _other_genes(self, genes: pd.DataFrame) -> list[list[str]]:
        """The cells of the table that only a search shows."""
        return [
            [
                *(gene.symbol, gene.gene, gene.block if isinstance(gene.block, str) else ""),
                *(wording.pip_text(getattr(gene, f"{m}_pip")) for m in self.results.methods),
                gene.context
                if gene.status == "ok"
                else f"Not tested: {wording.status_text(gene.status)}",
                *(wording.z_text(gene.z), wording.log_p_text(gene.log10_p)),
            ]
            for gene in genes.itertuples()
        ]


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _within(loci: list[LocusEntry], room: int) -> Iterator[LocusEntry]:
    for locus in loci:
        room -= len(locus.packed)
        yield replace(locus, figure="linked", packed="") if locus.packed and room < 0 else locus


def index_page(summaries: list[dict[str, Any]], fdr: float, genes: pd.DataFrame) -> str:
    """`genes` is the table across traits."""
    traits = [row["trait"] for row in summaries]
    svg = to_svg(genome_figures.genes_by_traits(genes, traits)) if len(genes) else ""
    methods = [m for m in METHOD_NAMES if any(row[f"{m}_calls"] is not None for row in summaries)]
    return _TEMPLATES.get_template("index.html").render(
        rows=summaries, methods=methods, fdr=fdr, n_genes=genes["gene"].nunique(), svg=svg
    )


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Nested JSON as rows of a dotted name and a value."""
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for number, item in enumerate(value, 1):
            cells = "; ".join(f"{key}: {text}" for key, text in _flattened(item))
            yield f"{path} {number}".strip(), cells
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list):
        yield path, ", ".join(map(str, value)) or "none"
    elif value is not None:
        yield path, str(value).lower() if isinstance(value, bool) else str(value)
