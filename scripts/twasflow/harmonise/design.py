"""Lay the models of all panels out over the blocks of one set of variants."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from twasflow.constants import CONSTANTS
from twasflow.data.blocks import Block, is_mhc
from twasflow.data.catalogue import Tissues
from twasflow.data.panel import AlignedPanel
from twasflow.data.qtl import NEAR_CIS_BASES, FittedTrait
from twasflow.data.sites import FIRST_SITES, sites_of
from twasflow.data.window import ModelEqtls, OtherGenes, Window
from twasflow.errors import InputError
from twasflow.harmonise.genes import join_models
from twasflow.harmonise.trained import with_trained
from twasflow.harmonise.transfer import Transfer
from twasflow.harmonise.windows import WindowBuilder, home_blocks, is_coding, weight_shares
from twasflow.qc import QcRow

VARIANT_COLUMNS = ["chrom", "pos", "frequency", "sd", "minor_count"]


@dataclass(frozen=True)
class BlockDesign:
    """A Catalogue's tables but for the variants, and each block's window, if it has any."""

    models: pd.DataFrame
    blocks: pd.DataFrame
    tissues: Tissues
    window: Callable[[int], Window | None]
    # The same without eQTLs and other genes, which is quicker.
    outline: Callable[[int], Window | None]
    genes: pd.DataFrame
    # As data.panel.heavy_table gives them, by row of `models`.
    heavy: pd.DataFrame
    qc: list[QcRow]


def lay_out(
    variants: pd.DataFrame,
    files: Sequence[AlignedPanel],
    fits: Sequence[FittedTrait],
    blocks: list[Block],
    annotation: pd.DataFrame | None,
    build: str,
    transfers: Mapping[str, Transfer] | None = None,
) -> BlockDesign:
    """`files` are those of all the panels, and `fits` the eQTLs of those that were fine-mapped.

    `transfers` has the panels that were aligned on other variants than these.
    """
    transfers = transfers or {}
    files = [
        transfers[f.panel].panel(f) if f.panel in transfers else f
        for f in with_trained(files, fits)
    ]
    panels = [
        sparse.csr_array(
            (f.weight, f.variant, f.indptr.astype(np.int32)), (len(f.models), len(variants))
        )
        for f in files
    ]
    positions = sites_of(variants["chrom"], variants["pos"]).astype(np.int64)
    bounds = np.array([np.add([b.start, b.stop], FIRST_SITES[b.chrom]) for b in blocks])
    joined = join_models(
        [f.models.to_pandas() for f in files], [f.guides for f in files], annotation
    )
    table = joined.models
    of_panel = table.groupby("panel").indices
    inside, near = (
        sparse.vstack([weight_shares(panel, positions, edges) for panel in panels], "csr")
        for edges in (bounds, bounds + np.array([-CONSTANTS.margin_bases, CONSTANTS.margin_bases]))
    )
    weights = sparse.vstack(panels, "csr")
    table["tissue_number"] = table.groupby(["tissue", "modality"]).ngroup()
    table["home"] = home_blocks(inside, table["gene_row"].to_numpy())
    table.loc[(table["home"] < 0) & (table["status"] == "ok"), "status"] = "outside_blocks"
    if not (table["status"] == "ok").any():
        raise InputError(
            "No model has a weighted variant inside the blocks. Check that the blocks, the "
            "genotypes and the panels cover the same chromosomes."
        )
    table[["first_row", "stop_row"]] = _cis_rows(weights, positions)
    _place_untested(table, bounds)
    # Models outside all blocks come last.
    table["place"] = table["home"] % (len(bounds) + 1)
    table = table.sort_values(["place", "gene", "tissue", "modality", "panel", "model"])
    summary = pd.DataFrame(
        [(b.name, b.chrom, b.start, b.stop, is_mhc(b, build)) for b in blocks],
        columns=["block", "chrom", "start", "stop", "mhc"],
    )
    table["block"] = table["home"].map(summary["block"])
    builder = WindowBuilder(variants, positions, table, weights, near, bounds, list(summary["mhc"]))
    tissues = sorted(set(zip(table["tissue"], table["modality"], strict=True)))
    # From a model's place in the files to its row of the table.
    moved = np.argsort(table.index.to_numpy())
    table = table.drop(columns="place").reset_index(drop=True)
    fitted = [moved[of_panel[fit.panel][fit.models]] for fit in fits]
    complete = _Completer(fits, fitted, len(table), joined.genes, transfers)
    heavy = pa.concat_tables(file.heavy for file in files).to_pandas()
    offsets = np.cumsum([0, *(len(file.models) for file in files)])[:-1]
    heavy["model"] = moved[heavy["model"] + np.repeat(offsets, [len(file.heavy) for file in files])]
    qc = [row for file in files for row in file.qc] + joined.qc
    return BlockDesign(
        table,
        summary,
        list(map(list, tissues)),
        lambda block: complete(builder.build(block)),
        builder.build,
        joined.genes,
        heavy,
        qc,
    )


class _Completer:
    """Adds to a window its models' eQTLs, and the genes around it that have no model in it."""

    def __init__(
        self,
        fits: Sequence[FittedTrait],
        fit_models: list[np.ndarray],
        n_models: int,
        genes: pd.DataFrame,
        transfers: Mapping[str, Transfer],
    ) -> None:
        self._transfers = transfers
        self._fits, self._fit_models, self._fit_of = fits, fit_models, np.full(n_models, -1)
        for number, models in enumerate(fit_models):
            self._fit_of[models] = number
        places = (sites_of(genes["chrom"], genes[end]) for end in ("start", "stop", "tss"))
        self._others = np.array([is_coding(genes["gene_type"]), *places])

    def __call__(self, window: Window | None) -> Window | None:
        if window is None:
            return None
        place, eqtls = dict(zip(window.models.tolist(), range(len(window.models)), strict=True)), []
        for number in dict.fromkeys(self._fit_of[window.models].tolist()):
            if number >= 0:
                models, fit = self._fit_models[number], self._fits[number]
                transfer = self._transfers.get(fit.panel)
                found = transfer.eqtls(fit.eqtls) if transfer else fit.eqtls
                own = np.array([place[model] for model in models.tolist()])
                eqtls.append(ModelEqtls(own, found.on_variants(window.variants)))
        first, last = window.positions[window.in_block][[0, -1]]
        # Nearly all of a gene's eQTLs lie this near to it.
        near = (self._others[1] < last + NEAR_CIS_BASES) & (
            self._others[2] > first - NEAR_CIS_BASES
        )
        # A neighbouring block's gene is a rival too, as its unseen eQTLs may lie here.
        near[window.gene_rows] = False
        others = OtherGenes(np.flatnonzero(near), *self._others[:, near])
        return replace(window, eqtls=eqtls, other_genes=others)


def _cis_rows(weights: sparse.csr_array, positions: np.ndarray) -> np.ndarray:
    """Each model's range of variant rows: the span of its weights and a margin."""
    rows = np.zeros((weights.shape[0], 2), dtype=int)
    some = np.diff(weights.indptr) > 0
    first = positions[weights.indices[weights.indptr[:-1][some]]]
    last = positions[weights.indices[weights.indptr[1:][some] - 1]]
    rows[some] = np.searchsorted(
        positions, np.column_stack([first - CONSTANTS.margin_bases, last + CONSTANTS.margin_bases])
    )
    return rows


def _place_untested(table: pd.DataFrame, bounds: np.ndarray) -> None:
    """A gene with no usable weight is counted in the block where its panel puts it."""
    anchors = pd.Series(sites_of(table["chrom"], table["anchor"]), table.index)
    middle = anchors.groupby(table["gene"]).transform("min").to_numpy()
    block = np.searchsorted(bounds[:, 0], middle, side="right") - 1
    weighted = (table["status"] == "outside_blocks").groupby(table["gene"]).transform("any")
    placed = (table["home"] < 0) & ~weighted & (block >= 0) & (middle < bounds[block, 1])
    table.loc[placed, "home"] = block[placed]
