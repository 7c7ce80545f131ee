"""GWAS summary statistics in any known layout, as variants with z-scores."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.chromosomes import chromosome_number
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import (
    OTHER_CONTIG,
    UNKNOWN,
    chromosome_numbers,
    fold_ids,
    spelled_ids,
)
from twasflow.io.numbers import NO_TEXT, as_mask, parse_numbers, without_missing
from twasflow.io.sumstats.cells import Cells, find, iter_cells, length, nth_part
from twasflow.io.sumstats.checks import ColumnCheck, blank_placeholders
from twasflow.io.sumstats.columns import Columns, resolve_columns
from twasflow.io.sumstats.layouts import FAILURE_MARKS
from twasflow.io.sumstats.zscores import STATISTICS, z_scores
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
    "additive test": "a test other than the additive one",
    "contig": "not on chromosomes 1 to 22 or X",
    "chromosome": "not on the chosen chromosomes",
    "variant": "no effect allele, or neither an id nor a position",
    "failed test": "the GWAS program marks the test as failed or of low confidence",
    "z-score": "the statistics are missing or give no finite z",
    "imputation quality": "imputed with a quality below `min_info`",
}
# These reject a row that names a variant, and so are judged by what the genotypes lose.
_FAULTS = ("failed test", "z-score", "imputation quality")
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
_ADDITIVE = r"(?i)^(ADD|ADDITIVE|ADD-WGR.*|ADD-CONDTL)$"
# A name such as INFO or Cases may be a column of free text, unless the user chose it.
_MAY_BE_TEXT = ("info", "n_effective", "n_effective_half", "n_cases", "n_controls")
# Where a double's p becomes 0.
_UNDERFLOW_Z = 38.5
_MISSING_ALLELES = pa.array(["", ".", "NA", "NAN", "N/A", "#N/A", "NULL"])


@dataclass(frozen=True)
class Sumstats:
    table: pa.Table
    # Rows that name a variant but cannot be used, and each one's place in `reasons`, from 1.
    rejected: pa.Table
    faults: np.ndarray
    columns: Columns
    qc: list[QcRow]

    @property
    def layout(self) -> str:
        return self.columns.layout.name

    @property
    def reasons(self) -> dict[str, str]:
        return {step: _REASONS[step] for step in _FAULTS}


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


def read_sumstats(
    source: SumstatsSource, chromosomes: Collection[str], limit_rows: int | None = None
) -> Sumstats:
    batches = list(iter_sumstats(source, chromosomes, limit_rows))
    return replace(
        batches[-1],
        table=pa.concat_tables(batch.table for batch in batches),
        rejected=pa.concat_tables(batch.rejected for batch in batches),
        faults=np.concatenate([batch.faults for batch in batches]),
    )


def _filter(cells: Cells, keep: np.ndarray) -> Cells:
    mask = pa.array(keep)
    return cells if keep.all() else {name: column.filter(mask) for name, column in cells.items()}


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    """For a column of few distinct words. Null where the cell is missing."""
    distinct = without_missing(cells).dictionary_encode()
    found = pc.match_substring_regex(distinct.dictionary, pattern, ignore_case=True)
    return found.take(distinct.indices)


def _alleles(cells: pa.Array) -> pa.Array:
    """In upper case, and null where missing. A dash is an allele: the empty one of an indel."""
    cells = pc.ascii_upper(cells)
    missing = pc.is_in(cells, _MISSING_ALLELES)
    return pc.if_else(missing, NO_TEXT, cells) if missing.true_count else cells


def _first_unlike(effect: pa.Array, candidates: list[pa.Array]) -> pa.Array:
    """For each row, the first candidate that is not the effect allele."""
    if len(candidates) == 1:
        return candidates[0]
    unlike = [pc.if_else(pc.equal(cells, effect), NO_TEXT, cells) for cells in candidates]
    return pc.coalesce(*unlike)


class _Reader:
    def __init__(self, source: SumstatsSource, chromosomes: Collection[str]) -> None:
        self.columns = resolve_columns(source)
        if os.path.getsize(source.path) > MAX_FILE_BYTES:
            raise InputError(
                f"{source.path}: the file is over the limit of {MAX_FILE_BYTES // 10**9} GB. "
                "Remove its rarest variants or its unused columns."
            )
        self.source, self.path = source, source.path
        self.layout, self.roles = self.columns.layout, self.columns.roles
        self.chosen = [UNKNOWN, *map(chromosome_number, chromosomes)]
        self.rows = 0
        self.dropped: Counter[str] = Counter()
        self.contradicted = self.blank = 0
        self.check = ColumnCheck()

    def batches(self) -> Iterator[Cells]:
        needed = {name for names in self.roles.values() for name in names}
        return iter_cells(self.path, self.columns.header, self.layout, needed)

    def convert(self, cells: Cells) -> tuple[pa.Table, np.ndarray]:
        """The rows that name a variant on the chosen chromosomes, and each one's fault or 0."""
        self.rows += length(cells)
        if "test" in self.roles:
            additive = _matches(cells[self.roles["test"][0]], _ADDITIVE).fill_null(True)
            cells = _filter(cells, self._keep("additive test", as_mask(additive)))
        if "chrom" in self.roles:
            # Before any number is parsed, since most rows may be on other chromosomes.
            chrom = chromosome_numbers(cells[self.roles["chrom"][0]])
            keep = self._on_chosen(chrom)
            cells, chrom = _filter(cells, keep), chrom[keep]
        else:
            chrom = np.full(length(cells), UNKNOWN, np.int8)
        if not len(chrom):
            return SCHEMA.empty_table(), np.zeros(0, np.int8)

        table, chrom = self._variants(cells, chrom)
        keep = self._on_chosen(chrom)
        placed = (chrom != UNKNOWN) & as_mask(table["pos"].is_valid())
        named = as_mask(table["variant"].is_valid()) | placed
        z, se, size_from_p = self._z(cells)
        named &= as_mask(table["effect_allele"].is_valid())
        self.blank += int(np.count_nonzero(keep & ~named & np.isnan(z)))
        sound = keep = self._keep("variant", named, keep)
        info = self._optional(cells, "info")
        poor = (info >= 0) & (info < self.source.min_info)
        faults = np.zeros(len(z), np.int8)
        for step, passes in zip(
            _FAULTS, (~self._failed(cells), np.isfinite(z), ~poor), strict=True
        ):
            faults[sound & ~passes] = _FAULTS.index(step) + 1
            sound = self._keep(step, passes, sound)
        # A rejected row with no z may be a hit all the same.
        z = np.where(np.isnan(z), size_from_p, z)
        frequency = self._frequency(cells, table["effect_allele"])
        numbers = {"z": z, "frequency": frequency, "se": se} | self._sample_sizes(cells)
        table |= {name: pa.array(values, mask=np.isnan(values)) for name, values in numbers.items()}
        return pa.table(_filter(table, keep), SCHEMA), faults[keep]

    def qc(self) -> list[QcRow]:
        label, kept = os.path.basename(self.path), self.rows
        used = ", ".join(f"{role}={names[0]}" for role, names in self.roles.items())
        rows = [QcRow(label, "read", kept, 0, f"layout {self.layout.name}: {used}", "variants")]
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
            raise no_rows(self.path)
        self.check.refuse_faults(self.source, self.roles, self.layout.raising)
        self.check.refuse_contradictions(self.path, self.roles)
        if not whole:
            return
        filters = [replace(row, unit="rows") for row in self.qc() if row.dropped]
        if self.rows == self.dropped.total():
            refuse_if_gutted(self.path, filters, FIXES)
        # Rows of covariates and of other chromosomes are no loss. Nor are those that hold only an
        # id, as LDSC writes them.
        for step, spared in (("contig", 0), ("variant", self.blank)):
            lost = [
                replace(row, dropped=row.dropped - spared) for row in filters if row.step == step
            ]
            refuse_if_gutted(self.path, lost, FIXES)

    def _keep(self, step: str, passes: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
        self.dropped[step] += int(np.count_nonzero(among & ~passes))
        return among & passes

    def _on_chosen(self, chrom: np.ndarray) -> np.ndarray:
        keep = self._keep("contig", chrom != OTHER_CONTIG)
        return self._keep("chromosome", np.isin(chrom, self.chosen), keep)

    def _variants(self, cells: Cells, chrom: np.ndarray) -> tuple[Cells, np.ndarray]:
        nothing = pa.nulls(len(chrom), pa.string())
        names = self.roles.get("variant", [])
        variant = pc.coalesce(*(without_missing(cells[name]) for name in names), nothing)
        pos = self._positions(cells)
        effect = other = nothing
        if "effect_allele" in self.roles:
            effect = _alleles(cells[self.roles["effect_allele"][0]])
        if "other_allele" in self.roles:
            other = _first_unlike(effect, [_alleles(cells[c]) for c in self.roles["other_allele"]])
        for name in names:
            unplaced = (chrom == UNKNOWN) | np.isnan(pos)
            if not unplaced.any() and "other_allele" in self.roles:
                break
            if not pc.starts_with(cells[name], "rs").false_count:
                continue
            ids = spelled_ids(fold_ids(cells[name]))
            unplaced &= (ids.pos > 0) & ((chrom == UNKNOWN) | (chrom == ids.chrom))
            chrom, pos = np.where(unplaced, ids.chrom, chrom), np.where(unplaced, ids.pos, pos)
            if "other_allele" in self.roles:
                continue
            first, second = _alleles(ids.first_allele), _alleles(ids.second_allele)
            if "effect_allele" in self.roles:
                partner = pc.if_else(pc.equal(second, effect), first, NO_TEXT)
                other = pc.coalesce(other, pc.if_else(pc.equal(first, effect), second, partner))
            else:
                other, effect = first, second
        table = {
            "variant": variant,
            "chrom": pa.array(chrom, pa.int8(), mask=chrom == UNKNOWN),
            "pos": pa.array(np.nan_to_num(pos).astype(np.int32), mask=np.isnan(pos)),
            "effect_allele": effect,
            "other_allele": other,
        }
        return table, chrom

    def _positions(self, cells: Cells) -> np.ndarray:
        if "pos" not in self.roles:
            return np.full(length(cells), np.nan)
        pos = self._numbers(cells, "pos")
        wrong = (np.floor(pos) < pos) | (np.abs(pos) >= 2**31)
        if wrong.any():
            raise self._unreadable(cells, "pos", wrong, "a position in base pairs")
        return np.where(pos > 0, pos, np.nan)

    def _unreadable(self, cells: Cells, role: str, wrong: np.ndarray, wanted: str) -> InputError:
        name = self.roles[role][0]
        return InputError(
            f"{self.path}: the column {name!r} has {cells[name][wrong.argmax()].as_py()[:40]!r}, "
            f"which is not {wanted}. Correct it or write NA, or name another column as {role} in "
            "the trait's `columns:`, where `none` leaves it unread."
        )

    def _numbers(self, cells: Cells, role: str) -> np.ndarray:
        column = cells[self.roles[role][0]]
        numbers = parse_numbers(column, whole=role in ("pos", "n", "n_cases", "n_controls"))
        wrong = numbers.unreadable
        if role == "p" and wrong.any():
            # A bound such as <1e-16 says as little as p = 0.
            wrong = wrong & ~as_mask(pc.starts_with(column, "<"))
        if wrong.any() and (role not in _MAY_BE_TEXT or role in self.source.columns):
            raise self._unreadable(cells, role, wrong, "a number")
        return numbers.values

    def _optional(self, cells: Cells, role: str) -> np.ndarray:
        if role not in self.roles:
            return np.full(length(cells), np.nan)
        values = self._numbers(cells, role)
        return np.where(np.isfinite(values), values, np.nan)

    def _failed(self, cells: Cells) -> np.ndarray:
        failed = np.zeros(length(cells), bool)
        for name in self.roles.get("failed", []):
            mark = next(mark for key, mark in FAILURE_MARKS.items() if find([name], key))
            failed |= as_mask(_matches(cells[name], mark))
        return failed

    def _sample_sizes(self, cells: Cells) -> dict[str, np.ndarray]:
        def count(role: str, default: np.ndarray | float) -> np.ndarray:
            if role not in self.roles:
                return np.broadcast_to(default, length(cells))
            values = self._optional(cells, role)
            # Programs write 0 or -9 where they were given no size.
            return np.where(values > 0, values, default)

        n, cases = count("n", np.nan), count("n_cases", np.nan)
        controls = count("n_controls", np.where(n > cases, n - cases, np.nan))
        balanced = 4 * cases * controls / (cases + controls)
        effective = count("n_effective", 2 * count("n_effective_half", balanced / 2))
        return {"n": n, "n_effective": effective}

    def _frequency(self, cells: Cells, effect: pa.Array) -> np.ndarray:
        frequency = self._optional(cells, "frequency")
        if "frequency" not in self.roles and "minor_allele" in self.roles:
            minor = self._optional(cells, "minor_frequency")
            is_minor = pc.equal(_alleles(cells[self.roles["minor_allele"][0]]), effect)
            frequency = np.where(as_mask(is_minor), minor, 1 - minor)
        return np.where((frequency >= 0) & (frequency <= 1), frequency, np.nan)

    def _z(self, cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """z, the standard error, and the least |z| that p allows."""
        statistics = {role: self._numbers(cells, role) for role in STATISTICS if role in self.roles}
        blank_placeholders(statistics)
        self.check.add(statistics)
        if "p" in statistics and (tiny := statistics["p"] <= 1e-300).any():
            given = statistics.get("log10_p", np.full(len(tiny), np.nan))
            written = _log10_of_text(cells[self.roles["p"][0]], tiny)
            statistics["log10_p"] = np.where(np.isfinite(given), given, written)
        scores = z_scores(statistics)
        self.contradicted += int(np.count_nonzero(scores.contradicted))
        self.check.compare(statistics, scores)
        absent = np.full(length(cells), np.nan)
        underflowed = (statistics.get("p", absent) == 0) & np.isnan(scores.size_from_p)
        size = np.where(underflowed, _UNDERFLOW_Z, scores.size_from_p)
        return scores.z, statistics.get("se", absent), size


def _log10_of_text(cells: pa.Array, rows: np.ndarray) -> np.ndarray:
    """Minus log10 of numbers such as 1e-400, which are too small for a float."""
    parts = pc.split_pattern(pc.ascii_lower(pc.if_else(rows, cells, NO_TEXT)), "e")
    mantissa, exponent = (parse_numbers(nth_part(parts, place)).values for place in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return -(np.log10(mantissa) + exponent)
