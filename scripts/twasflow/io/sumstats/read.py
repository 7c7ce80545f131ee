"""GWAS summary statistics in any known layout, as variants with z-scores."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from twasflow.data.chromosomes import chromosome_number
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import OTHER_CONTIG, UNKNOWN
from twasflow.io.associations.cells import Cells, filtered, length
from twasflow.io.associations.columns import Columns, header_of, resolve_columns
from twasflow.io.associations.rows import FAULTS, NOT_ADDITIVE, RowReader
from twasflow.io.numbers import as_mask
from twasflow.io.text import no_rows
from twasflow.qc import QcRow, refuse_if_gutted
from twasflow.settings import SumstatsSource

MAX_FILE_BYTES = 50 * 10**9
SCHEMA = pa.schema(
    {
        "variant": pa.string(),
        "chrom": pa.int8(),
        "pos": pa.int32(),
        "effect_allele": pa.string(),
        "other_allele": pa.string(),
        "z": pa.float64(),
        "frequency": pa.float64(),
        "se": pa.float64(),
        "n": pa.float64(),
        "n_effective": pa.float64(),
    }
)
# The filters, in the order that rows meet them.
_REASONS = {
    "additive test": NOT_ADDITIVE,
    "contig": "not on chromosomes 1 to 22 or X",
    "chromosome": "not on the chosen chromosomes",
    "variant": "no effect allele, or neither an id nor a position",
    # These reject a row that names a variant, and so are judged by what the genotypes lose.
    **FAULTS,
}
FIXES = {
    "additive test": "Use the results of the additive test.",
    "contig": "Check the column read as chrom, or name another under the trait's `columns:`.",
    "chromosome": "Check the file and `chromosomes:`.",
    "variant": "Check the columns, or name others under the trait's `columns:`.",
    "failed test": "Check the GWAS. To use these tests anyway, write `columns: {failed: none}`.",
    "z-score": "Check the file, or name other statistics under the trait's `columns:`.",
    "imputation quality": "Lower the trait's `min_info`, or write `columns: {info: none}` if that "
    "column is no imputation quality.",
}


@dataclass(frozen=True)
class Sumstats:
    table: pa.Table
    # Rows that name a variant but cannot be used, and each one's place in FAULTS, from 1.
    rejected: pa.Table
    faults: np.ndarray
    columns: Columns
    qc: list[QcRow]

    @property
    def layout(self) -> str:
        return self.columns.layout.name


def iter_sumstats(
    source: SumstatsSource, chromosomes: Collection[str], limit_rows: int | None = None
) -> Iterator[Sumstats]:
    """The file in batches, at least one. Each `qc` counts all rows so far: keep the last.

    A fault may show only at the file's end, so use nothing until the iterator is exhausted.
    `limit_rows` reads only the file's first rows, whatever their chromosome.
    """
    reader = _Reader(source, chromosomes)
    for cells in reader.batches():
        if limit_rows is not None:
            cells = {name: column[: limit_rows - reader.rows] for name, column in cells.items()}
        table, faults = reader.convert(cells)
        bad = faults > 0
        good, rejected = (
            (table.filter(~bad), table.filter(bad)) if bad.any() else (table, table[:0])
        )
        yield Sumstats(good, rejected, faults[bad], reader.columns, reader.qc())
        if reader.rows == limit_rows:
            break
    reader.finish(whole=reader.rows != limit_rows)


class _Reader(RowReader):
    """Keeps the rows of the chosen chromosomes, and counts the rest."""

    def __init__(self, source: SumstatsSource, chromosomes: Collection[str]) -> None:
        super().__init__(source, resolve_columns(source, header_of(source)))
        if os.path.getsize(source.path) > MAX_FILE_BYTES:
            raise InputError(
                f"{source.path}: the file is over the limit of {MAX_FILE_BYTES // 10**9} GB. "
                "Remove its rarest variants or its unused columns."
            )
        self.chosen = [UNKNOWN, *map(chromosome_number, chromosomes)]
        self.rows = 0
        self.dropped: Counter[str] = Counter()
        self.blank = 0

    def convert(self, cells: Cells) -> tuple[pa.Table, np.ndarray]:
        """The rows that name a variant on the chosen chromosomes, and each one's fault or 0."""
        self.rows += length(cells)
        cells = filtered(cells, self._keep("additive test", self.additive(cells)))
        # Before any number is parsed, since most rows may be on other chromosomes.
        chrom = self.chromosomes(cells)
        keep = self._on_chosen(chrom)
        cells, chrom = filtered(cells, keep), chrom[keep]
        if not len(chrom):
            return SCHEMA.empty_table(), np.zeros(0, np.int8)

        table, chrom = self.variants(cells, chrom)
        keep = self._on_chosen(chrom)
        placed = (chrom != UNKNOWN) & as_mask(table["pos"].is_valid())
        named = as_mask(table["variant"].is_valid()) | placed
        tests = self.tests(cells)
        named &= as_mask(table["effect_allele"].is_valid())
        self.blank += int(np.count_nonzero(keep & ~named & np.isnan(tests.z)))
        keep = self._keep("variant", named, keep)
        faults = self.faults(cells, tests.z)
        for place, step in enumerate(FAULTS, 1):
            self._keep(step, faults != place, keep)
        # A rejected row with no z may be a hit all the same.
        z = np.where(np.isnan(tests.z), tests.size_from_p, tests.z)
        frequency = self.frequency(cells, table["effect_allele"])
        numbers = {"z": z, "frequency": frequency, "se": tests.se} | self.sample_sizes(cells)
        table |= {name: pa.array(values, mask=np.isnan(values)) for name, values in numbers.items()}
        return pa.table(filtered(table, keep), SCHEMA), faults[keep]

    def qc(self) -> list[QcRow]:
        label, kept = os.path.basename(self.source.path), self.rows
        rows = [QcRow(label, "read", kept, 0, f"layout {self.describe()}", "variants")]
        for step, reason in _REASONS.items():
            kept -= self.dropped[step]
            if self.dropped[step] or step == "z-score":
                rows.append(QcRow(label, step, kept, self.dropped[step], reason, "variants"))
        if self.contradicted:
            reason = f"p is far from the effect's z in {self.contradicted} rows; p was not used"
            rows.append(QcRow(label, "p-value", kept, 0, reason, "variants"))
        return rows

    def finish(self, whole: bool) -> None:
        if not self.rows:
            raise no_rows(self.source.path)
        self.refuse_misread()
        if not whole:
            return
        filters = [replace(row, unit="rows") for row in self.qc() if row.dropped]
        if self.rows == self.dropped.total():
            refuse_if_gutted(self.source.path, filters, FIXES)
        # Rows of covariates and of other chromosomes are no loss. Nor are those that hold only an
        # id, as LDSC writes them.
        for step, spared in (("contig", 0), ("variant", self.blank)):
            lost = [
                replace(row, dropped=row.dropped - spared) for row in filters if row.step == step
            ]
            refuse_if_gutted(self.source.path, lost, FIXES)

    def _keep(self, step: str, passes: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
        self.dropped[step] += int(np.count_nonzero(among & ~passes))
        return among & passes

    def _on_chosen(self, chrom: np.ndarray) -> np.ndarray:
        keep = self._keep("contig", chrom != OTHER_CONTIG)
        return self._keep("chromosome", np.isin(chrom, self.chosen), keep)
