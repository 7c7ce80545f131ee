"""What `twasflow explain` prints: the verdict first, and briefly unless all is asked for."""

from twasflow.results.cautions import MEANINGS, Caution, gene_cautions, locus_cautions, near_gene
from twasflow.results.gene_text import about_gene
from twasflow.results.locus_text import LEAST_NAMED, about_locus
from twasflow.results.results import Results
from twasflow.results.rows import Row
from twasflow.results.section import Section, genes_in

MOST_WORDS = 240
_MORE = "Add --long for all that is known of the locus."


def of_gene(results: Results, gene: Row, section: Section | None, long: bool) -> list[str]:
    """`gene` is a row of genes.tsv, or the body of a gene that has none."""
    sources = section.region.sources if section and section.region else {}
    verdict, expression = about_gene(results, gene, sources.get(gene.gene))
    cautions = locus_cautions(results, section) if section else []
    if row := results.gene_rows.get(gene.gene):
        cautions += gene_cautions(results, cautions, row)
    if long and section:
        paragraphs = [" ".join(verdict), " ".join(expression), *_locus(results, section, gene.gene)]
        return list(filter(None, [*paragraphs, *_warnings(cautions)]))
    return _briefly(verdict, expression, _warnings(near_gene(cautions, gene)))


def of_place(results: Results, paragraphs: list[str], section: Section, long: bool) -> list[str]:
    warnings = _warnings(locus_cautions(results, section))
    if long:
        return list(dict.fromkeys([*paragraphs, *_locus(results, section, None), *warnings]))
    return _briefly(paragraphs[:1], paragraphs[1:], warnings)


def _warnings(cautions: list[Caution]) -> list[str]:
    first = {caution.name: caution for caution in reversed(cautions)}
    return [
        f"Caution{f' ({caution.detail})' * bool(caution.detail)}: {MEANINGS[caution.name]}"
        for caution in reversed(first.values())
    ]


def _locus(results: Results, section: Section, but: str | None) -> list[str]:
    sources = section.region.sources if section.region else {}
    named = [gene.gene for gene in genes_in(results, section, LEAST_NAMED)]
    others = [results.gene_rows[gene] for gene in dict.fromkeys([*named, *sources]) if gene != but]
    sentences = (about_gene(results, gene, sources.get(gene.gene)) for gene in others)
    return [*about_locus(results, section), *(" ".join([*one, *two]) for one, two in sentences)]


def _briefly(verdict: list[str], details: list[str], warnings: list[str]) -> list[str]:
    """Sentences are left off the end until the rest is short: details first, and warnings last."""
    parts = [list(verdict), list(details), list(warnings)]
    for part, least in ((parts[1], 2), (parts[0], 2), (parts[1], 0), (parts[2], 0)):
        while len(part) > least and _count_words(parts) > MOST_WORDS:
            part.pop()
    return list(filter(None, [" ".join(parts[0]), " ".join(parts[1]), *parts[2], _MORE]))


def _count_words(parts: list[list[str]]) -> int:
    return sum(len(text.split()) for part in (*parts, [_MORE]) for text in part)
