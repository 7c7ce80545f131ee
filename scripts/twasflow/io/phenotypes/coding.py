"""Columns of a phenotype table as numbers. Messages hold codes, never a person's own cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.errors import InputError
from twasflow.io.numbers import as_mask, looks_grouped, parse_numbers, without_missing
from twasflow.io.phenotypes.stray_codes import stray_codes

MAX_COVARIATES = 300
_PLINK_MISSING = -9
_ANSWERS = dict.fromkeys(("true", "t", "yes", "y", "case"), 1.0) | dict.fromkeys(
    ("false", "f", "no", "n", "control"), 0.0
)
# Fewer than for numbers, since "none" and "-" may be categories.
_NO_CATEGORY = pa.array(["", "na", "n/a", "nan", "#n/a", "<na>", "null", "-9"])
# With more distinct numbers than this, a column is a measurement and not a set of labels.
_FEW_NUMBERS = 10
# The share of people that a code for an unknown answer usually stays under.
_FEW = 0.1


@dataclass(frozen=True)
class Coding:
    """How a binary column marks cases and controls. Any other value is missing."""

    control: Sequence[str]
    case: Sequence[str]
    description: str


_ZERO_ONE = Coding(["0", "no"], ["1", "yes"], "a case is 1, true or yes")
_PLINK = Coding(["1"], ["2"], "as in PLINK, a case is 2, a control is 1, and 0 and -9 are missing")


def category_of(cells: pa.Array) -> pa.Array:
    """One spelling for the ways in which a word gets typed."""
    return pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(cells, "NFKC")), ".")


def _answers(cells: pa.Array) -> np.ndarray:
    """1 for words such as yes, 0 for words such as no, and else NaN."""
    place = pc.index_in(category_of(cells), pa.array(list(_ANSWERS))).fill_null(len(_ANSWERS))
    return np.array([*_ANSWERS.values(), np.nan])[place.to_numpy()]


def one_of(cells: pa.Array, wanted: Sequence[str]) -> np.ndarray:
    """Which cells hold any of `wanted`, whatever their letter case or way to write the number."""
    if not wanted:
        return np.zeros(len(cells), bool)
    coded, targets = cells.dictionary_encode(), pa.array([each.strip() for each in wanted])
    same = as_mask(pc.is_in(category_of(coded.dictionary), category_of(targets)))
    same |= np.isin(parse_numbers(coded.dictionary).values, parse_numbers(targets).values)
    return same[coded.indices.to_numpy()]


def blanked(cells: pa.Array, missing: Sequence[str]) -> pa.Array:
    return pc.if_else(one_of(cells, missing), "", cells) if missing else cells


def _codes(cells: pa.Array) -> np.ndarray:
    """Numbers, with 1 and 0 for yes and no."""
    numbers = parse_numbers(cells)
    return np.where(numbers.unreadable, _answers(cells), numbers.values)


def binary_coding(cells: pa.Array) -> Coding | None:
    """The coding of a column, or of its distinct cells; None if it is not binary."""
    distinct = cells.unique()
    numbers, answers = parse_numbers(distinct), _answers(distinct)
    if np.isnan(answers[numbers.unreadable]).any():
        return None
    codes = set(numbers.values[np.isfinite(numbers.values)].tolist()) - {_PLINK_MISSING}
    if codes <= {0, 1}:
        return _ZERO_ONE
    return _PLINK if codes <= {0, 1, 2} and not numbers.unreadable.any() else None


def stated_coding(
    cells: pa.Array, case: Sequence[str], control: Sequence[str], label: str
) -> Coding:
    """Given only one of `case` and `control`, the column must leave one value for the other."""
    if not (case and control):
        distinct = without_missing(cells.unique()).drop_null()
        others = distinct.filter(~one_of(distinct, [*case, *control, str(_PLINK_MISSING)]))
        others = others.to_pylist()
        if not one_of(pa.array(others, pa.string()), others[:1]).all():
            raise InputError(
                f"{label} has several values besides `{'case' if case else 'control'}`. Give the "
                "trait both `case:` and `control:`; all other values are then missing."
            )
        given = f"a case is {' or '.join(case)}" if case else f"a control is {' or '.join(control)}"
        return Coding(control or others, case or others, given)
    if one_of(pa.array(case), control).any():
        raise InputError(f"{label}: `case` and `control` share a value. Give each its own.")
    return Coding(control, case, f"a case is {' or '.join(case)}, a control {' or '.join(control)}")


def binary_values(cells: pa.Array, coding: Coding) -> np.ndarray:
    if coding is _ZERO_ONE:
        codes = _codes(cells)
        return np.where((codes == 0) | (codes == 1), codes, np.nan)
    return np.select([one_of(cells, coding.case), one_of(cells, coding.control)], [1, 0], np.nan)


def refuse_doubtful_coding(cells: pa.Array, coding: Coding | None, label: str) -> None:
    """Stop where a binary trait seems to have further codes, which would change how it is read."""
    values = parse_numbers(cells).values
    codes, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    shares = dict(zip(codes.tolist(), counts / counts.sum(), strict=True))
    shares.pop(_PLINK_MISSING, None)
    if coding is _PLINK:
        # Zeros that stand for missing are few. Any more could be controls, or a count's.
        doubtful = 1 in shares and shares.get(0, 0) > min(_FEW, shares[1], shares.get(2, 1))
    else:
        answers = [code for code in shares if code >= 0]
        pairs = [pair for pair in ({0, 1}, {1, 2}) if pair < shares.keys()]
        doubtful = not (codes % 1).any() and any(
            set(answers) == pair
            or (len(shares) == 3 and sum(shares[code] for code in pair) > 1 - _FEW)
            for pair in pairs
        )
    if doubtful:
        held = ", ".join(
            f"{_shown(code)} ({share:.0%})" for code, share in list(shares.items())[:9]
        )
        raise InputError(
            f"{label} seems to be binary, but has the codes {held}. Give the trait `case:` and "
            "`control:`, or list the codes for an unknown answer under its `missing:`. If it is "
            "a count or a score, list it under the cohort's `quantitative:`."
        )


def refuse_stray_codes(values: np.ndarray, label: str) -> None:
    if codes := stray_codes(values):
        raise InputError(
            f"{label} has {', '.join(map(_shown, codes))} in {np.isin(values, codes).sum():,} "
            "people, apart from its other values, like codes for a missing answer. List them "
            "under `missing:`, or give a binary trait `case:` and `control:`. If they are true "
            "values, list the column under the cohort's `quantitative:`."
        )


def _shown(code: float) -> str:
    """A long number could be an id that slipped into the column."""
    return f"{code:g}" if abs(code) < 10_000 else "a long number"


def measurements(cells: pa.Array, label: str) -> np.ndarray:
    """A column of numbers, NaN where missing. `label` names the file and the column."""
    numbers = parse_numbers(cells)
    if numbers.unreadable.any():
        raise InputError(
            f"{label} has {numbers.unreadable.sum():,} cells that are not numbers. Write plain "
            "numbers, and list words for a missing value under `missing:`. For a binary trait in "
            "words of its own, give `case:` and `control:`."
        )
    commas = as_mask(pc.match_substring(cells, ","))
    plain = np.isfinite(numbers.values) & ~commas & (numbers.values != _PLINK_MISSING)
    if commas.any() and plain.any() and looks_grouped(cells)[commas].all():
        raise InputError(
            f"{label} has commas that could mark thousands or decimals. "
            "Write its numbers with a decimal point and no other mark."
        )
    values = np.where(np.isfinite(numbers.values), numbers.values, np.nan)
    # -9 is PLINK's missing value, unless the values around it show that it is an ordinary one.
    marked = values == _PLINK_MISSING
    near = values[(np.abs(values - _PLINK_MISSING) <= 1) & ~marked]
    if marked.sum() > 3 * np.unique(near, return_counts=True)[1].max(initial=0):
        values[marked] = np.nan
    return values


def equals(cells: pa.Array, wanted: str) -> np.ndarray:
    """As `one_of`, and a word such as yes also finds a column's 1."""
    same = one_of(cells, [wanted])
    # F and N are more often a sex or a region than an answer.
    if len(wanted) > 1 and not same.any() and binary_coding(cells) is _ZERO_ONE:
        same = _codes(cells) == _answers(pa.array([wanted.strip()]))[0]
    return same


@dataclass(frozen=True)
class Covariate:
    name: str
    # The numbers, or each category's rank. NaN where missing.
    values: np.ndarray
    categorical: bool


def categories(name: str, cells: pa.Array) -> Covariate:
    numbers = parse_numbers(cells)
    # 1 and 1.0 are one category.
    as_number = pa.array(numbers.values, mask=~np.isfinite(numbers.values)).cast(pa.string())
    labels = pc.coalesce(as_number, category_of(cells))
    ranks = pc.rank(labels, tiebreaker="dense").to_numpy()
    missing = as_mask(pc.is_in(labels, _NO_CATEGORY))
    return Covariate(name, np.where(missing, np.nan, ranks), categorical=True)


def is_text(cells: pa.Array) -> bool:
    """Whether a column holds categories, and not numbers of which some are mistyped."""
    numbers = parse_numbers(cells)
    finite = numbers.values[np.isfinite(numbers.values)]
    with_units = pc.match_substring_regex(without_missing(cells).unique(), r"^-?[\d.,]+ ?[\pL%]+$")
    return not (
        not numbers.unreadable.any()
        or (len(np.unique(finite)) > _FEW_NUMBERS and len(finite) > numbers.unreadable.sum())
        or (with_units.true_count > _FEW_NUMBERS and not with_units.false_count)
    )


def design(
    covariates: list[Covariate], rows: np.ndarray, path: str
) -> tuple[np.ndarray, list[str]]:
    """The covariates of `rows`, with a 0/1 column for each category but the first."""
    columns = []
    names: list[str] = []
    for each in covariates:
        values = each.values[rows]
        levels = np.unique(values) if each.categorical else values[:1]
        if len(names) + max(1, len(levels) - 1) > MAX_COVARIATES:
            raise InputError(
                f"{path}: with {each.name!r}, the covariates pass the limit of {MAX_COVARIATES} "
                "columns, counting one for each category. Use fewer."
            )
        if len(levels) == 1:
            columns.append(values)
            names.append(each.name)
        for number, level in enumerate(levels[1:], 2):
            columns.append(values == level)
            names.append(f"{each.name}[{number}]")
    return np.array(columns, np.float64).reshape(len(names), len(rows)).T, names
