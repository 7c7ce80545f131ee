"""A trait's signals, each with its variants and the genes that it may act through."""

import math
from dataclasses import dataclass, field

from twasflow.data.gwas import HIT_Z
from twasflow.results.rows import Frames, Row, grouped, known, rows_of

# Each kind of evidence: its column in the table of candidates, and its name for a reader.
TERMS = {
    "place_log_odds": "position",
    "type_log_odds": "gene type",
    "coding_log_odds": "coding",
    "expression_log_odds": "expression",
    "gene_sets_log_odds": "gene sets",
    "scores_log_odds": "scores",
    "other_signals_log_odds": "other signals",
}
# A gene with less of a signal is left out of candidates.tsv, and of figures and searches.
LEAST_LISTED = 0.01


@dataclass(frozen=True)
class Marker:
    variant: str
    pos: int
    # NaN where none was given.
    z: float
    # Whether the z comes from the variant's neighbours.
    imputed: bool = False

    @property
    def is_position(self) -> bool:
        return self.variant.endswith(f":{self.pos}")


@dataclass(frozen=True, eq=False)
class ListedSignal:
    block: str
    number: int
    chrom: str
    locus: str
    lead: Marker
    # That it is real.
    probability: float
    # The ids of its credible set, with their PIPs where the joint model gave them.
    credible_set: dict[str, float]
    # The likeliest first.
    candidates: list[Row]
    # The rest is the joint model's. The lead's row of the variant table.
    row: int = -1
    # By gene, the probability that the signal acts through its expression.
    owners: dict[str, float] = field(default_factory=dict)
    # Whether it is far stronger with the other signals taken out than its lead's z shows.
    masked: bool = False


def read_signals(tables: Frames) -> dict[tuple[str, int], ListedSignal]:
    """By block and number."""

    def by_signal(name: str, *order: str) -> dict[tuple[str, int], list[Row]]:
        if name not in tables:
            return {}
        table = tables[name].sort_values(list(order), ascending=False, kind="stable")
        return grouped(rows_of(table), lambda row: (row.block, row.signal))

    candidates, members = by_signal("candidates", "probability"), by_signal("variants", "pip")
    fits, owners, signals = by_signal("joint.signals"), by_signal("joint.owners"), {}
    for row in rows_of(tables["signals"]) if "candidates" in tables else []:
        key = row.block, row.signal
        own, joint = members.get(key, []), {}
        for fit in fits.get(key, []):
            joint = {
                "row": fit.lead_row,
                "owners": {owner.gene: owner.probability for owner in owners.get(key, [])},
                "masked": abs(fit.z) < HIT_Z < math.sqrt(fit.strength / 2),
            }
        imputed = any(one.variant == row.lead_variant and not known(one.z) for one in own)
        # A published lead alone is no credible set.
        given = row.credible_set.split(",") if "," in str(row.credible_set) else []
        signals[key] = ListedSignal(
            block=row.block,
            number=row.signal,
            chrom=row.chrom,
            locus=row.locus,
            lead=Marker(row.lead_variant, row.pos, row.z, imputed),
            probability=row.probability,
            credible_set={one.variant: one.pip for one in own} or dict.fromkeys(given, math.nan),
            candidates=candidates.get(key, []),
            **joint,
        )
    return signals
