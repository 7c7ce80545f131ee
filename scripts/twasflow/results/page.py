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
from twasflow.data.panel import NO_EQTL
from twasflow.methods.fdr import inflation
from twasflow.qc import WARNING
from twasflow.results import genome_figures, wording
from twasflow.results.cautions import MEANINGS, Caution, gene_cautions, locus_cautions
from twasflow.results.expression import METHOD_NAMES, ExpressionResults
from twasflow.results.gene_text import about_gene
from twasflow.results.locus_text import LEAST_NAMED, about_locus
from twasflow.results.region import Region, TwasSource
from twasflow.results.results import Results, tier
from twasflow.results.rows import Row, grouped, known, rows_of
from twasflow.results.search import search_index
from twasflow.results.section import Section, genes_in
from twasflow.results.signals import Marker
from twasflow.results.svg import to_svg

# Figures that would take the page past this size are links to their files.
MOST_BYTES = 24_000_000
# What the words that stand for such a figure may add.
_LINK_BYTES = 50
_MOST_PAIRS = 12
_MOST_SETS = 200

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("twasflow.results"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def locus_name(section: str) -> str:
    """For its file and its place in the page."""
    return "chr" + section.replace(":", "_")


def gene_anchor(gene: Row) -> str:
    """By its row of genes.tsv, as a gene's id may be any text."""
    return f"gene-{gene.Index}"


_TEMPLATES.globals |= {"version": __version__, "names": METHOD_NAMES, "limits": genome_figures}
_TEMPLATES.tests["known"] = known
_TEMPLATES.filters |= {
    "pip": wording.pip_text,
    "q": wording.q_text,
    "z": wording.z_text,
    "log_p": wording.log_p_text,
    "counted": wording.counted,
    "plain": wording.plain,
    "status": wording.status_text,
    "locus_name": locus_name,
    "anchor": gene_anchor,
    "tier": tier,
    "place": wording.place_text,
    "p": wording.p_text,
    "p_of_z": wording.p_of_z,
    "file_name": lambda path: PurePath(path).name,
    "method_name": METHOD_NAMES.get,
    "thousands": "{:,.0f}".format,
}


@dataclass(frozen=True)
class LocusEntry:
    name: str
    # Its row of blocks.tsv, if it is a block.
    block: Row
    lead: Marker | None
    # The rows of genes.tsv that its heading names.
    genes: list[Row]
    paragraphs: list[str]
    cautions: list[Caution]
    # drawn, failed, not_drawn or, once the page is full, linked.
    figure: str
    # The figure and its table, compressed.
    packed: str = ""


class Page:
    """Collects the figures as they are drawn."""

    def __init__(self, results: Results) -> None:
        self.results = results
        # None for one that failed.
        self.figures: dict[str, str | None] = {}
        self._loci: dict[str, LocusEntry] = {}
        self._sources: dict[str, TwasSource | None] = {}

    def add(self, section: Section, figure: str, svgs: list[str]) -> None:
        """The browser unpacks a figure when it is opened, so that the page itself opens at once."""
        results, region = self.results, section.region
        genes = genes_in(results, section, LEAST_NAMED)
        leads = [signal.lead for signal in section.signals]
        lead = max(leads, key=lambda lead: max(0, abs(lead.z)), default=None)
        if region:
            self._sources |= region.sources
            lead = region.lead
        content = f'<figure class="columns">{"".join(svgs)}</figure>'
        if svgs and region and region.featured and results.expression:
            content += self._models(results.expression, region)
        self._loci[section.name] = LocusEntry(
            name=section.name,
            block=region and region.block,
            lead=lead,
            genes=genes,
            paragraphs=about_locus(results, section),
            cautions=locus_cautions(results, section),
            figure=figure,
            packed=_packed(content) if svgs else "",
        )

    def _models(self, expression: ExpressionResults, region: Region) -> str:
        rows = [row for gene in region.shown for row in expression.models_of[gene.gene]]
        rows.sort(key=lambda row: -abs(expression.model_z[row]))
        if expression.methods:
            rows.sort(key=lambda row: -max(0, round(expression.model_pip[row], 2)))
        pairs = [
            {name: cells[row] for name, cells in self._columns.items()}
            for row in rows[:_MOST_PAIRS]
        ]
        template = _TEMPLATES.get_template("models.html")
        return template.render(pairs=pairs, methods=expression.methods, fdr=self.results.fdr)

    @cached_property
    def _columns(self) -> dict[str, Any]:
        models = self.results.tables["evidence.models"]
        return {name: cells.to_numpy() for name, cells in models.items()}

    def _explained(self) -> list[Row]:
        """The genes that get a paragraph, in the order of genes.tsv."""
        results = self.results
        named = [gene for locus in self._loci.values() for gene in locus.genes]
        named += [gene for row in results.shortlist for gene in (row.gene, row.runner_up) if gene]
        ids = {*(gene.gene for gene in named), *self._sources}
        if results.expression:
            ids.update(hit.gene for hit in results.expression.untested_hits)
        rows = (gene for gene in results.gene_rows.values() if gene.gene in ids)
        return [gene for gene in rows if results.home_of(gene.gene) in self._loci]

    def render(self, summary: dict[str, Any], run: dict[str, Any]) -> str:
        results, explained = self.results, self._explained()
        loci = [self._loci[name] for name in results.sections if name in self._loci]
        paragraphs, cautions = {}, {}
        for gene in explained:
            paragraphs[gene.gene] = about_gene(results, gene, self._sources.get(gene.gene))
            at_locus = self._loci[results.home_of(gene.gene) or ""].cautions
            cautions[gene.gene] = gene_cautions(results, at_locus, gene)
        every = [*cautions.values(), *(locus.cautions for locus in loci)]
        used = {caution.name for some in every for caution in some}
        qc, sets = results.tables["qc"].fillna({"unit": ""}).to_dict("records"), results.gene_sets
        index = search_index(results, [locus.name for locus in loci], set(paragraphs))
        fill = partial(
            _TEMPLATES.get_template("report.html").render,
            results=results,
            expression=results.expression,
            summary=summary,
            figures=self.figures,
            index=_packed(json.dumps(index, separators=(",", ":"))),
            sets=[] if sets is None else rows_of(sets[sets["q"] <= results.fdr].head(_MOST_SETS)),
            explained=grouped(explained, lambda gene: results.home_of(gene.gene)),
            paragraphs=paragraphs,
            cautions=cautions,
            meanings={name: meaning for name, meaning in MEANINGS.items() if name in used},
            counts=results.expression and _counts(results.expression),
            qc=[row for row in qc if row["step"] != WARNING],
            warnings=[row for row in qc if row["step"] == WARNING],
            run={name: list(_flattened(part)) for name, part in run.items()},
        )
        page = fill(loci=loci)
        if (excess := len(page.encode()) - MOST_BYTES) <= 0:
            return page
        room = sum(len(locus.packed) for locus in loci) - excess - _LINK_BYTES * len(loci)
        return fill(loci=list(_within(loci, room)))


def _counts(expression: ExpressionResults) -> dict[str, Any]:
    """A gene with no eQTL has nothing to test, so it is not counted as lost."""
    models = expression.models[expression.models["status"] != NO_EQTL]
    statuses = expression.genes["status"]
    return {
        "models": len(models),
        "tested": models["z"].count(),
        "no_eqtl": len(expression.models) - len(models),
        "not_tested": models["status"].value_counts().drop("ok").to_dict(),
        "genes": (statuses == "ok").sum(),
        "untested_genes": (~statuses.isin(["ok", NO_EQTL])).sum(),
        "tissues": models["context"].nunique(),
        "inflation": inflation(expression.model_z),
    }


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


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
        calls=genes.groupby("trait")["called"].sum().to_dict(),
        rows=summaries,
        methods=methods,
        fdr=fdr,
        n_genes=genes["gene"].nunique(),
        svg=svg,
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
