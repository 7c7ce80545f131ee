"""What could change the conclusion at a locus, or for a gene. Nothing else is a caution."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twasflow.data.gwas import HIT_Z
from twasflow.results.results import Results, tier
from twasflow.results.rows import Row
from twasflow.results.section import Section
from twasflow.results.wording import listed

_LOW_COVERAGE = 0.8
_REACH = 500_000
# A lost variant whose z is within this factor of the best one kept has a stand-in.
_STAND_IN = 1.1
# A gene with less of a signal does not rest on it.
_LEAST_HELD = 0.2
MEANINGS = {
    "lead lost": "The locus's strongest variant takes no part in the analysis, so its signal may "
    "be misplaced or missed.",
    "untested rival": "A gene that could not be tested has weight on a GWAS hit here. It gets no "
    "credit for that, so it may be underrated.",
    "hit against LD": "A GWAS hit contradicted the reference's LD and was dropped. The reference "
    "may fit the GWAS badly here, or the hit may be real and its signal lost.",
    "fit unsettled": "The fit of this block did not converge, so its probabilities may be off.",
    "not fine-mapped": "The MHC gets TWAS but no fine-mapping, so no gene is called there.",
    "no tested gene": "The GWAS has a hit here, but no model could be tested.",
    "partly covered": "The GWAS covers under 80% of the best model's prediction, so its z is "
    "approximate.",
    "one-variant model": "The best model has one variant, so its z is that variant's and cannot "
    "tell the gene from the variant's other effects.",
}


@dataclass(frozen=True)
class Caution:
    # A key of MEANINGS.
    name: str
    # What it is about, each with its position, or None if that does not matter.
    subjects: dict[str, float | None] = field(default_factory=dict)

    @property
    def detail(self) -> str:
        return listed(list(self.subjects))


def near_gene(cautions: list[Caution], gene: Row) -> list[Caution]:
    """A block may hold several loci. These are the cautions that bear on the gene's."""
    found = []
    for caution in cautions:
        near = {
            name: at
            for name, at in caution.subjects.items()
            if name != gene.symbol and not (at and max(gene.start - at, at - gene.stop) > _REACH)
        }
        found += [Caution(caution.name, near)] * bool(near or not caution.subjects)
    return found


def locus_cautions(results: Results, section: Section) -> list[Caution]:
    expression, region = results.expression, section.region
    if not (expression and region):
        return []
    block, gwas = region.block, region.gwas
    lost = expression.lost_leads_of.get(section.name, [])
    inside = (gwas.positions >= block.start) & (gwas.positions < block.stop)
    dropped = gwas.positions[inside & gwas.outlier & (np.abs(gwas.z) > HIT_Z)]
    untested = expression.untested_hits_of.get(section.name, [])
    named: dict[str, dict[str, Any]] = {
        "lead lost": {hit.variant: hit.pos for hit in lost if abs(hit.z) > _STAND_IN * hit.kept_z},
        "untested rival": {hit.symbol: hit.pos for hit in untested},
        "hit against LD": {f"at {position}": position for position in dropped},
    }
    others = {
        "fit unsettled": f"{expression.main_method}_not_converged" in str(block.flags),
        "not fine-mapped": block.status == "mhc_not_fine_mapped",
        "no tested gene": not (region.shown or results.by_any_route),
    }
    return [
        *(Caution(name, own) for name, own in named.items() if own),
        *(Caution(name) for name, holds in others.items() if holds),
    ]


def gene_cautions(results: Results, at_locus: list[Caution], gene: Row) -> list[Caution]:
    """Only for a gene that is called or likely: none of them would make one of a gene that lost."""
    expression = results.expression
    if not expression or tier(gene) == "open":
        return []
    found = [caution for caution in near_gene(at_locus, gene) if caution.name != "untested rival"]
    held = {
        (signal.block, signal.number)
        for signal, row in results.claims_of.get(gene.gene, [])
        if row.probability >= _LEAST_HELD
    }
    rivals = [
        hit.symbol
        for hit in expression.untested_hits_of.get(results.home_of(gene.gene) or "", [])
        if hit.gene != gene.gene and ((hit.block, hit.signal) in held or not results.by_any_route)
    ]
    if rivals:
        found.append(Caution("untested rival", dict.fromkeys(rivals)))
    if (best := expression.best.get(gene.gene)) and best.supported:
        if best.coverage < _LOW_COVERAGE:
            found.append(Caution("partly covered", {f"{best.coverage:.0%}": None}))
        # The joint model's PIP allows for that.
        if best.n_variants == 1 and expression.main_method != "joint":
            found.append(Caution("one-variant model"))
    return found
