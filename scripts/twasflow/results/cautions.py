"""What could change the conclusion at a locus, or for a gene. Nothing else is a caution."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.gwas import HIT_Z
from twasflow.results.region import Region, Row
from twasflow.results.results import Results
from twasflow.results.wording import listed

_LOW_COVERAGE = 0.8
MEANINGS = {
    "untested rival": "A gene that could not be tested has weight on a GWAS hit here. If it is the "
    "causal one, its signal went to a tested neighbour or to a variant.",
    "hit against LD": "A GWAS hit contradicted the reference's LD and was dropped. The reference "
    "may fit the GWAS badly here, or the hit may be real and its signal lost.",
    "fit unsettled": "The fit that makes the calls did not converge, so its PIPs may be off.",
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
    detail: str = ""


def locus_cautions(results: Results, region: Region) -> list[Caution]:
    return _shared(results, region, [hit.gene.symbol for hit in region.untested_hits]) + [
        Caution(name)
        for name, holds in (
            ("not fine-mapped", region.block.status == "mhc_not_fine_mapped"),
            ("no tested gene", not region.shown),
        )
        if holds
    ]


def gene_cautions(results: Results, region: Region, gene: Row) -> list[Caution]:
    """Only for a call: none of them would make one of a gene that lost."""
    if not gene.called:
        return []
    owned = {s.number for s in region.signals if dict(s.owners).get(gene.symbol, 0) >= 0.2}
    rivals = [
        h.gene.symbol for h in region.untested_hits if h.signal in owned or not region.signals
    ]
    found = _shared(results, region, rivals)
    if gene.coverage < _LOW_COVERAGE:
        found.append(Caution("partly covered", f"{gene.coverage:.0%}"))
    # The joint model's PIP allows for that.
    if gene.n_variants == 1 and results.main_method != "joint":
        found.append(Caution("one-variant model"))
    return found


def _shared(results: Results, region: Region, rivals: list[str]) -> list[Caution]:
    found = [Caution("untested rival", listed(list(dict.fromkeys(rivals))))] if rivals else []
    gwas, block = region.gwas, region.block
    inside = (gwas.positions >= block.start) & (gwas.positions < block.stop)
    if (dropped := gwas.positions[inside & gwas.outlier & (np.abs(gwas.z) > HIT_Z)]).size:
        found.append(Caution("hit against LD", "at " + listed([f"{at}" for at in dropped])))
    if f"{results.main_method}_not_converged" in str(block.flags):
        found.append(Caution("fit unsettled"))
    return found
