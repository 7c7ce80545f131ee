"""Put a panel's weights on the genotypes' variants, alleles and scale."""

from collections import Counter

import numpy as np
import pyarrow as pa

from twasflow.constants import CONSTANTS
from twasflow.data.chromosomes import AUTOSOMES, BY_NUMBER, chromosome_number
from twasflow.data.guides import Guides, make_guides
from twasflow.data.panel import (
    HEAVY_SHARE,
    NO_CHROMOSOME,
    NO_VARIANTS,
    OK,
    REASONS,
    AlignedPanel,
    Model,
    Panel,
    common_fault,
    heaviest_chromosome,
    heavy_table,
)
from twasflow.data.qtl import MARGINAL
from twasflow.data.sites import chromosome_of, position_of, site_keys
from twasflow.errors import InputError
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.harmonise.matching import Lift, Matches, match_variants
from twasflow.harmonise.variant_ids import to_numpy
from twasflow.qc import QcRow, refuse_if_gutted
from twasflow.settings import PanelFile

# A panel overlaps the genotypes when this share of its weights is on their variants.
MIN_SHARED_WEIGHTS = 0.05
_DROPPED_WEIGHTS = {
    "repeated": "a row given twice: one is kept",
    "conflicting": "two different weights for one variant of a model: both are dropped",
    "other_chromosome": "on another chromosome than its model",
    "unmatched": "its variant has no match in the genotypes",
}
_DENSER = (
    "Models trained on sequence data, such as mashr's, need a dense reference, not only HapMap3 "
    "variants."
)
_NOWHERE = np.iinfo(np.int64).max


class _Aligner:
    """Aligns a run of models at a time, and gathers what it learns of each."""

    def __init__(self, panel: Panel, matches: Matches, site: np.ndarray, sd: np.ndarray) -> None:
        self._matches, self._site, self._sd = matches, site, sd
        self._own_chrom = panel.variants["chrom"].fill_null(0).to_numpy()
        self._own_pos = panel.variants["pos"].fill_null(0).to_numpy()
        self._per_allele = np.array([model.per_allele for model in panel.models], bool)
        self._usable = np.array([model.status == OK for model in panel.models], bool)
        self._top1 = np.array([model.is_top1 for model in panel.models], bool)
        self.chrom = np.array([model.chrom for model in panel.models], np.int64)
        self.n_variants, self.n_kept, self.n_z = np.zeros((3, len(panel.models)), np.int64)
        self.present = np.zeros(len(panel.models))
        self.conflicted = np.zeros(len(panel.models), bool)
        # The least position, and minus the greatest: in the genotypes, and as the panel has them.
        self.span, self.own_span = np.full((2, 2, len(panel.models)), _NOWHERE)
        self.dropped: Counter[str] = Counter()
        self.variant, self.weight = [np.empty(0, np.int32)], [np.empty(0)]
        self.marginals = [np.empty(0, MARGINAL)]
        # The row of each model's best eQTL. Each heavy weight's model, row, and panel's variant.
        self.best = np.full(len(panel.models), -1)
        self.heavy = [np.empty((3, 0), np.int64)]
        for models, owner, entries in panel.slices():
            variant = panel.variant[entries]
            weight, share = self._only_best(models, owner, variant, panel.weight[entries])
            self._align(models, owner, variant, weight)
            self.present[models] *= share
            if len(panel.z):
                self._align_z(models, owner, variant, panel.z[entries])

    def _only_best(
        self, models: slice, owner: np.ndarray, variant: np.ndarray, weight: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """As in FUSION, a top1 model is its best variant among those that the genotypes have.

        Also returns the share of the best variant's explained variance that this one explains.
        """
        share = np.ones(models.stop - models.start)
        weight, found = weight.copy(), self._matches.row[variant] >= 0
        bounds = np.searchsorted(owner, np.arange(len(share) + 1))
        for at in np.flatnonzero(self._top1[models] & (np.diff(bounds) > 0)):
            entries = slice(bounds[at], bounds[at + 1])
            squares = weight[entries] ** 2
            usable = squares * found[entries]
            best = (usable if usable.any() else squares).argmax()
            share[at] = squares[best] / max(squares.max(), 1e-300)
            weight[entries] *= np.arange(len(squares)) == best
        return weight, share

    def _align_z(
        self, models: slice, owner: np.ndarray, variant: np.ndarray, z: np.ndarray
    ) -> None:
        row = self._matches.row[variant]
        kept = (row >= 0) & ~np.isnan(z) & (self.n_kept[models] > 0)[owner]
        kept[kept] = chromosome_of(self._site[row[kept]]) == self.chrom[models][owner[kept]]
        keys, first = np.unique(owner[kept] << 32 | row[kept], return_index=True)
        self.n_z[models] = np.bincount(keys >> 32, minlength=models.stop - models.start)
        found = np.empty(len(keys), MARGINAL)
        found["variant"], found["z"] = (
            row[kept][first],
            (z * self._matches.sign[variant])[kept][first],
        )
        self.marginals.append(found)
        self._note_best(models, keys >> 32, found["variant"], abs(found["z"]))

    def _note_best(
        self, models: slice, owner: np.ndarray, row: np.ndarray, size: np.ndarray
    ) -> None:
        largest = np.zeros(models.stop - models.start, size.dtype)
        np.maximum.at(largest, owner, size)
        best = np.flatnonzero(size == largest[owner])[::-1]
        self.best[models][owner[best]] = row[best]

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

        # A weight per allele is of no use on a variant whose spread is unknown.
        found = (row >= 0) & ~(self._per_allele[models][owner] & np.isnan(self._sd[row]))
        site, sd = np.zeros(len(row), np.int64), np.zeros(len(row))
        site[found], sd[found] = self._site[row[found]], self._sd[row[found]]
        chrom = self.chrom[models]
        chrom[:] = np.where(
            chrom, chrom, heaviest_chromosome(owner, chromosome_of(site), weight, len(chrom))
        )
        home = found & (chromosome_of(site) == chrom[owner])
        kept = home & nonzero & ~conflict

        # The spread of a variant that the genotypes lack is taken as typical of its model.
        typical = np.sqrt(
            np.where(total(kept), total(kept * sd**2) / np.maximum(total(kept), 1), 1)
        )
        weight *= np.where(self._per_allele[models][owner], np.where(found, sd, typical[owner]), 1)
        whole = np.maximum(total(weight**2), np.finfo(float).tiny)
        self.present[models] = total(kept * weight**2) / whole
        heavy = nonzero & (weight**2 >= HEAVY_SHARE * whole[owner])
        self.heavy.append(np.array([owner[heavy] + models.start, row[heavy], variant[heavy]]))
        self._note_best(models, owner[kept], row[kept], abs(weight[kept]))
        self.conflicted[models] = 2 * total(conflict) > total(nonzero)
        self.n_variants[models] = total(nonzero)

        spanning = nonzero | (self.n_variants[models][owner] == 0)
        placed = (self._own_chrom[variant] == chrom[owner]) & (self._own_pos[variant] > 0)
        for span, counts, pos in (
            (self.span, home & spanning, position_of(site)),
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


def variant_guides(variants: pa.Table, matches: Matches, known: KnownVariants) -> Guides:
    own = site_keys(*(variants[name].fill_null(0).to_numpy() for name in ("chrom", "pos")))
    shared = (matches.row >= 0) & (own > 0)
    return make_guides(own[shared], known.site[matches.row[shared]] - own[shared])


def model_table(
    models: list[Model],
    source: PanelFile,
    chrom: np.ndarray,
    span: np.ndarray,
    own_span: np.ndarray,
    guides: Guides,
) -> pa.Table:
    """The models, placed on the genotypes' build.

    `span` has the first and last position of their variants in the genotypes, and `own_span` those
    that the panel gives; both are NaN where unknown.
    """

    def column(name: str, kind: pa.DataType) -> pa.Array:
        return pa.array([getattr(model, name) for model in models], kind)

    def moved(places: np.ndarray) -> np.ndarray:
        middle = np.nan_to_num(places[:2].mean(axis=0)).astype(np.int64)
        return np.maximum(places + np.nan_to_num(guides.shifts(site_keys(chrom, middle))), 1)

    def whole(places: np.ndarray) -> pa.Array:
        return pa.array(np.nan_to_num(places).astype(np.int64), mask=np.isnan(places))

    gene = moved(
        np.array([to_numpy(column(end, pa.float64())) for end in ("start", "stop", "tss")])
    )
    has_own, matched = ~np.isnan(gene[:2]).any(axis=0), ~np.isnan(span[0])
    ends = np.where(has_own, gene[:2], np.where(matched, span, moved(own_span)))
    text = {name: column(name, pa.string()) for name in ("model", "gene", "symbol", "tissue")}
    return pa.table(
        {"panel": pa.repeat(source.panel, len(models))}
        | text
        | {
            "modality": pa.repeat(source.modality, len(models)),
            "chrom": pa.array(map(BY_NUMBER.get, chrom.tolist()), pa.string()),
            "start": whole(ends[0]),
            "stop": whole(ends[1]),
            "tss": whole(gene[2]),
            "placed_by": pa.array(np.where(has_own, "panel", "weights"), pa.string()),
            "anchor": whole((np.where(matched, span, ends) // 2).sum(axis=0)),
            "gene_type": column("gene_type", pa.string()),
            "method": column("method", pa.string()),
        }
        | {name: column(name, pa.float64()) for name in ("r2", "hsq", "n")}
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
            f"Use files that share rsIDs, or positions on one build. {_DENSER}"
        )


def check_testable(statuses: np.ndarray, present: np.ndarray, label: str, min_tested: float) -> str:
    """Stop if too few of these models can be tested, or else say how many can."""
    thin = "the genotypes lack over half of its weight"
    reasons = [REASONS[status] for status in statuses[statuses != OK]]
    reasons += [thin] * int(np.sum((statuses == OK) & (present < CONSTANTS.min_coverage)))
    rows, left = [], len(statuses)
    for reason, count in Counter(reasons).items():
        left -= count
        rows.append(QcRow(label, "models", left, count, reason, "models"))
    fix = (
        f"{_DENSER} A gene that cannot be tested leaves its signal to its neighbours. To go on "
        f"all the same, set the panel's `min_tested:` below {left / max(len(statuses), 1):.2f}, "
        "or to 0."
    )
    refuse_if_gutted(label, rows, fix, min_tested)
    return f"{left:,} of {len(statuses):,} models ({left / max(len(statuses), 1):.0%}) are testable"


def align_weights(
    panel: Panel,
    known: KnownVariants,
    sd: np.ndarray,
    chromosomes: list[str],
    source: PanelFile,
    lift: Lift | None = None,
    build: str | None = None,
) -> AlignedPanel:
    """`sd` is the standard deviation of each known variant."""
    label, min_tested = source.weights, source.min_tested
    matches = match_variants(panel.variants, known, label, lift, build)
    unscaled = np.isnan(sd[matches.row[matches.row >= 0]])
    if 2 * unscaled.sum() > len(unscaled) and any(model.per_allele for model in panel.models):
        raise InputError(
            f"{label}: its weights are per allele, which needs allele frequencies, but most of its "
            "variants have none in the LD files or in the GWAS. Name a trait whose GWAS has "
            "frequencies under the reference's `frequencies:`."
        )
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
            qc.append(QcRow(label, f"{step}_weights", left, found.dropped[step], reason, "weights"))
    left = int(listed.sum())
    if left < len(listed):
        reason = "names no chromosome, and has no variant on the chosen ones"
        qc.append(QcRow(label, "unplaced_models", left, len(listed) - left, reason, "models"))
    tally = Counter(status for status, shown in zip(statuses, listed, strict=True) if shown)
    for status in sorted(tally.keys() - {OK}):
        left -= tally[status]
        qc.append(QcRow(label, "models", left, tally[status], REASONS[status], "models"))

    # A model that names no chromosome and matches nothing may lie on one that the genotypes lack.
    judged = listed & (np.array(statuses) != NO_CHROMOSOME) & (~unplaced | (covered == 1))
    testable = check_testable(np.array(statuses)[judged], found.present[judged], label, min_tested)

    def of_listed(counts: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
        whole = np.concatenate(parts)
        return whole[np.repeat(listed, counts)] if counts[~listed].any() else whole

    guides = variant_guides(panel.variants, matches, known)
    span, own_span = (np.where(s == _NOWHERE, np.nan, abs(s)) for s in (found.span, found.own_span))
    table = model_table(panel.models, source, found.chrom, span, own_span, guides)
    stop = np.cumsum(found.n_z * listed)
    return AlignedPanel(
        with_counts(
            table, statuses, found.n_variants, found.present, found.best, stop - found.n_z, stop
        ).filter(listed),
        np.append(0, np.cumsum(found.n_kept[listed])),
        of_listed(found.n_kept, found.variant),
        of_listed(found.n_kept, found.weight),
        of_listed(found.n_z, found.marginals),
        guides,
        _heavy_weights(panel, np.concatenate(found.heavy, axis=1), listed, guides),
        qc=qc,
        notes=[testable, *matches.notes],
    )


def with_counts(table: pa.Table, statuses: list[str], *counts: np.ndarray) -> pa.Table:
    names = ("n_variants", "present", "best_eqtl_row", "first", "stop_at")
    for name, column in zip(names, counts, strict=True):
        table = table.append_column(name, [column])
    return table.append_column("status", pa.array(statuses, pa.string()))


def _heavy_weights(panel: Panel, heavy: np.ndarray, listed: np.ndarray, guides: Guides) -> pa.Table:
    owner, row, variant = heavy[:, listed[heavy[0]]]
    own = panel.variants.take(pa.array(variant, mask=row >= 0))
    chrom, pos = (own[name].fill_null(0).to_numpy() for name in ("chrom", "pos"))
    pos = pos + np.nan_to_num(guides.shifts(site_keys(chrom, pos))) * (pos > 0)
    return heavy_table((np.cumsum(listed) - 1)[owner], row, own["variant"], pos)
