"""A trait's results as the report and the commands see them: genes, signals and their places."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from twasflow.data.gwas import GENOME_WIDE_P
from twasflow.results.expression import ExpressionResults
from twasflow.results.rows import Frames, Row, grouped, known, rows_of
from twasflow.results.signals import LEAST_LISTED, ListedSignal, read_signals

# A gene that is not called is likely from this probability.
LIKELY = 0.5
# With no locus at all, the shortlist has this many of the best genes.
_STRONGEST = 5


@dataclass(frozen=True)
class Shortlisted:
    gene: Row
    # The likeliest gene of its locus that has no row of its own.
    runner_up: Row


@dataclass(frozen=True)
class Results:
    trait: str
    build: str
    fdr: float
    tables: Frames
    # None for a trait that was given as signals.
    expression: ExpressionResults | None

    @cached_property
    def by_any_route(self) -> bool:
        """Whether the gene step ran. If not, a gene's verdict is the main method's, or TWAS's."""
        return "candidates" in self.tables

    @property
    def has_pips(self) -> bool:
        return self.expression is None or bool(self.expression.methods)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """genes.tsv, the best genes first."""
        if self.expression is None or self.by_any_route:
            return self.tables["genes"].reset_index(drop=True)
        genes, main = self.expression.genes, self.expression.main_method
        return genes.reset_index(drop=True).assign(
            **{
                name: lambda own, name=name: own.get(f"{main}_{name}", np.nan)
                for name in ("pip", "q")
            },
            locus=lambda own: own["block"].where(own["candidate"]),
            evidence=None,
        )

    @cached_property
    def calls(self) -> pd.DataFrame:
        return self.genes[self.genes["called"]]

    @cached_property
    def gene_rows(self) -> dict[str, Row]:
        return {gene.gene: gene for gene in rows_of(self.genes)}

    @cached_property
    def shortlist(self) -> list[Shortlisted]:
        """Each locus's likeliest gene, and any other that is called or likely, in order."""
        placed = [gene for gene in self.gene_rows.values() if known(gene.locus)]
        if not placed and not self.by_any_route:
            return [Shortlisted(gene, None) for gene in list(self.gene_rows.values())[:_STRONGEST]]
        listed = []
        for first, *others in grouped(placed, lambda gene: gene.locus).values():
            runner_up = next((gene for gene in others if tier(gene) == "open"), None)
            own = [first, *(gene for gene in others if tier(gene) != "open")]
            listed += [Shortlisted(gene, runner_up) for gene in own]
        return sorted(listed, key=lambda entry: entry.gene.Index)

    @cached_property
    def signals(self) -> dict[tuple[str, int], ListedSignal]:
        return read_signals(self.tables)

    @cached_property
    def signals_on(self) -> dict[str, list[ListedSignal]]:
        return grouped(self.signals.values(), lambda signal: signal.chrom)

    @cached_property
    def claims_of(self) -> dict[str, list[tuple[ListedSignal, Row]]]:
        """By gene: the signals that it is a candidate for, with its row there; its surest first."""
        claims = [(signal, row) for signal in self.signals.values() for row in signal.candidates]
        claims.sort(key=lambda claim: -claim[1].probability)
        return grouped(claims, lambda claim: claim[1].gene)

    # The report has a section for each block of note or, where there are no blocks, each locus.

    def section_of(self, signal: ListedSignal) -> str:
        return signal.block if self.expression else signal.locus

    def home_of(self, gene: str) -> str | None:
        """The section of a gene's surest signal or, if it has next to none, its own block."""
        claims, best = self.claims_of.get(gene), self.expression and self.expression.best.get(gene)
        block = best.block if best and known(best.block) else None
        if claims and (claims[0][1].probability >= LEAST_LISTED or not block):
            return self.section_of(claims[0][0])
        return block

    @cached_property
    def signals_in(self) -> dict[str, list[ListedSignal]]:
        return grouped(self.signals.values(), self.section_of)

    @cached_property
    def sections(self) -> list[str]:
        """In the shortlist's order, and then by their strongest variants."""
        listed = (entry.gene for entry in self.shortlist if known(entry.gene.locus))
        names = [*(self.home_of(gene.gene) for gene in listed), *self.signals_in]
        if expression := self.expression:
            genes, blocks = expression.genes, expression.blocks
            blocks = blocks[blocks["status"] != "no_variants"].sort_values("lead_log10_p")
            # The genotypes may lack a hit, so that its block has no strong variant of its own.
            named = [*expression.untested_hits_of, *expression.lost_leads_of]
            named += genes["block"][genes["candidate"]].tolist()
            at_risk = blocks["lead_log10_p"] < math.log10(GENOME_WIDE_P)
            names += blocks["block"][at_risk | blocks["block"].isin(named)].tolist()
        return [name for name in dict.fromkeys(names) if name]

    def direction(self, gene: Row) -> int:
        """Whether more of the gene goes with a higher (1) or lower (-1) trait; 0 if unknown."""
        best = self.expression and self.expression.best.get(gene.gene)
        if not (self.expression and best and best.supported):
            return 0
        if not self.by_any_route:
            return int(np.sign(best.z))
        low, high = gene.effect_low, gene.effect_high
        if not known(low) and (own := self.expression.slopes.get(best.Index)):
            # Without a sample size an effect has no unit, but it has a sign.
            low, high = own.slope + np.array([-1.96, 1.96]) * math.sqrt(own.slope_variance)
        return 1 if low > 0 else -1 if high < 0 else 0

    def is_resolved(self, best: Row) -> bool:
        """Whether a gene is called in the very tissue of its best model."""
        return bool(best.tissue_q <= self.fdr and best.tissue_pip >= LIKELY)

    @cached_property
    def gene_sets(self) -> pd.DataFrame | None:
        """The most significant first."""
        table = self.tables.get("gene_sets")
        return None if table is None or table.empty else table.sort_values("p", kind="stable")

    def bodies_near(self, chrom: str, start: float, stop: float) -> list[Row]:
        """The gene, symbol, start, stop and gene_type of every gene there whose place is known."""
        starts, stops, bodies = self._bodies_on.get(chrom, (np.zeros(0), np.zeros(0), []))
        return [bodies[at] for at in np.flatnonzero((stops >= start) & (starts <= stop)).tolist()]

    @cached_property
    def _bodies_on(self) -> dict[str, tuple[np.ndarray, np.ndarray, list[Row]]]:
        """A gene that nothing places stands at its model's weights."""
        columns = ["gene", "symbol", "chrom", "start", "stop"]
        bodies = self.tables["evidence.bodies"][[*columns, "gene_type"]]
        placed = pd.concat([bodies, self.genes[columns]]).dropna(subset=columns)
        return {
            chrom: (np.array([b.start for b in own]), np.array([b.stop for b in own]), own)
            for chrom, own in grouped(
                rows_of(placed.drop_duplicates("gene")), lambda body: body.chrom
            ).items()
        }


def tier(gene: Row) -> str:
    return "called" if gene.called else "likely" if gene.pip >= LIKELY else "open"
