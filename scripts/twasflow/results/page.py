"""Fill the templates. Every value is escaped, but for the figures, which escape their own text."""

import base64
import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import jinja2
import pandas as pd

from twasflow import __version__
from twasflow.methods.fdr import inflation
from twasflow.results import wording
from twasflow.results.genome_figures import MOST_LABELS
from twasflow.results.locus import Locus
from twasflow.results.results import METHOD_NAMES, Results
from twasflow.results.wording import Caution

# Loci that would take the page past this size are links to their files.
MOST_BYTES = 24_000_000
_MOST_CANDIDATES = 2000
_MOST_PAIRS = 12
_STRONGEST = 5
_LOW_COVERAGE = 0.8

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("twasflow.results"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"version": __version__, "names": METHOD_NAMES}
_TEMPLATES.filters |= {
    "pip": wording.pip_text,
    "q": wording.q_text,
    "log_p": wording.log_p_text,
    "counted": wording.counted,
    "listed": wording.listed,
    "method_name": METHOD_NAMES.get,
    "thousands": "{:,.0f}".format,
}


@dataclass(frozen=True)
class LocusEntry:
    block: dict[str, Any]
    name: str
    calls: list[str]
    candidates: list[str]
    cautions: list[Caution]
    # The figure and its table, compressed. None where the page has no room or drawing failed.
    packed: str | None
    drawn: bool


def locus_name(block: str) -> str:
    """For its file and its place in the page."""
    return "chr" + block.replace(":", "_")


class Page:
    """Collects the figures as they are drawn."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.figures: dict[str, str] = {}
        self._packed: dict[str, str] = {}

    def add_locus(self, locus: Locus, svg: str) -> None:
        """The browser unpacks a locus when it is opened, so that the page itself opens at once."""
        pips = locus.models[[f"{method}_pip" for method in self.results.methods]]
        ranks = {"pip": pips.max(axis=1).fillna(0).round(2), "z": locus.models["z"].abs()}
        best = pd.DataFrame(ranks).nlargest(_MOST_PAIRS, ["pip", "z"]).index
        html = _TEMPLATES.get_template("locus.html").render(
            svg=svg, pairs=_records(locus.models.loc[best]), results=self.results
        )
        packed = base64.b64encode(gzip.compress(html.encode(), compresslevel=6, mtime=0))
        self._packed[locus.block["block"]] = packed.decode()

    def render(self, summary: dict[str, Any], run: dict[str, Any]) -> str:
        results, blocks = self.results, self.results.blocks
        flagged = [
            block | {"cautions": self._cautions[block["block"]]}
            for block in _records(blocks)
            if self._cautions[block["block"]]
        ]
        calls = self._gene_rows(results.calls)
        candidates = self._gene_rows(results.candidates.head(_MOST_CANDIDATES))
        strongest = [] if results.loci else self._gene_rows(results.genes.head(_STRONGEST))
        rows = calls + candidates + strongest + flagged
        every = [caution for row in rows for caution in row["cautions"]]
        statuses = results.models["status"].value_counts()
        fill = partial(
            _TEMPLATES.get_template("report.html").render,
            results=results,
            summary=summary,
            figures=self.figures,
            calls=calls,
            candidates=candidates,
            strongest=strongest,
            flagged=flagged,
            meanings={caution.name: caution.meaning for caution in every if caution.meaning},
            most_labels=MOST_LABELS,
            n_tested=results.models["z"].count(),
            n_tissues=results.models["context"].nunique(),
            not_tested=statuses.drop("ok", errors="ignore").to_dict(),
            inflation=inflation(results.models["z"].to_numpy()),
            qc=_records(results.qc),
            run={name: list(_flattened(part)) for name, part in run.items()},
        )
        room = MOST_BYTES - len(fill(loci=list(self._loci(0))).encode())
        return fill(loci=list(self._loci(room)))

    @cached_property
    def _cautions(self) -> dict[str, list[Caution]]:
        untested = _symbols_by_block(self.results.untested)
        return {
            block.block: wording.block_cautions(
                block.status, block.flags, untested.get(block.block, [])
            )
            for block in self.results.blocks.itertuples()
        }

    def _gene_rows(self, genes: pd.DataFrame) -> list[dict[str, Any]]:
        rows = _records(genes)
        for row in rows:
            row["locus"] = locus_name(row["block"])
            row["cautions"] = list(self._cautions[row["block"]])
            if row["coverage"] < _LOW_COVERAGE:
                row["cautions"].append(wording.caution("partly_covered", f"{row['coverage']:.0%}"))
            if row["n_variants"] == 1:
                row["cautions"].append(wording.caution("one_variant"))
        return rows

    def _loci(self, room: int) -> Iterator[LocusEntry]:
        calls, candidates = map(_symbols_by_block, (self.results.calls, self.results.candidates))
        used = 0
        for block in _records(self.results.blocks.loc[self.results.loci]):
            name = block["block"]
            used += len(self._packed.get(name, ""))
            yield LocusEntry(
                block=block,
                name=locus_name(name),
                calls=calls.get(name, []),
                candidates=candidates.get(name, []),
                cautions=self._cautions[name],
                packed=self._packed.get(name) if used <= room else None,
                drawn=name in self._packed,
            )


def index_page(summaries: list[dict[str, Any]], fdr: float) -> str:
    methods = [m for m in METHOD_NAMES if any(row[f"{m}_calls"] is not None for row in summaries)]
    return _TEMPLATES.get_template("index.html").render(rows=summaries, methods=methods, fdr=fdr)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.to_dict("records")


def _symbols_by_block(genes: pd.DataFrame) -> dict[str, list[str]]:
    return genes.groupby("block")["symbol"].agg(list).to_dict()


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
