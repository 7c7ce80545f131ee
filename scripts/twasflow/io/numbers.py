"""Columns of text as numbers, with missing values told from cells that are no number."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.errors import InputError
from twasflow.io.text import GROUPED_NUMBER

_MISSING_WORDS = ("", ".", "-", "NA", "N/A", "NaN", "-NaN", "Null", "None", "<NA>", "#NA", "#N/A")
_SPREADSHEET_ERRORS = ("#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!")
_MISSING = pa.array(
    sorted(
        {
            spelling
            for word in _MISSING_WORDS + _SPREADSHEET_ERRORS
            for spelling in (word, word.lower(), word.upper(), word.capitalize())
        }
    )
)
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
NO_TEXT = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Numbers:
    # NaN where a cell is missing or unreadable.
    values: np.ndarray
    unreadable: np.ndarray


def as_mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def is_numeric(cells: pa.Array) -> bool:
    return pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)


def without_missing(cells: pa.Array) -> pa.Array:
    """The cells, with null for NA and its other spellings."""
    missing = pc.is_in(cells, _MISSING)
    return pc.if_else(missing, NO_TEXT, cells) if missing.true_count else cells


def looks_grouped(cells: pa.Array) -> np.ndarray:
    """Which cells could be whole numbers with their thousands marked, such as 1,234."""
    return as_mask(pc.match_substring_regex(cells, GROUPED_NUMBER))


def _cast(cells: pa.Array) -> np.ndarray | None:
    try:
        # A cast that fails is slow, so the first cells are tried alone.
        pc.cast(cells[:200], pa.float64())
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


def parse_signs(cells: pa.Array) -> Numbers:
    """The signs of numbers, or of cells that hold only + or -."""
    text = pc.replace_substring_regex(cells.cast(pa.string()), "^([-+\N{MINUS SIGN}])$", r"\11")
    numbers = parse_numbers(pc.replace_substring(text, "?", ""))
    return Numbers(np.sign(numbers.values), numbers.unreadable)


def parse_numbers(cells: pa.Array, whole: bool = False) -> Numbers:
    """A comma is a decimal mark, except that 1,234 and 1.234 are 1234 in `whole` numbers."""
    if is_numeric(cells):
        typed = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False, writable=True)
        return Numbers(typed, np.zeros(len(cells), bool))
    cells = cells.cast(pa.string())
    values = _cast(cells)
    if values is None:
        cells = without_missing(cells)
        values = _cast(cells)
    if values is not None and not (whole and looks_grouped(cells.filter(values < 1000)).any()):
        return Numbers(values, np.zeros(len(cells), bool))
    if whole and (grouped := looks_grouped(cells)).any():
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, r"[^\d-]", ""), cells)
    cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "\N{MINUS SIGN}", "-")
    readable = pc.match_substring_regex(cells, _NUMBER)
    numbers = pc.cast(pc.if_else(readable, cells, NO_TEXT), pa.float64())
    return Numbers(
        numbers.to_numpy(zero_copy_only=False, writable=True), as_mask(pc.invert(readable))
    )


def checked_numbers(
    cells: pa.Array, refusal: Callable[[str], str], positions: bool = False
) -> np.ndarray:
    """NaN where missing. Stops with the `refusal` of the first cell that is no such number."""
    numbers = parse_numbers(cells, whole=positions)
    wrong = numbers.unreadable | (positions and are_no_positions(numbers.values))
    if wrong.any():
        raise InputError(refusal(cells[int(wrong.argmax())].as_py()))
    return numbers.values


def are_no_positions(values: np.ndarray) -> np.ndarray:
    return (np.floor(values) < values) | (np.abs(values) >= 2**31)
