"""Join the panels' models: one name for each gene and tissue, and each gene's place and type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.data.genes import unversioned
from twasflow.data.guides import Guides, make_guides
from twasflow.data.sites import sites_of
from twasflow.data.text_columns import among, mapped
from twasflow.data.tissues import tissue_key
from twasflow.harmonise.gene_names import join_renamed, refuse_unjoined, unify_genes, with_panel_ids
from twasflow.qc import QcRow

GENE_COLUMNS = ["gene", "symbol", "chrom", "start", "stop", "tss", "gene_type"]
_PLACES = ["start", "stop", "tss"]
_WHOLE = dict.fromkeys(_PLACES, "Int64")
# The builds differ by hundreds of kilobases in most places, and by more than this in few.
_FAR_BASES = 500_000
# How many genes agree on a shift: few where panels place them, more where only their weights do.
_SPANS = {"panel": 5, "weights": 21}
# Weights lie this far from their gene on any build, and panels differ this much on its ends.
_SLACK_BASES = {"panel": 5_000, "weights": 100_000}


@dataclass(frozen=True)
class Joined:
    """All positions are on the genotypes' build.

    In `models`, `placed_by` says where start and stop are from: "genes", "panel", or "weights"
    where the gene's position is unknown and they are the span of the model's weights. `file` and
    `file_row` say which table a model is from, and where in it. `gene_row` is a row of `genes`.
    """

    models: pd.DataFrame
    # A Catalogue's.
    genes: pd.DataFrame
    qc: list[QcRow]


def join_models(
    tables: Sequence[pd.DataFrame], guides: Sequence[Guides], annotation: pd.DataFrame | None
) -> Joined:
    """`tables` are the aligned panels' models, whose order is kept, and `guides` theirs."""
    as_named = pd.concat(tables, ignore_index=True)
    if annotation is not None:
        annotation = with_panel_ids(annotation, as_named)
    models = unify_genes(as_named, annotation)
    sizes = list(map(len, tables))
    models["file"] = np.repeat(np.arange(len(tables)), sizes)
    models["file_row"] = models.groupby("file").cumcount()
    refuse_unjoined(models, annotation is not None)
    for column in ("tissue", "modality"):
        spelt = {tissue_key(name): name for name in sorted(models[column].unique(), reverse=True)}
        models[column] = mapped(models[column], tissue_key).map(spelt)
    models[_PLACES] = models[_PLACES].astype(float)

    known = models[GENE_COLUMNS][:0]
    qc: list[QcRow] = []
    if annotation is not None:
        known, qc = _on_genotypes_build(_annotated(annotation), models, guides)
    models, renamed = join_renamed(models, known)
    genes = _one_row_a_gene(known, models)

    found = genes.set_index("gene").reindex(models["gene"]).set_axis(models.index)
    placed = found["start"].notna() & (found["chrom"] == models["chrom"].fillna(found["chrom"]))
    for column in ("chrom", *_PLACES, "placed_by"):
        models[column] = found[column].where(placed, models[column])
    models["gene_type"] = found["gene_type"]
    models["anchor"] = models["anchor"].astype(float).fillna(models["start"])
    names = [as_named[column].set_axis(models["gene"]) for column in ("gene", "symbol")]
    genes = _listed(genes, [*names, *_other_names(annotation)])
    unplaced = models.loc[~among(models["gene"], genes["gene"]), ["gene", "symbol", "gene_type"]]
    unplaced = unplaced.drop_duplicates("gene").sort_values("gene")
    genes = pd.concat([genes, unplaced], ignore_index=True).astype(genes.dtypes)
    models["gene_row"] = pd.Index(genes["gene"]).get_indexer(models["gene"])
    return Joined(models.astype(_WHOLE), genes, qc + renamed)


def annotated_genes(annotation: pd.DataFrame) -> pd.DataFrame:
    """Joined.genes, where there is no panel."""
    genes = _annotated(annotation).assign(placed_by="genes")
    return _listed(genes[genes["chrom"].isin(CHROMOSOMES)], _other_names(annotation))


def _annotated(annotation: pd.DataFrame) -> pd.DataFrame:
    known = annotation.rename(columns={"gene_id": "gene", "gene_name": "symbol"})
    known = known.drop_duplicates("gene")[GENE_COLUMNS].astype(dict.fromkeys(_PLACES, float))
    return known.assign(symbol=known["symbol"].fillna(known["gene"]))


def _other_names(annotation: pd.DataFrame | None) -> list[pd.Series]:
    if annotation is None:
        return []
    by_gene = annotation.set_index("gene_id")
    return [by_gene[column] for column in ("gene_name", "entrez") if column in by_gene]


def _listed(genes: pd.DataFrame, names: list[pd.Series]) -> pd.DataFrame:
    """The placed genes in the genome's order. `names` are what the files call them, by gene."""
    genes = genes.dropna(subset=["start", "stop"])[[*GENE_COLUMNS, "placed_by"]].astype(_WHOLE)
    other = pd.concat(names).dropna().astype("str").rename_axis("gene").reset_index(name="name")
    other = other.drop_duplicates().merge(genes[["gene", "symbol"]])
    other = other[other["name"] != other["symbol"]]
    other = other[other["name"].map(unversioned) != other["gene"]]
    aliases = (other["name"] + ";").groupby(other["gene"]).sum().str[:-1]
    genes["aliases"] = genes["gene"].map(aliases).astype("str")
    return genes.iloc[np.argsort(_middles(genes), kind="stable")].reset_index(drop=True)


def _one_row_a_gene(known: pd.DataFrame, models: pd.DataFrame) -> pd.DataFrame:
    """The annotation's place, else the panels'. Type and start come from whichever has them."""
    own = models[[*GENE_COLUMNS, "placed_by"]].copy()
    own.loc[own["placed_by"] != "panel", _PLACES] = np.nan
    # A gene's body before its start alone; then any order that is not the panels'.
    own = own.assign(point=own["stop"] - own["start"] <= 1).sort_values(["point", *_PLACES])
    rows = pd.concat([known.assign(placed_by="genes"), own], ignore_index=True)
    rows.loc[~rows["chrom"].isin(CHROMOSOMES) | rows["stop"].isna(), _PLACES] = np.nan
    genes = rows.sort_values("start", key=pd.Series.isna, kind="stable").drop_duplicates("gene")
    first = rows.groupby("gene")[["tss", "gene_type"]].first().reindex(genes["gene"])
    tss = first["tss"].set_axis(genes.index)
    # Another annotation's start tells which end of this one is the start.
    near_start = abs(tss - genes["start"]) < abs(tss - genes["stop"])
    end = genes["start"].where(near_start, genes["stop"])
    inside = tss.between(genes["start"], genes["stop"])
    tss = tss.where(inside | tss.isna(), end)
    return genes.assign(tss=tss, gene_type=first["gene_type"].set_axis(genes.index))


def _middles(genes: pd.DataFrame) -> np.ndarray:
    """The site of each gene's middle; 0 where it has no position."""
    middles = sites_of(genes["chrom"], (genes["start"] + genes["stop"]) / 2)
    return np.nan_to_num(middles).astype(np.int64)


def _on_genotypes_build(
    known: pd.DataFrame, models: pd.DataFrame, guides: Sequence[Guides]
) -> tuple[pd.DataFrame, list[QcRow]]:
    """Leave or move the annotation, whichever puts its genes where their models are."""
    source = "panel" if (models["placed_by"] == "panel").mean() > 0.2 else "weights"
    ours = models[models["placed_by"] == source].assign(
        middle=(models["start"] + models["stop"]) / 2
    )
    ours = ours.groupby(["gene", "chrom"], as_index=False)["middle"].median()
    both = known.merge(ours, on=["gene", "chrom"]).dropna(subset=["start", "stop", "middle"])
    sites, offsets = (
        _middles(both),
        (both["middle"] - (both["start"] + both["stop"]) / 2).to_numpy(),
    )
    reach = ((both["stop"] - both["start"]) / 2).to_numpy()

    def misfit(shifts: np.ndarray | float) -> float:
        gaps = np.clip(abs(offsets - np.nan_to_num(shifts)) - reach, 0, _FAR_BASES)
        return float(gaps.mean()) if len(gaps) else 0.0

    moving = [one for one in guides if len(one.site) and np.mean(one.shift != 0) > 0.5]
    moves, how = Guides(), "the variants of a panel that is on its build"
    if moving:
        pooled = np.concatenate([[one.site, one.shift] for one in moving], axis=1)
        moves = make_guides(pooled[0], pooled[1], span=1)
    if misfit(moves.shifts(sites)) >= misfit(0):
        moves, how = make_guides(sites, offsets, _SPANS[source]), "the genes that have a model"
        # A few genes fit any shift, so the gain must be large and beyond chance.
        if len(both) <= _SPANS[source] or misfit(0) < max(
            _SLACK_BASES[source], 2 * misfit(moves.shifts(sites))
        ):
            return known, []
    shifts = moves.shifts(_middles(known))
    lacking = np.isnan(shifts)
    shifts[lacking] = make_guides(sites, offsets, _SPANS[source]).shifts(_middles(known)[lacking])
    known = known.assign(**{name: (known[name] + shifts).clip(lower=1) for name in _PLACES})
    reason = f"`genes:` is on another build than the genotypes, and was moved by {how}"
    return known, [QcRow("genes", "build", int(known["start"].notna().sum()), 0, reason, "genes")]
