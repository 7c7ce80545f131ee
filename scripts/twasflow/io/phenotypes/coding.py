"""Columns of a phenotype table as numbers. No message holds a cell, which is a person's data."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.errors import InputError
from twasflow.io.numbers import as_mask, looks_grouped, parse_numbers, without_missing

MAX_COVARIATES = 300
_PLINK_MISSING = -9
_ANSWERS = dict.fromkeys(("true", "t", "yes", "y", "case"), 1.0) | dict.fromkeys(
    ("false", "f", "no", "n", "control"), 0.0
)
# Fewer than for numbers, since "none" and "-" may be categories.
_NO_CATEGORY = pa.array(["", "na", "n/a", "nan", "#n/a", "<na>", "null", "-9"])
# With more distinct numbers than this, a column is a measurement and not a set of labels.
_FEW_NUMBERS = 10
_COLLINEAR = 1e-9


@dataclass(frozen=True)
class Coding:
    """How a binary column marks cases and controls. Any other value is missing."""

    control: float
    case: float
    description: str


def _category(cells: pa.Array) -> pa.Array:
    """One spelling for the ways in which a word gets typed."""
    return pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(cells, "NFKC")), ".")


def _answers(cells: pa.Array) -> np.ndarray:
    """1 for words such as yes, 0 for words such as no, and else NaN."""
    place = pc.index_in(_category(cells), pa.array(list(_ANSWERS))).fill_null(len(_ANSWERS))
    return np.array([*_ANSWERS.values(), np.nan])[place.to_numpy()]


def binary_coding(cells: pa.Array) -> Coding | None:
    """The coding of a column, or of its distinct cells; None if it is not binary."""
    distinct = cells.unique()
    numbers, answers = parse_numbers(distinct), _answers(distinct)
    if np.isnan(answers[numbers.unreadable]).any():
        return None
    codes = set(numbers.values[np.isfinite(numbers.values)].tolist()) - {_PLINK_MISSING}
    if codes <= {0, 1}:
        return Coding(0, 1, "a case is 1, true or yes")
    if codes <= {0, 1, 2} and not numbers.unreadable.any():
        return Coding(1, 2, "as in PLINK, a case is 2, a control is 1, and 0 and -9 are missing")
    return None


def binary_values(cells: pa.Array, coding: Coding) -> np.ndarray:
    numbers = parse_numbers(cells)
    codes = np.where(numbers.unreadable, _answers(cells), numbers.values)
    return np.select([codes == coding.case, codes == coding.control], [1.0, 0.0], np.nan)


def refuse_doubtful_coding(cells: pa.Array, coding: Coding | None, label: str) -> None:
    """Stop where a 0/1 trait seems to have further codes, which would change how it is read."""
    values = parse_numbers(cells).values
    if coding and coding.case == 2 and np.sum(values == 0) > 2 * np.sum(values > 0):
        raise InputError(
            f"{label} has 0, 1 and 2. In PLINK's coding 0 is missing, but here most people have 0. "
            "Write controls as 0, cases as 1 and the rest as NA; or, for a count, add 1 to it."
        )
    codes = np.unique(values[np.isfinite(values) & (values != _PLINK_MISSING)])
    has_two_answers = codes[codes >= 0].tolist() in ([0, 1], [1, 2])
    if has_two_answers and codes[0] < 0 and np.all(codes % 1 == 0):
        raise InputError(
            f"{label} seems to be binary, with negative codes for missing answers. Write those as "
            "NA; or, for a score, add a constant to it."
        )


def measurements(cells: pa.Array, label: str) -> np.ndarray:
    """A column of numbers, NaN where missing. `label` names the file and the column."""
    numbers = parse_numbers(cells)
    if numbers.unreadable.any():
        raise InputError(
            f"{label} has {numbers.unreadable.sum():,} cells that are not numbers. Write plain "
            "numbers, and NA where one is missing. Cases may be 0/1, 1/2, true/false or yes/no."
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
    """Which cells hold `wanted`, whatever their letter case or way to write the number."""
    target = pa.array([wanted.strip()])
    same = as_mask(pc.equal(_category(cells), _category(target)[0]))
    same |= parse_numbers(cells).values == parse_numbers(target).values[0]
    # F and N are more often a sex or a region than an answer.
    if len(wanted) > 1 and not same.any() and (coding := binary_coding(cells)) and coding.case == 1:
        same = binary_values(cells, coding) == _answers(target)[0]
    return same


@dataclass(frozen=True)
class Covariate:
    name: str
    # The numbers, or each category's rank. NaN where missing.
    values: np.ndarray
    categorical: bool


def covariate(name: str, cells: pa.Array, label: str) -> Covariate:
    numbers = parse_numbers(cells)
    finite = numbers.values[np.isfinite(numbers.values)]
    with_units = pc.match_substring_regex(without_missing(cells).unique(), r"^-?[\d.,]+ ?[\pL%]+$")
    if (
        not numbers.unreadable.any()
        or (len(np.unique(finite)) > _FEW_NUMBERS and len(finite) > numbers.unreadable.sum())
        or (with_units.true_count > _FEW_NUMBERS and not with_units.false_count)
    ):
        return Covariate(name, measurements(cells, label), categorical=False)
    categories = _category(cells)
    ranks = pc.rank(categories, tiebreaker="dense").to_numpy()
    missing = as_mask(pc.is_in(categories, _NO_CATEGORY))
    return Covariate(name, np.where(missing, np.nan, ranks), categorical=True)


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
                "columns, counting one for each category of a text covariate. Use fewer."
            )
        if len(levels) == 1:
            columns.append(values)
            names.append(each.name)
        for number, level in enumerate(levels[1:], 2):
            columns.append(values == level)
            names.append(f"{each.name}[{number}]")
    return np.array(columns, np.float64).reshape(len(names), len(rows)).T, names


def independent_columns(matrix: np.ndarray) -> np.ndarray:
    """Which columns are not explained by an intercept and the columns before them."""
    # Taking off the first row makes a constant column exactly zero.
    centred = matrix - matrix[0]
    centred -= centred.mean(axis=0)
    residual = centred.T @ centred
    total = residual.diagonal().copy()
    keep = np.zeros(len(total), bool)
    for column in range(len(total)):
        if residual[column, column] > _COLLINEAR * total[column]:
            keep[column] = True
            residual -= np.outer(residual[column], residual[column] / residual[column, column])
    return keep
