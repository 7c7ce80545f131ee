"""One trait and its covariates from a cohort's phenotype table."""

import logging
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.errors import InputError
from twasflow.io.batches import iter_batches
from twasflow.io.numbers import as_mask
from twasflow.io.phenotypes import coding
from twasflow.io.text import ID_COLUMNS, find_column, find_header, no_rows, suggest
from twasflow.qc import QcRow
from twasflow.settings import PhenotypeSource

MAX_ROWS = 10_000_000


@dataclass(frozen=True)
class Phenotype:
    # Ascending places in `people`. The other arrays follow them.
    rows: np.ndarray
    # 1 for a case and 0 for a control, if binary.
    values: np.ndarray
    binary: bool
    # Of full rank together with an intercept, which is not among them.
    covariates: np.ndarray
    covariate_names: list[str]
    qc: list[QcRow]


def binary_phenotypes(path: str | Path, columns: Collection[str]) -> set[str]:
    """Which of `columns` are binary. Bad content is left for `read_phenotype` to report."""
    try:
        header = find_header(path, [*ID_COLUMNS, *columns])
    except InputError:
        return set()
    binary = {}
    for column in columns:
        try:
            binary[column] = find_column(path, header.names, column) or ""
        except InputError:
            continue
    seen = {name: pa.array([], pa.string()) for name in binary.values() if name}
    try:
        for batch in iter_batches(path, header, list(seen)):
            seen = {name: pa.concat_arrays([seen[name], batch[name]]).unique() for name in seen}
            seen = {name: cells for name, cells in seen.items() if coding.binary_coding(cells)}
            if not seen:
                break
    except InputError:
        return set()
    return {column for column, name in binary.items() if name in seen}


def read_phenotype(source: PhenotypeSource, people: Sequence[str]) -> Phenotype:
    """The trait, for those of `people` who have it and all of its covariates."""
    path = source.path
    ids, table = _read_columns(source)
    # From the whole column, as the job graph judges it.
    binary = coding.binary_coding(table[source.phenotype])
    rows, places = _join(path, ids, people)
    table = {name: cells.take(places) for name, cells in table.items()}
    label = f"{os.path.basename(path)}: {source.phenotype}"
    qc = [
        QcRow(label, "genotyped", len(rows), len(ids) - len(rows), "not among the cohort's people"),
        QcRow(label, "in the table", len(rows), len(people) - len(rows), "no row in the table"),
    ]
    keep = np.ones(len(rows), bool)

    def require(step: str, passes: np.ndarray, reason: str) -> None:
        before = int(keep.sum())
        keep[~passes] = False
        qc.append(QcRow(label, step, int(keep.sum()), before - int(keep.sum()), reason))
        if not keep.any():
            raise InputError(
                f"{path}: nobody is left for {source.phenotype!r}: {reason} for all {before:,} "
                "remaining people. Check that column and the trait's settings."
            )

    def column(name: str) -> str:
        return f"{path}: the column {name!r}"

    for name, wanted in source.where.items():
        require("where", coding.equals(table[name], wanted), f"{name} is not {wanted}")
    cells = table[source.phenotype]
    coding.refuse_doubtful_coding(cells.filter(keep), binary, column(source.phenotype))
    if binary:
        values = coding.binary_values(cells, binary)
    else:
        values = coding.measurements(cells, column(source.phenotype))
    require("phenotype", np.isfinite(values), "the phenotype is missing")
    covariates = [coding.covariate(name, table[name], column(name)) for name in source.covariates]
    for each in covariates:
        if np.isnan(each.values[keep]).any():
            require("covariates", np.isfinite(each.values), f"{each.name} is missing")

    values = values[keep]
    if binary:
        cases = int(values.sum())
        counts = f"{cases} cases and {len(values) - cases} controls ({binary.description})"
        qc.append(QcRow(label, "cases", len(values), 0, counts))
        logging.info("%s has %s.", source.phenotype, counts)
    if values.min() == values.max():
        problem = f"one class only: {counts}" if binary else "the same value for everyone"
        raise InputError(f"{column(source.phenotype)} has {problem}. Check its coding and `where`.")

    matrix, names = coding.design(covariates, np.flatnonzero(keep), path)
    independent = _independent(source, matrix, values)
    kept = [name for name, is_kept in zip(names, independent, strict=True) if is_kept]
    if redundant := [name for name in names if name not in kept]:
        reason = f"constant, or collinear with earlier covariates: {', '.join(redundant)}"
        qc.append(QcRow(label, "covariate columns", len(kept), len(redundant), reason))
        logging.info("Left out as %s.", reason)
    matrix = np.ascontiguousarray(matrix[:, independent])
    return Phenotype(rows[keep], values, binary is not None, matrix, kept, qc)


def _independent(source: PhenotypeSource, matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    independent = coding.independent_columns(np.column_stack([matrix, values]))
    if not independent[-1]:
        raise InputError(
            f"{source.path}: the covariates predict {source.phenotype!r} exactly among its "
            f"{len(values):,} people. Remove any that repeats the trait, or use fewer."
        )
    return independent[:-1]


def _read_columns(source: PhenotypeSource) -> tuple[pa.Array, dict[str, pa.Array]]:
    """The ids, and the needed columns under the names that the config gives them."""
    path = source.path
    wanted = [source.phenotype, *source.covariates, *source.where]
    header = find_header(path, [*ID_COLUMNS, *wanted])
    id_column = find_column(path, header.names, *ID_COLUMNS)
    # Nothing of the header is shown before this, since it could be a person's row.
    if id_column is None:
        raise InputError(f"{path}: there is no column IID. Add a header that names the ids IID.")
    names = {}
    for name in wanted:
        found = find_column(path, header.names, name)
        if found is None:
            raise InputError(f"{path}: there is no column {name!r}. {suggest(name, header.names)}")
        names[name] = found

    batches, count = [], 0
    for batch in iter_batches(path, header, [id_column, *names.values()]):
        batches.append(pa.table(batch).filter(pc.not_equal(batch[id_column], "")))
        count += len(batches[-1])
        if count > MAX_ROWS:
            raise InputError(
                f"{path}: more than the limit of {MAX_ROWS:,} rows. Give one a person."
            )
    if not count:
        raise no_rows(path)
    table = pa.concat_tables(batches)
    ids = table[id_column].combine_chunks()
    if duplicates := count - len(ids.unique()):
        raise InputError(
            f"{path}: {id_column} has duplicate ids, in {duplicates:,} rows. Keep one row a person."
        )
    return ids, {name: table[found].combine_chunks() for name, found in names.items()}


def _join(path: str, ids: pa.Array, people: Sequence[str]) -> tuple[np.ndarray, pa.Array]:
    """The places in `people` of those who have a row, and their rows."""
    genotyped = pa.array(people, pa.string())
    places = pc.index_in(genotyped, ids)
    found = as_mask(places.is_valid())
    strangers = ids.filter(pc.invert(pc.is_in(ids, genotyped)))
    altered = pc.is_in(_as_number(genotyped.filter(pa.array(~found))), _as_number(strangers))
    if altered.true_count:
        raise InputError(
            f"{path}: {altered.true_count:,} ids differ from the genotypes' only by leading zeros "
            "or a decimal point, as when a spreadsheet takes ids for numbers. Save them as text."
        )
    if not found.any():
        raise InputError(
            f"{path}: none of its {len(ids):,} ids is among the {len(people):,} genotyped people. "
            "Its IID column must hold the genotypes' individual ids."
        )
    return np.flatnonzero(found), places.drop_null()


def _as_number(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(ids, r"^0*(\d+)(\.0+)?$", r"\1")
