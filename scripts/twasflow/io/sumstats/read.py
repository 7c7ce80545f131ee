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
from twasflow.io.batches import iter_batches
from twasflow.io.numbers import NO_TEXT, as_mask, parse_numbers, without_missing
from twasflow.io.sumstats.checks import (
    ColumnCheck,
    low_sample_size,
    refuse_if_only_significant,
)
from twasflow.io.sumstats.columns import EFFECTS, P_VALUES, resolve_columns
from twasflow.io.sumstats.variants import (
    OTHER_CONTIG,
    UNKNOWN,
    PositionalIds,
    alleles,
    chromosome_numbers,
    first_unlike,
    nth_part,
)
from twasflow.io.sumstats.zscores import z_scores
from twasflow.io.text import no_rows
from twasflow.qc import QcRow
from twasflow.settings import SumstatsSource

__all__ = [
    "Sumstats",
    "iter_sumstats",
    "low_sample_size",
    "read_sumstats",
    "refuse_if_only_significant",
]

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
        "n": pa.float64(),
        "info": pa.float64(),
    }
)
# The filters, in the order that rows meet them.
_REASONS = {
    "additive test": "a test other than the additive one",
    "contig": "not on chromosomes 1 to 22 or X",
    "chromosome": "not on the chosen chromosomes",
    "variant": "no effect allele, or neither an id nor a position",
    "z-score": "the statistics are missing or give no finite z",
}
_ADDITIVE = r"(?i)^(ADD|ADDITIVE|ADD-WGR.*|ADD-CONDTL)$"

Cells = dict[str, pa.Array]


@dataclass(frozen=True)
class Sumstats:
    table: pa.Table
    layout: str
    # Role to the file's column.
    columns: dict[str, str]
    qc: list[QcRow]


def iter_sumstats(
    source: SumstatsSource, chromosomes: Collection[str], limit_rows: int | None = None
) -> Iterator[Sumstats]:
    """The file in batches, at least one. Each `qc` counts all rows so far: keep the last.

    A fault may show only at the file's end, so use nothing until the iterator is exhausted.
    `limit_rows` reads only the file's first rows, whatever their chromosome.
    """
    reader = _Reader(source, chromosomes)
    columns = {role: " or ".join(names) for role, names in reader.roles.items()}
    for cells in reader.batches():
        if limit_rows is not None:
            cells = {name: column[: limit_rows - reader.rows] for name, column in cells.items()}
        yield Sumstats(reader.convert(cells), reader.layout.name, columns, reader.qc())
        if reader.rows == limit_rows:
            break
    reader.finish(whole=reader.rows != limit_rows)


def read_sumstats(
    source: SumstatsSource, chromosomes: Collection[str], limit_rows: int | None = None
) -> Sumstats:
    batches = list(iter_sumstats(source, chromosomes, limit_rows))
    return replace(batches[-1], table=pa.concat_tables(batch.table for batch in batches))


def _length(cells: Cells) -> int:
    return len(next(iter(cells.values())))


def _filter(cells: Cells, keep: np.ndarray) -> Cells:
    mask = pa.array(keep)
    return cells if keep.all() else {name: column.filter(mask) for name, column in cells.items()}


def _unpack_format(cells: Cells, keys: Collection[str], format_: str, sample: str) -> Cells:
    """A VCF's sample column as one column per key. FORMAT may differ from row to row."""
    formats = cells.pop(format_).dictionary_encode()
    parts = pc.split_pattern(cells.pop(sample), ":")
    orders = [text.split(":") for text in formats.dictionary.to_pylist()]
    for key in keys:
        places = np.array([order.index(key) if key in order else 2**20 for order in orders], int)
        cells[key] = nth_part(parts, places[formats.indices.to_numpy()])
    return cells


class _Reader:
    def __init__(self, source: SumstatsSource, chromosomes: Collection[str]) -> None:
        columns = resolve_columns(source)
        if os.path.getsize(source.path) > MAX_FILE_BYTES:
            raise InputError(
                f"{source.path}: the file is over the limit of {MAX_FILE_BYTES // 10**9} GB. "
                "Remove its rarest variants or its unused columns."
            )
        self.source, self.path = source, source.path
        self.header, self.layout, self.roles = columns.header, columns.layout, columns.roles
        self.chosen = [UNKNOWN, *map(chromosome_number, chromosomes)]
        self.rows = 0
        self.dropped: Counter[str] = Counter()
        self.contradicted = 0
        self.check = ColumnCheck()

    def batches(self) -> Iterator[Cells]:
        needed = {name for names in self.roles.values() for name in names}
        keys = needed.intersection(self.layout.format_keys)
        packed = self.header.names[-2:] if keys else []
        for cells in iter_batches(self.path, self.header, [*(needed - keys), *packed]):
            if _length(cells):
                yield _unpack_format(cells, keys, *packed) if keys else cells

    def convert(self, cells: Cells) -> pa.Table:
        self.rows += _length(cells)
        if "test" in self.roles:
            tests = without_missing(cells[self.roles["test"][0]]).dictionary_encode()
            additive = pc.match_substring_regex(tests.dictionary, _ADDITIVE).take(tests.indices)
            cells = _filter(cells, self._keep("additive test", as_mask(additive.fill_null(True))))
        if "chrom" in self.roles:
            # Before any number is parsed, since most rows may be on other chromosomes.
            chrom = chromosome_numbers(cells[self.roles["chrom"][0]])
            keep = self._on_chosen(chrom)
            cells, chrom = _filter(cells, keep), chrom[keep]
        else:
            chrom = np.full(_length(cells), UNKNOWN, np.int8)
        if not len(chrom):
            return SCHEMA.empty_table()

        table, chrom = self._variants(cells, chrom)
        keep = self._on_chosen(chrom)
        placed = (chrom != UNKNOWN) & as_mask(table["pos"].is_valid())
        named = as_mask(table["variant"].is_valid()) | placed
        keep = self._keep("variant", named & as_mask(table["effect_allele"].is_valid()), keep)
        z = self._z(cells)
        keep = self._keep("z-score", np.isfinite(z), keep)
        numbers = {
            "z": z,
            "frequency": self._frequency(cells, table["effect_allele"]),
            "n": self._optional(cells, "n", self.source.n or np.nan),
            "info": self._optional(cells, "info"),
        }
        table |= {name: pa.array(values, mask=np.isnan(values)) for name, values in numbers.items()}
        return pa.table(_filter(table, keep), SCHEMA)

    def qc(self) -> list[QcRow]:
        label, kept = os.path.basename(self.path), self.rows
        used = ", ".join(f"{role}={names[0]}" for role, names in self.roles.items())
        rows = [QcRow(label, "read", kept, 0, f"layout {self.layout.name}: {used}")]
        for step, reason in _REASONS.items():
            kept -= self.dropped[step]
            if self.dropped[step] or step == "z-score":
                rows.append(QcRow(label, step, kept, self.dropped[step], reason))
        if self.contradicted:
            reason = f"p is far from the effect's z in {self.contradicted} rows; p was not used"
            rows.append(QcRow(label, "p-value", kept, 0, reason))
        return rows

    def finish(self, whole: bool) -> None:
        if not self.rows:
            raise no_rows(self.path)
        self.check.refuse_faults(self.source, self.roles)
        if whole and self.rows == self.dropped.total():
            causes = "; ".join(
                f"{count:,}: {_REASONS[step]}" for step, count in self.dropped.items() if count
            )
            raise InputError(
                f"{self.path}: none of its rows is usable ({causes}). "
                "Check the file, `chromosomes:` and the trait's `columns:`."
            )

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
            effect = alleles(cells[self.roles["effect_allele"][0]])
        if "other_allele" in self.roles:
            other = first_unlike(effect, [alleles(cells[c]) for c in self.roles["other_allele"]])
        for name in names:
            unplaced = (chrom == UNKNOWN) | np.isnan(pos)
            if not unplaced.any() and "other_allele" in self.roles:
                break
            if not pc.starts_with(cells[name], "rs").false_count:
                continue
            ids = PositionalIds(cells[name])
            unplaced &= (ids.chrom != UNKNOWN) & ((chrom == UNKNOWN) | (chrom == ids.chrom))
            chrom, pos = np.where(unplaced, ids.chrom, chrom), np.where(unplaced, ids.pos, pos)
            if "effect_allele" not in self.roles:
                other, effect = ids.alleles()
            elif "other_allele" not in self.roles:
                other = pc.coalesce(other, ids.other_allele(effect))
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
            return np.full(_length(cells), np.nan)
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
            "the trait's `columns:`."
        )

    def _numbers(self, cells: Cells, role: str) -> np.ndarray:
        column = cells[self.roles[role][0]]
        numbers = parse_numbers(column, whole=role in ("pos", "n"))
        wrong = numbers.unreadable
        if role == "p" and wrong.any():
            # A bound such as <1e-16 says as little as p = 0.
            wrong = wrong & ~as_mask(pc.starts_with(column, "<"))
        if wrong.any():
            raise self._unreadable(cells, role, wrong, "a number")
        return numbers.values

    def _optional(self, cells: Cells, role: str, default: float = np.nan) -> np.ndarray:
        if role not in self.roles:
            return np.full(_length(cells), default)
        if role == "info" and role not in self.source.columns:
            # INFO may be a VCF's free text.
            return parse_numbers(cells[self.roles[role][0]]).values
        values = self._numbers(cells, role)
        return np.where(np.isfinite(values), values, default)

    def _frequency(self, cells: Cells, effect: pa.Array) -> np.ndarray:
        frequency = self._optional(cells, "frequency")
        if "frequency" not in self.roles and "minor_allele" in self.roles:
            minor = self._optional(cells, "minor_frequency")
            is_minor = pc.equal(alleles(cells[self.roles["minor_allele"][0]]), effect)
            frequency = np.where(as_mask(is_minor), minor, 1 - minor)
        return np.where((frequency >= 0) & (frequency <= 1), frequency, np.nan)

    def _z(self, cells: Cells) -> np.ndarray:
        roles = [role for role in (*EFFECTS, "se", *P_VALUES) if role in self.roles]
        statistics = {role: self._numbers(cells, role) for role in roles}
        self.check.add(statistics)
        if "p" in statistics and (tiny := statistics["p"] <= 1e-300).any():
            given = statistics.get("log10_p", np.full(len(tiny), np.nan))
            written = _log10_of_text(cells[self.roles["p"][0]], tiny)
            statistics["log10_p"] = np.where(np.isfinite(given), given, written)
        scores = z_scores(statistics)
        self.contradicted += int(np.count_nonzero(scores.contradicted))
        return scores.z


def _log10_of_text(cells: pa.Array, rows: np.ndarray) -> np.ndarray:
    """Minus log10 of numbers such as 1e-400, which are too small for a float."""
    parts = pc.split_pattern(pc.ascii_lower(pc.if_else(rows, cells, NO_TEXT)), "e")
    mantissa, exponent = (parse_numbers(nth_part(parts, place)).values for place in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return -(np.log10(mantissa) + exponent)
