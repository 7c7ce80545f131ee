"""Put a panel's weights on the genotypes' variants, alleles and scale."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from twasflow.data.chromosomes import AUTOSOMES, chromosome_number
from twasflow.data.panel import OK, Panel, common_fault, heaviest_chromosome
from twasflow.errors import InputError
from twasflow.harmonise.known_variants import KnownVariants, site_keys
from twasflow.harmonise.matching import Lift, Matches, match_variants
from twasflow.harmonise.variant_ids import chromosome_name, to_numpy
from twasflow.qc import QcRow

# A panel overlaps the genotypes when this share of its weights is on their variants.
MIN_SHARED_WEIGHTS = 0.05
NO_VARIANTS, NO_CHROMOSOME = "no_variants_in_genotypes", "chromosome_not_in_genotypes"
_DROPPED_WEIGHTS = {
    "repeated": "a row given twice: one is kept",
    "conflicting": "two different weights for one variant of a model: both are dropped",
    "other_chromosome": "on another chromosome than its model",
    "unmatched": "its variant has no match in the genotypes",
}
_NOWHERE = np.iinfo(np.int64).max


@dataclass(frozen=True)
class AlignedPanel:
    """Model i has the weights indptr[i]:indptr[i + 1], on standardised effect alleles."""

    models: pa.Table
    indptr: np.ndarray
    variant: np.ndarray
    weight: np.ndarray
    qc: list[QcRow]
    notes: list[str]


class _Aligner:
    """Aligns a run of models at a time, and gathers what it learns of each."""

    def __init__(self, panel: Panel, matches: Matches, site: np.ndarray, sd: np.ndarray) -> None:
        self._panel, self._matches, self._site, self._sd = panel, matches, site, sd
        self._own_chrom = panel.variants["chrom"].fill_null(0).to_numpy()
        self._own_pos = panel.variants["pos"].fill_null(0).to_numpy()
        self._per_allele = np.array([model.per_allele for model in panel.models], bool)
        self._usable = np.array([model.status == OK for model in panel.models], bool)
        self.chrom = np.array([model.chrom for model in panel.models], np.int64)
        self.n_variants, self.n_kept = np.zeros((2, len(panel.models)), np.int64)
        self.present = np.zeros(len(panel.models))
        self.conflicted = np.zeros(len(panel.models), bool)
        # The least position, and minus the greatest: in the genotypes, and as the panel has them.
        self.span, self.own_span = np.full((2, 2, len(panel.models)), _NOWHERE)
        self.dropped: Counter[str] = Counter()
        self.variant, self.weight = [np.empty(0, np.int32)], [np.empty(0)]
        for models, owner, entries in panel.slices():
            self._align(models, owner, panel.variant[entries], panel.weight[entries])

    def _align(
        self, models: slice, owner: np.ndarray, variant: np.ndarray, weight: np.ndarray
    ) -> None:
        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(owner, values, models.stop - models.start)

        row = self._matches.row[variant].astype(np.int64)
        key = owner << 32 | np.where(row >= 0, row, len(self._site) + variant)
        order = np.argsort(key, kind="stable")
        key, row, variant = key[order], row[order], variant[order]
        weight = weight[order] * self._matches.sign[variant]

        first = np.diff(key, prepend=-1) != 0
        starts = np.flatnonzero(first)
        low, high = (pick.reduceat(weight, starts) for pick in (np.minimum, np.maximum))
        conflict = low != high
        copies = np.diff(starts, append=len(key))
        owner, row, variant = owner[first], row[first], variant[first]
        weight = np.where(abs(low) > abs(high), low, high)
        nonzero = weight != 0

        found = row >= 0
        site, sd = np.zeros(len(row), np.int64), np.zeros(len(row))
        site[found], sd[found] = self._site[row[found]], self._sd[row[found]]
        chrom = self.chrom[models]
        chrom[:] = np.where(
            chrom, chrom, heaviest_chromosome(owner, site >> 32, weight, len(chrom))
        )
        home = found & (site >> 32 == chrom[owner])
        kept = home & nonzero & ~conflict

        # The spread of a variant that the genotypes lack is taken as typical of its model.
        typical = np.sqrt(total(kept * sd**2) / np.maximum(total(kept), 1))
        weight *= np.where(self._per_allele[models][owner], np.where(found, sd, typical[owner]), 1)
        whole = np.maximum(total(weight**2), np.finfo(float).tiny)
        self.present[models] = total(kept * weight**2) / whole
        self.conflicted[models] = 2 * total(conflict) > total(nonzero)
        self.n_variants[models] = total(nonzero)

        spanning = nonzero | (self.n_variants[models][owner] == 0)
        placed = (self._own_chrom[variant] == chrom[owner]) & (self._own_pos[variant] > 0)
        for span, counts, pos in (
            (self.span, home & spanning, site & 0xFFFFFFFF),
            (self.own_span, placed & spanning, self._own_pos[variant].astype(np.int64)),
        ):
            np.minimum.at(span[0, models], owner[counts], pos[counts])
            np.minimum.at(span[1, models], owner[counts], -pos[counts])

        self.dropped["repeated"] += int((copies - 1)[nonzero & ~conflict].sum())
        self.dropped["conflicting"] += int(copies[conflict].sum())
        self.dropped["other_chromosome"] += int((nonzero & ~conflict & found & ~home).sum())
        self.dropped["unmatched"] += int((nonzero & ~conflict & ~found).sum())
        self.dropped["none"] += int(kept.sum())
        kept &= (self._usable[models] & ~self.conflicted[models])[owner]
        self.n_kept[models] = total(kept)
        self.variant.append(row[kept].astype(np.int32))
        self.weight.append(weight[kept])


def _on_genotypes_build(
    sites: np.ndarray, panel: Panel, matches: Matches, known: KnownVariants
) -> np.ndarray:
    """The panel's sites as positions, moved as far as its nearest matched variant is."""
    own = site_keys(*(panel.variants[name].fill_null(0).to_numpy() for name in ("chrom", "pos")))
    guides = np.flatnonzero((matches.row >= 0) & (own > 0))
    if len(guides):
        guides = guides[np.lexsort((matches.row[guides], own[guides]))]
        after = np.searchsorted(own[guides], sites)
        left, right = guides.take(after - 1, mode="clip"), guides.take(after, mode="clip")
        nearest = np.where(abs(own[left] - sites) <= abs(own[right] - sites), left, right)
        shift = (known.site[matches.row[nearest]] - own[nearest]) * (
            own[nearest] >> 32 == sites >> 32
        )
        return np.maximum((sites & 0xFFFFFFFF) + shift, 1)
    return sites & 0xFFFFFFFF


def _model_table(
    panel: Panel, found: _Aligner, statuses: list[str], matches: Matches, known: KnownVariants
) -> pa.Table:
    def column(name: str, kind: pa.DataType) -> pa.Array:
        return pa.array([getattr(model, name) for model in panel.models], kind)

    matched = found.span[0] != _NOWHERE
    span = np.abs(np.where(matched, found.span, found.own_span))
    own = np.array([to_numpy(column(end, pa.int64()).fill_null(-1)) for end in ("start", "stop")])
    has_own = (own >= 0).all(axis=0)
    start, stop = np.where(has_own, own, span)
    unknown = start == _NOWHERE
    middle = site_keys(found.chrom, np.where(unknown, 0, start // 2 + stop // 2 + 1))
    anchor = np.where(
        matched, span[0] // 2 + span[1] // 2, _on_genotypes_build(middle, panel, matches, known)
    )
    text = {name: column(name, pa.string()) for name in ("model", "gene", "symbol", "tissue")}
    chrom = [chromosome_name(number) if number else None for number in found.chrom.tolist()]
    return pa.table(
        text
        | {
            "chrom": pa.array(chrom, pa.string()),
            "start": pa.array(start, mask=unknown),
            "stop": pa.array(stop, mask=unknown),
            "anchor": pa.array(anchor, mask=unknown),
            "r2": column("r2", pa.float64()),
            "method": column("method", pa.string()),
            "n_variants": found.n_variants,
            "present": found.present,
            "status": pa.array(statuses, pa.string()),
        }
    )


def _statuses(panel: Panel, found: _Aligner, known: KnownVariants) -> list[str]:
    own = np.array([model.status for model in panel.models], object)
    reasons = {
        "conflicting_weights": found.conflicted,
        NO_CHROMOSOME: (found.chrom > 0) & (known.per_chromosome[found.chrom] == 0),
        NO_VARIANTS: found.n_kept == 0,
    }
    return np.where(own == OK, np.select(list(reasons.values()), list(reasons), OK), own).tolist()


def _check_overlap(
    panel: Panel, found: _Aligner, statuses: list[str], covered: float, label: str, examples: str
) -> None:
    """`covered` is the share of the autosomes that the genotypes have."""
    judged = np.isin(statuses, [OK, NO_VARIANTS])
    # A model that names no chromosome and matches nothing may just lie on another one.
    doubt = covered if covered == 1 or not panel.sampled else 0
    possible = (found.n_variants * judged * np.where(found.chrom > 0, 1, doubt)).sum()
    if found.n_kept.sum() < MIN_SHARED_WEIGHTS * possible:
        raise InputError(
            f"{label}: hardly any overlap with the genotypes: {found.n_kept.sum():,} of its "
            f"{found.n_variants[judged].sum():,} weights are on their variants. {examples} "
            "Use files that share rsIDs, or positions on one build. Models trained on sequence "
            "data, such as mashr's, need a dense reference, not only HapMap3 variants."
        )


def align_weights(
    panel: Panel,
    known: KnownVariants,
    sd: np.ndarray,
    chromosomes: list[str],
    label: str,
    lift: Lift | None = None,
    build: str | None = None,
) -> AlignedPanel:
    """`sd` is the standard deviation of each known variant, and `label` names the panel's file."""
    matches = match_variants(panel.variants, known, label, lift, build)
    found = _Aligner(panel, matches, known.site, sd)
    statuses = _statuses(panel, found, known)
    if fault := common_fault(statuses):
        raise InputError(f"{label}: {fault}")
    covered = max(int(np.count_nonzero(known.per_chromosome[1:23])), 1) / len(AUTOSOMES)
    _check_overlap(panel, found, statuses, covered, label, matches.examples)

    # Unplaced models are listed unless they are about as many as the other chromosomes would hold.
    unplaced = found.chrom == 0
    left_out = len(set(AUTOSOMES) - set(chromosomes)) / len(AUTOSOMES)
    listed = np.isin(found.chrom, [chromosome_number(chrom) for chrom in chromosomes])
    if not left_out or unplaced.sum() <= 0.6 * left_out * len(unplaced):
        listed |= unplaced

    qc, left = [*panel.qc, *matches.qc], found.dropped.total()
    for step, reason in _DROPPED_WEIGHTS.items():
        left -= found.dropped[step]
        if found.dropped[step]:
            qc.append(QcRow(label, f"{step}_weights", left, found.dropped[step], reason))
    left = int(listed.sum())
    if left < len(listed):
        reason = "names no chromosome, and has no variant on the chosen ones"
        qc.append(QcRow(label, "unplaced_models", left, len(listed) - left, reason))
    tally = Counter(status for status, shown in zip(statuses, listed, strict=True) if shown)
    for status in sorted(tally.keys() - {OK}):
        left -= tally[status]
        qc.append(QcRow(label, "models", left, tally[status], status))

    variant, weight = np.concatenate(found.variant), np.concatenate(found.weight)
    if found.n_kept[~listed].any():
        entries = np.repeat(listed, found.n_kept)
        variant, weight = variant[entries], weight[entries]
    return AlignedPanel(
        _model_table(panel, found, statuses, matches, known).filter(listed),
        np.append(0, np.cumsum(found.n_kept[listed])),
        variant,
        weight,
        qc,
        [f"{tally[OK]:,} of {tally.total():,} models have variants to test", *matches.notes],
    )
