"""Which of a block's tested genes get a sentence on their TWAS, and which the figure shows."""

from dataclasses import dataclass

from twasflow.results.expression import ExpressionResults
from twasflow.results.rows import Row

MOST_SHOWN = 12
# Of the genes that no method favours, this many of the significant ones get a sentence.
_MOST_LOSERS = 4


@dataclass(frozen=True)
class Chosen:
    # The block's genes that a panel has, tested or not, those with the most evidence first.
    genes: list[Row]
    # Those whose expression the figure follows, and those whose TWAS is worth a sentence.
    featured: list[Row]
    explained: list[Row]
    # The tested genes that the figure lists, by position.
    shown: list[Row]


def choose_genes(expression: ExpressionResults, block: str, asked: str | None = None) -> Chosen:
    """The figure follows a gene's expression only where it is asked for or supports the gene."""

    def rank(gene: Row) -> tuple:
        # With 0 first, max turns NaN into 0.
        pips = [max(0, getattr(gene, f"{method}_pip")) for method in expression.methods]
        likely = round(pips[0], 1) if pips else 0
        return (
            gene.asked,
            gene.called,
            gene.supported,
            likely,
            round(max(pips, default=0), 2),
            max(0, gene.strength),
        )

    own = expression.genes_of.get(block, [])
    genes = [gene._replace(asked=True) if gene.gene == asked else gene for gene in own]
    genes.sort(key=rank, reverse=True)
    tested = [gene for gene in genes if gene.status == "ok"]
    featured = [gene for gene in tested if gene.asked or (gene.supported and gene.called)]
    featured = featured or [gene for gene in tested if gene.supported][:1]
    if expression.main_method != "joint":
        featured = featured or [gene for gene in tested[:1] if gene.candidate or gene.bonferroni]
    losers = [g for g in tested if g.bonferroni and not (g.candidate or g.asked)][:_MOST_LOSERS]
    named = {gene.gene for gene in (*losers, *featured)}
    explained = [gene for gene in tested if gene.candidate or gene.gene in named]
    count = max(MOST_SHOWN, sum(gene.asked or gene.called for gene in tested))
    return Chosen(genes, featured, explained, sorted(tested[:count], key=lambda g: max(0, g.start)))
