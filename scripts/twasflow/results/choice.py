"""Which of a block's genes get a sentence, and which the figure shows."""

from dataclasses import dataclass

from twasflow.results.region import Row
from twasflow.results.results import Results

MOST_SHOWN = 12
# Of the genes that no method favours, this many of the significant ones get a sentence.
_MOST_LOSERS = 4


@dataclass(frozen=True)
class Chosen:
    """A block's genes, in the roles that `Region` gives them."""

    genes: list[Row]
    featured: list[Row]
    explained: list[Row]
    shown: list[Row]


def choose_genes(results: Results, block: str, asked: str | None = None) -> Chosen:
    def rank(gene: Row) -> tuple:
        # With 0 first, max turns NaN into 0.
        pips = [max(0, getattr(gene, f"{method}_pip")) for method in results.methods]
        likely = round(pips[0], 1) if pips else 0
        return (
            gene.asked,
            gene.called,
            likely,
            round(max(pips, default=0), 2),
            max(0, gene.strength),
        )

    genes = [g._replace(asked=True) if g.gene == asked else g for g in results.genes_of[block]]
    genes.sort(key=rank, reverse=True)
    tested = [gene for gene in genes if gene.status == "ok"]
    sure = [gene for gene in tested if gene.asked or gene.called]
    featured = sure or [gene for gene in tested[:1] if gene.candidate or gene.bonferroni]
    losers = [g for g in tested if g.bonferroni and not (g.candidate or g.asked)][:_MOST_LOSERS]
    explained = [g for g in tested if g.asked or g.candidate or g in losers or g in featured]
    shown = sorted(tested[: max(MOST_SHOWN, len(sure))], key=lambda g: max(0, g.start))
    return Chosen(genes, featured, explained, shown)
