"""What the page's script needs to find any gene: its names, place, tissues and signals."""

from collections.abc import Iterator
from typing import Any

from twasflow.results.names import NameIndex
from twasflow.results.results import Results, tier
from twasflow.results.rows import Row, grouped, known
from twasflow.results.section import genes_in, section_of
from twasflow.results.signals import LEAST_LISTED
from twasflow.results.wording import log_p_text, pip_text, status_text, z_text


def search_index(results: Results, sections: list[str], explained: set[str]) -> dict[str, Any]:
    """Genes go by their rows of genes.tsv, and sections and tags by their places in their lists."""
    rows, expression = results.gene_rows, results.expression
    section_at = {name: at for at, name in enumerate(sections)}
    tables = [results.tables["evidence.bodies"], *([expression.models] if expression else [])]
    named = NameIndex(*(table[table["gene"].isin(list(rows))] for table in tables)).table
    others = grouped(named[named["rank"] > 1].to_numpy().tolist(), lambda entry: entry[0])
    tags: dict[str, int] = {}

    def gene_entry(gene: Row) -> dict[str, Any]:
        words = [tier(gene), *(gene.evidence.split(";") if known(gene.evidence) else [])]
        if expression:
            words += expression.model_context[expression.models_of.get(gene.gene, [])].tolist()
        return {
            "names": [gene.symbol, gene.gene, *(name for _, name, _ in others.get(gene.gene, []))],
            "place": [gene.chrom, int(gene.start), int(gene.stop)] if known(gene.start) else None,
            "tags": [tags.setdefault(word, len(tags)) for word in words],
            "section": section_at.get(results.home_of(gene.gene) or ""),
            "explained": gene.gene in explained,
            "cells": _cells(results, gene),
        }

    return {
        "genes": list(map(gene_entry, rows.values())),
        "tags": list(tags),
        "sections": sections,
        "variants": [
            (ids, section_at.get(section), [rows[gene].Index for gene in genes if gene in rows])
            for ids, section, genes in _variants(results, sections)
        ],
    }


def _variants(results: Results, sections: list[str]) -> Iterator[tuple[list[str], str, list[str]]]:
    """Some variants' ids, with their section and the genes that they lead to."""
    for signal in results.signals.values():
        genes = [row.gene for row in signal.candidates if row.probability >= LEAST_LISTED]
        yield (
            list({signal.lead.variant: 1} | signal.credible_set),
            results.section_of(signal),
            genes,
        )
    if not (expression := results.expression):
        return
    in_sets = {variant for signal in results.signals.values() for variant in signal.credible_set}
    for name in sections:
        lost = [hit.variant for hit in expression.lost_leads_of.get(name, [])]
        leads = filter(known, [expression.block_rows[name].lead_variant, *lost])
        # A block's strongest variant that is no signal's leads to all the block's candidates.
        genes = [gene.gene for gene in genes_in(results, section_of(results, name), LEAST_LISTED)]
        yield [variant for variant in leads if variant not in in_sets], name, genes
    yield from (([hit.variant], hit.block, [hit.gene]) for hit in expression.untested_hits)


def _cells(results: Results, gene: Row) -> list[Any]:
    """In the order of the table of other genes. A number is its text and its value."""

    def number(text: str, value: float) -> list[Any]:
        return [text, float(f"{value:.6g}") if known(value) else None]

    cells: list[Any] = [number(pip_text(gene.pip), gene.pip)] * results.has_pips
    if not (expression := results.expression):
        return cells
    best = expression.best.get(gene.gene)
    if not best or best.status != "ok":
        return [*cells, f"No TWAS: {status_text(best.status if best else 'no_model')}"]
    cells += [best.context, number(z_text(best.z), best.z)]
    cells.append(number(log_p_text(best.log10_p), best.log10_p))
    for method in expression.methods:
        pip = getattr(best, f"{method}_pip")
        cells.append(number(pip_text(pip), pip))
    return cells
