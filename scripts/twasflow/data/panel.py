"""A file of prediction models, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from twasflow.data.guides import Guides
from twasflow.data.qtl import Donors
from twasflow.qc import QcRow

OK = "ok"
# Why a model cannot be tested, and what to do when that holds for most of a panel.
FAULTS = {
    "missing_file": "Unpack the panel's .wgt.RDat files, and name their folder in `weights_dir:`.",
    "unreadable_file": "Its .wgt.RDat files are damaged or not FUSION's: download them again.",
    "no_cv_performance": "Name the method to use with the panel's `method:`.",
    "method_missing": "Correct or remove the panel's `method:`.",
    "zero_weights": "Their weights are all zero or missing: check the weights or the `method:`.",
    "no_gene": "The `gene_map` must hold the models' ids, as the panel writes them.",
    "several_genes": "The `gene_map` must give each model one gene.",
    "conflicting_weights": "They give a variant two weights. If the file holds several "
    "tissues, name the column that tells them apart `tissue`.",
}
NO_VARIANTS, NO_CHROMOSOME = "no_variants_in_genotypes", "chromosome_not_in_genotypes"
NO_EQTL = "no_eqtl"
# Each status in words, for qc.tsv.
REASONS = {
    "missing_file": "its .wgt.RDat file is missing",
    "unreadable_file": "its .wgt.RDat file is damaged",
    "no_cv_performance": "none of its methods was cross-validated",
    "method_missing": "it lacks the method that the config names",
    "zero_weights": "all its weights are zero",
    "no_gene": "the gene map gives it no gene",
    "several_genes": "the gene map gives it several genes",
    "conflicting_weights": "most of its variants have two different weights",
    NO_VARIANTS: "the genotypes have none of its variants",
    NO_CHROMOSOME: "the genotypes lack its chromosome",
    NO_EQTL: "it has no eQTL to predict it from",
}
# A weight is heavy if it has this share of its model's squared weights.
HEAVY_SHARE = 0.01
_WEIGHTS_AT_ONCE = 1 << 20


@dataclass
class Model:
    model: str
    gene: str
    symbol: str | None = None
    tissue: str | None = None
    # 1 to 23; 0 if unknown, and -1 on another contig.
    chrom: int = 0
    start: int | None = None
    stop: int | None = None
    # The transcription start, where the panel gives it or the strand.
    tss: int | None = None
    gene_type: str | None = None
    r2: float | None = None
    # The gene's cis-heritability, and the number of donors.
    hsq: float | None = None
    n: float | None = None
    method: str | None = None
    # Whether weights are per copy of the effect allele, not on standardised genotypes.
    per_allele: bool = True
    status: str = OK

    @property
    def is_top1(self) -> bool:
        """Whether its weights are z-scores, of which only the best in the genotypes counts."""
        return (self.method or "").lower().startswith("top1")


@dataclass(frozen=True)
class Panel:
    """Model i has the weights indptr[i]:indptr[i + 1], on those rows of `variants`."""

    models: list[Model]
    # With the columns that harmonise.matching takes.
    variants: pa.Table
    indptr: np.ndarray
    variant: np.ndarray
    weight: np.ndarray
    qc: list[QcRow] = field(default_factory=list)
    # Beside each weight, its variant's marginal z-score or NaN. Empty if no model has any.
    z: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    # Whether only some of the file's models were read.
    sampled: bool = False

    def slices(self) -> Iterator[tuple[slice, np.ndarray, slice]]:
        return csr_slices(self.indptr)

    def select(self, keep: np.ndarray) -> "Panel":
        """The models that a mask keeps, and only their variants."""
        if keep.all():
            return self
        counts = np.diff(self.indptr)
        entries = np.repeat(keep, counts)
        variant = self.variant[entries]
        used = np.zeros(len(self.variants), bool)
        used[variant] = True
        return replace(
            self,
            models=[model for model, kept in zip(self.models, keep, strict=True) if kept],
            variants=self.variants.filter(used),
            indptr=np.append(0, np.cumsum(counts[keep])),
            variant=(np.cumsum(used, dtype=np.int32) - 1)[variant],
            weight=self.weight[entries],
            z=self.z[entries] if len(self.z) else self.z,
        )


@dataclass(frozen=True)
class AlignedPanel:
    """One file of a panel on a set of genotypes. A QTL study has no weights until it is trained.

    Model i has the weights indptr[i]:indptr[i + 1], on standardised effect alleles, and
    values[first:stop_at] by those columns of `models`.
    """

    models: pa.Table
    indptr: np.ndarray
    variant: np.ndarray
    weight: np.ndarray
    # Each model's MARGINALs by ascending variant; or with `donors`, its level in each of them.
    values: np.ndarray
    # From the panel's build to the genotypes'.
    guides: Guides
    heavy: pa.Table
    donors: Donors | None = None
    qc: list[QcRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def panel(self) -> str:
        return self.models["panel"][0].as_py() if len(self.models) else ""

    def weights_of(self, model: int) -> tuple[np.ndarray, np.ndarray]:
        entries = slice(self.indptr[model], self.indptr[model + 1])
        return self.variant[entries], self.weight[entries]


def heavy_table(
    model: np.ndarray, row: np.ndarray, name: pa.Array | None = None, pos: np.ndarray | None = None
) -> pa.Table:
    """The models' heavy weights. Where the genotypes lack the variant, its `row` is -1, and it has
    the panel's name for it and its position on the genotypes' build, or 0.
    """
    return pa.table(
        {
            "model": model.astype(np.int32),
            "row": row.astype(np.int32),
            "variant": pa.nulls(len(row), pa.string()) if name is None else name,
            "pos": np.zeros(len(row), np.int32) if pos is None else pos.astype(np.int32),
        }
    )


def csr_slices(indptr: np.ndarray) -> Iterator[tuple[slice, np.ndarray, slice]]:
    """Runs of models small enough to work on: the run, each weight's model in it, the weights."""
    cuts = np.searchsorted(indptr, np.arange(_WEIGHTS_AT_ONCE, indptr[-1], _WEIGHTS_AT_ONCE))
    for first, last in pairwise(sorted({0, *cuts.tolist(), len(indptr) - 1})):
        owner = np.repeat(np.arange(last - first), np.diff(indptr[first : last + 1]))
        yield slice(first, last), owner, slice(indptr[first], indptr[last])


def heaviest_chromosome(
    owner: np.ndarray, chrom: np.ndarray, weight: np.ndarray, count: int
) -> np.ndarray:
    """For each of `count` models, the chromosome with most of its weight; 0 if none is known."""
    slots = 25
    # The small constant places a model whose weights are all zero.
    mass = (weight**2 + 1e-300) * (chrom != 0)
    totals = np.bincount(owner * slots + chrom % slots, mass, count * slots)
    best = totals.reshape(count, slots).argmax(axis=1)
    return np.where(best == slots - 1, -1, best)


def common_fault(statuses: list[str]) -> str | None:
    """A sentence with the cause and the fix, if most of the models have one of FAULTS."""
    faulty = [status for status in statuses if status in FAULTS]
    if 2 * len(faulty) <= len(statuses):
        return None
    usual = max(FAULTS, key=faulty.count)
    return (
        f"{len(faulty):,} of its {len(statuses):,} models cannot be used, "
        f"{faulty.count(usual):,} of them with the status {usual}. {FAULTS[usual]}"
    )
