"""The one reader of association tables: each row's variant, test, sample size and frequency."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import (
    PAIR_ROLES,
    UNKNOWN,
    SpelledIds,
    allele_pairs,
    chromosome_numbers,
    fold_ids,
    spelled_ids,
    text_array,
)
from twasflow.io.associations.cells import Cells, find, iter_cells, length, nth_part
from twasflow.io.associations.checks import ColumnCheck, blank_placeholders
from twasflow.io.associations.columns import Columns
from twasflow.io.associations.layouts import FAILURE_MARKS
from twasflow.io.associations.zscores import (
    STATISTICS,
    UNDERFLOW_Z,
    ZScores,
    in_usual_terms,
    z_scores,
)
from twasflow.io.numbers import (
    NO_TEXT,
    are_no_positions,
    as_mask,
    parse_numbers,
    parse_signs,
    without_missing,
)
from twasflow.settings import SumstatsSource

# Why a row's test cannot be used, in the order that rows meet these filters.
FAULTS = {
    "failed test": "the GWAS program marks the test as failed or of low confidence",
    "z-score": "the statistics are missing or give no finite z",
    "imputation quality": "imputed with a quality below `min_info`",
}
NOT_ADDITIVE = "a test other than the additive one"
# OneK1K numbers its rounds of conditioning, of which the first has none.
_ADDITIVE = r"(?i)^(ADD|ADDITIVE|ADD-WGR.*|ADD-CONDTL|1)$"
# A name such as INFO or Cases may be a column of free text, unless the user chose it.
_MAY_BE_TEXT = ("info", "n_effective", "n_effective_half", "n_cases", "n_controls")
_WHOLE = ("pos", "n", "n_cases", "n_controls", "tss", "start_distance", "end_distance")
_MISSING_ALLELES = pa.array(["", ".", "NA", "NAN", "N/A", "#N/A", "NULL"])


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    """For a column of few distinct words. Null where the cell is missing."""
    distinct = without_missing(text_array(cells)).dictionary_encode()
    found = pc.match_substring_regex(distinct.dictionary, pattern, ignore_case=True)
    return found.take(distinct.indices)


def _alleles(cells: pa.Array) -> pa.Array:
    """In upper case, and null where missing. A dash is an allele: the empty one of an indel."""
    cells = pc.ascii_upper(text_array(cells))
    missing = pc.is_in(cells, _MISSING_ALLELES)
    return pc.if_else(missing, NO_TEXT, cells) if missing.true_count else cells


def _first_unlike(effect: pa.Array, candidates: list[pa.Array]) -> pa.Array:
    """For each row, the first candidate that is not the effect allele."""
    if len(candidates) == 1:
        return candidates[0]
    unlike = [pc.if_else(pc.equal(cells, effect), NO_TEXT, cells) for cells in candidates]
    return pc.coalesce(*unlike)


class RowReader:
    """Converts batches of cells, and checks their columns against each other on the way."""

    def __init__(self, source: SumstatsSource, columns: Columns) -> None:
        self.source, self.columns, self.roles = source, columns, dict(columns.roles)
        self.check = ColumnCheck()
        self.contradicted = 0

    def batches(self) -> Iterator[Cells]:
        needed = {name for names in self.roles.values() for name in names}
        return iter_cells(self.source.path, self.columns.header, self.columns.layout, needed)

    def describe(self) -> str:
        used = ", ".join(f"{role}={names[0]}" for role, names in self.columns.roles.items())
        return f"{self.columns.layout.name}: {used}"

    def refuse_misread(self) -> None:
        """Call it after the last batch."""
        roles = self.columns.roles
        sure = roles if self.columns.layout.raising else self.source.columns
        self.check.refuse_faults(self.source.path, roles, sure)
        self.check.refuse_contradictions(self.source.path, roles)

    def additive(self, cells: Cells) -> np.ndarray:
        if "test" not in self.roles:
            return np.ones(length(cells), bool)
        return as_mask(_matches(cells[self.roles["test"][0]], _ADDITIVE).fill_null(True))

    def chromosomes(self, cells: Cells) -> np.ndarray:
        """As their own column gives them."""
        if "chrom" not in self.roles:
            return np.full(length(cells), UNKNOWN, np.int8)
        return chromosome_numbers(cells[self.roles["chrom"][0]])

    def variants(self, cells: Cells, chrom: np.ndarray) -> tuple[Cells, np.ndarray]:
        """Ids fill in what no column gives. Also returns the chromosomes, so completed."""
        ids = [without_missing(text_array(cells[name])) for name in self.roles.get("variant", [])]
        nothing = pa.nulls(len(chrom), pa.string())

        @cache
        def spelled(at: int) -> SpelledIds:
            return spelled_ids(fold_ids(ids[at]))

        spelling = [at for at, each in enumerate(ids) if pc.starts_with(each, "rs").false_count]
        pos = self._positions(cells)
        for at in spelling:
            unplaced = (chrom == UNKNOWN) | np.isnan(pos)
            if unplaced.any():
                own = spelled(at)
                unplaced &= (own.pos > 0) & ((chrom == UNKNOWN) | (chrom == own.chrom))
                chrom = np.where(unplaced, own.chrom, chrom)
                pos = np.where(unplaced, own.pos, pos)

        effect = other = nothing
        if "effect_allele" in self.roles:
            effect = _alleles(cells[self.roles["effect_allele"][0]])
        if "other_allele" in self.roles:
            other = _first_unlike(effect, [_alleles(cells[c]) for c in self.roles["other_allele"]])
        elif role := next(filter(self.roles.get, (*PAIR_ROLES, "alleles")), None):
            effect, other = self._from_pair(effect, *allele_pairs(cells[self.roles[role][0]], role))
        if "other_allele" not in self.roles and self.roles.keys().isdisjoint(PAIR_ROLES):
            for at in spelling:
                first, last = spelled(at).first_allele, spelled(at).second_allele
                found = self._from_pair(effect, _alleles(last), _alleles(first))
                effect, other = pc.coalesce(effect, found[0]), pc.coalesce(other, found[1])
        table = {
            "variant": pc.coalesce(*ids, nothing),
            "chrom": pa.array(chrom, pa.int8(), mask=chrom == UNKNOWN),
            "pos": pa.array(np.nan_to_num(pos).astype(np.int32), mask=np.isnan(pos)),
            "effect_allele": effect,
            "other_allele": other,
        }
        return table, chrom

    def _from_pair(
        self, effect: pa.Array, last: pa.Array, first: pa.Array
    ) -> tuple[pa.Array, pa.Array]:
        """The effect allele and the other. Where no column says, `last` has the effect."""
        if "effect_allele" not in self.roles:
            return last, first
        partner = pc.if_else(pc.equal(last, effect), first, NO_TEXT)
        return effect, pc.if_else(pc.equal(first, effect), last, partner)

    def _positions(self, cells: Cells) -> np.ndarray:
        if "pos" not in self.roles:
            return np.full(length(cells), np.nan)
        pos = self.numbers(cells, "pos")
        if (wrong := are_no_positions(pos)).any():
            raise self._unreadable(cells, "pos", wrong, "a position in base pairs")
        return np.where(pos > 0, pos, np.nan)

    def _unreadable(self, cells: Cells, role: str, wrong: np.ndarray, wanted: str) -> InputError:
        name = self.roles[role][0]
        cell = str(cells[name][wrong.argmax()])[:40]
        return InputError(
            f"{self.source.path}: the column {name!r} has {cell!r}, which is not {wanted}. Correct "
            f"it or write NA, or name another column as {role} under `columns:`, where `none` "
            "leaves it unread."
        )

    def numbers(self, cells: Cells, role: str) -> np.ndarray:
        column = cells[self.roles[role][0]]
        numbers = (
            parse_signs(column) if role == "direction" else parse_numbers(column, role in _WHOLE)
        )
        wrong = numbers.unreadable
        if role == "p" and wrong.any():
            # A bound such as <1e-16 says as little as p = 0.
            wrong = wrong & ~as_mask(pc.starts_with(text_array(column), "<"))
        if wrong.any() and (role not in _MAY_BE_TEXT or role in self.source.columns):
            raise self._unreadable(cells, role, wrong, "a number")
        return numbers.values

    def optional(self, cells: Cells, role: str) -> np.ndarray:
        if role not in self.roles:
            return np.full(length(cells), np.nan)
        values = self.numbers(cells, role)
        return np.where(np.isfinite(values), values, np.nan)

    def _failed(self, cells: Cells) -> np.ndarray:
        failed = np.zeros(length(cells), bool)
        for name in self.roles.get("failed", []):
            mark = next(mark for key, mark in FAILURE_MARKS.items() if find([name], key))
            failed |= as_mask(_matches(cells[name], mark))
        return failed

    def sample_sizes(self, cells: Cells) -> dict[str, np.ndarray]:
        def count(role: str, default: np.ndarray | float) -> np.ndarray:
            if role not in self.roles:
                return np.broadcast_to(default, length(cells))
            values = self.optional(cells, role)
            # Programs write 0 or -9 where they were given no size.
            return np.where(values > 0, values, default)

        n, cases = count("n", np.nan), count("n_cases", np.nan)
        controls = count("n_controls", np.where(n > cases, n - cases, np.nan))
        balanced = 4 * cases * controls / (cases + controls)
        effective = count("n_effective", 2 * count("n_effective_half", balanced / 2))
        return {"n": n, "n_effective": effective}

    def frequency(self, cells: Cells, effect: pa.Array) -> np.ndarray:
        frequency = self.optional(cells, "frequency")
        if "frequency" not in self.roles and "minor_allele" in self.roles:
            minor = self.optional(cells, "minor_frequency")
            is_minor = pc.equal(_alleles(cells[self.roles["minor_allele"][0]]), effect)
            frequency = np.where(as_mask(is_minor), minor, 1 - minor)
        return np.where((frequency >= 0) & (frequency <= 1), frequency, np.nan)

    def tests(self, cells: Cells) -> ZScores:
        given = {role: self.numbers(cells, role) for role in STATISTICS if role in self.roles}
        blank_placeholders(given)
        statistics = in_usual_terms(given)
        self.check.add(statistics)
        if "p" in statistics and (tiny := statistics["p"] <= 1e-300).any():
            stated = statistics.get("log10_p", np.full(len(tiny), np.nan))
            written = _log10_of_text(cells[self.roles["p"][0]], tiny)
            statistics["log10_p"] = np.where(np.isfinite(stated), stated, written)
        scores = z_scores(statistics)
        self.contradicted += int(np.count_nonzero(scores.contradicted))
        self.check.compare(statistics, scores)
        if "p" in statistics:
            scores.size_from_p[(statistics["p"] == 0) & np.isnan(scores.size_from_p)] = UNDERFLOW_Z
        return scores

    def faults(self, cells: Cells, z: np.ndarray) -> np.ndarray:
        """Each row's first fault, as its place in FAULTS from 1; 0 for a sound row."""
        faults = np.zeros(len(z), np.int8)
        if "info" in self.roles:
            info = self.optional(cells, "info")
            faults[(info >= 0) & (info < self.source.min_info)] = 3
        faults[~np.isfinite(z)] = 2
        faults[self._failed(cells)] = 1
        return faults


def _log10_of_text(cells: pa.Array, rows: np.ndarray) -> np.ndarray:
    """Minus log10 of numbers such as 1e-400, which are too small for a float."""
    parts = pc.split_pattern(pc.ascii_lower(pc.if_else(rows, text_array(cells), NO_TEXT)), "e")
    mantissa, exponent = (parse_numbers(nth_part(parts, place)).values for place in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return -(np.log10(mantissa) + exponent)
