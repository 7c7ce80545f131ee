"""Move a panel from its donors' reference to a trait's, keeping its effects per allele."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.constants import CONSTANTS
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.guides import Guides, make_guides
from twasflow.data.panel import NO_VARIANTS, OK, AlignedPanel, heavy_table
from twasflow.data.sites import site_keys
from twasflow.harmonise.alignment import check_testable
from twasflow.harmonise.references import Correspondence
from twasflow.harmonise.variant_ids import chromosome_numbers, with_columns
from twasflow.qc import QcRow


class Transfer:
    """`found` is the correspondence of the two tables of variants."""

    def __init__(
        self,
        found: Correspondence,
        donors: pa.Table,
        target: pa.Table,
        target_name: str,
        min_tested: float,
    ) -> None:
        self._min_tested = min_tested
        self._donors, self._guides, self._target_name = donors, found.guides, target_name
        # By the donors' rows: the target's, or -1; and what a standardised effect is multiplied by.
        self.rows = found.row
        ratio = target["sd"].to_numpy()[found.row] / donors["sd"].to_numpy()
        self.factors = found.sign * np.nan_to_num(ratio, nan=1)
        self._shared = np.flatnonzero(found.row >= 0)
        self._shared_rows = found.row[self._shared].astype(np.int64)

    def eqtls(self, eqtls: GeneEqtls) -> GeneEqtls:
        factors = self.factors[eqtls.variant].astype(eqtls.mean.dtype)
        scaled = replace(eqtls, mean=eqtls.mean * factors, variance=eqtls.variance * factors**2)
        return scaled.on_variants(self._shared).numbered(self._shared_rows)

    def panel(self, file: AlignedPanel) -> AlignedPanel:
        """Of a file that has its weights. Its `values` stay on the donors' rows."""
        count, rows = len(file.models), self.rows[file.variant]
        owner, kept = np.repeat(np.arange(count), np.diff(file.indptr)), rows >= 0
        whole, left = (np.bincount(owner, file.weight**2 * each, count) for each in (1, kept))
        present = file.models["present"].to_numpy() * np.where(whole > 0, left, 1)
        present /= np.where(whole > 0, whole, 1)
        status = np.array(file.models["status"].to_pylist(), object)
        tried = (status == OK) & (file.models["present"].to_numpy() >= CONSTANTS.min_coverage)
        status[(status == OK) & (left == 0)] = NO_VARIANTS
        label = f"The panel {file.panel} on {self._target_name}"
        check_testable(status[tried], present[tried], label, self._min_tested)
        best = np.append(self.rows, -1)[file.models["best_eqtl_row"].to_numpy()]
        columns = {"status": status, "present": present, "best_eqtl_row": best}
        order = np.flatnonzero(kept)[np.lexsort((rows[kept], owner[kept]))]
        reason = f"its variant is not in {self._target_name}, or does not vary there"
        lost = QcRow(file.panel, "moved_weights", len(order), int((~kept).sum()), reason, "weights")
        return replace(
            file,
            models=self._placed(file.models, columns),
            indptr=np.append(0, np.cumsum(np.bincount(owner[kept], minlength=count))),
            variant=rows[order],
            weight=(file.weight * self.factors[file.variant])[order],
            guides=self._onwards(file.guides),
            heavy=self._heavy(file),
            qc=[*file.qc, lost],
        )

    def _shifts(self, chrom: pa.ChunkedArray, pos: np.ndarray) -> np.ndarray:
        sites = site_keys(chromosome_numbers(chrom), pos)
        return np.nan_to_num(self._guides.shifts(sites)).astype(np.int64) * (pos > 0)

    def _placed(self, models: pa.Table, columns: dict[str, np.ndarray]) -> pa.Table:
        shifts = self._shifts(models["chrom"], models["anchor"].fill_null(0).to_numpy())
        for name in ("start", "stop", "tss", "anchor"):
            columns[name] = np.maximum(models[name].to_numpy() + shifts, 1)
        return with_columns(models, **columns)

    def _onwards(self, guides: Guides) -> Guides:
        """From the panel's build to the target's, by way of the donors'."""
        back = self._guides.site - guides.shifts(self._guides.site)
        sites = np.union1d(guides.site, back[~np.isnan(back)].astype(np.int64))
        first = guides.shifts(sites).astype(np.int64)
        return make_guides(sites, first + np.nan_to_num(self._guides.shifts(sites + first)), 1)

    def _heavy(self, file: AlignedPanel) -> pa.Table:
        model, own = (file.heavy[name].to_numpy() for name in ("model", "row"))
        rows = np.append(self.rows, -1)[own]
        lost = self._donors.take(pa.array(own, mask=(own < 0) | (rows >= 0)))
        names = pc.coalesce(file.heavy["variant"], lost["id"])
        pos = file.heavy["pos"].to_numpy() + lost["pos"].fill_null(0).to_numpy()
        pos = pos + self._shifts(file.models["chrom"].take(model), pos)
        return heavy_table(model, rows, names.combine_chunks(), pos)
