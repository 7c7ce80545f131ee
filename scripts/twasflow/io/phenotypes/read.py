"""One trait and its covariates from a cohort's phenotype table."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from twasflow.data.phenotype import Phenotype, independent_columns
from twasflow.errors import InputError
from twasflow.io.people import People
from twasflow.io.phenotypes import coding
from twasflow.io.phenotypes.table import PeopleTable
from twasflow.qc import QcRow, refuse_if_gutted, warning
from twasflow.settings import PhenotypeSource

# A covariate with no more values than this may be numbered categories.
_FEW_LEVELS = 30


def binary_sources(sources: Sequence[PhenotypeSource]) -> list[PhenotypeSource]:
    """Those that are binary, reading each table once. `read_phenotype` reports bad content."""
    binary = [source for source in sources if source.case or source.control]
    untold = [s for s in sources if s not in binary and s.phenotype not in s.quantitative]
    for path, id_column in {(source.path, source.id_column) for source in untold}:
        own = [s for s in untold if (s.path, s.id_column) == (path, id_column)]
        with suppress(InputError):
            binary += _binary_in(PeopleTable(path, id_column, [s.phenotype for s in own]), own)
    return binary


def _binary_in(table: PeopleTable, sources: list[PhenotypeSource]) -> list[PhenotypeSource]:
    seen = []
    for source in sources:
        with suppress(InputError):
            if table.has(source.phenotype):
                seen.append((source, pa.array([], pa.string())))
    for batch in table.batches([source.phenotype for source, _ in seen]):
        grown = [(s, pa.concat_arrays([cells, batch[s.phenotype]]).unique()) for s, cells in seen]
        seen = [(s, cells) for s, cells in grown if coding.binary_coding(_answered(s, cells))]
        if not seen:
            break
    return [source for source, _ in seen]


def _answered(source: PhenotypeSource, cells: pa.Array) -> pa.Array:
    return coding.blanked(cells, source.missing + source.own_missing)


def _coding(source: PhenotypeSource, cells: pa.Array, label: str) -> coding.Coding | None:
    if source.case or source.control:
        return coding.stated_coding(cells, source.case, source.control, label)
    return None if source.phenotype in source.quantitative else coding.binary_coding(cells)


def read_phenotype(source: PhenotypeSource, people: Sequence[str]) -> Phenotype:
    """The trait, for those of `people` who have it and all of its covariates."""
    path, genotyped = source.path, People(people)
    wanted = list(dict.fromkeys([source.phenotype, *source.covariates, *source.where]))
    main = PeopleTable(path, source.id_column, wanted)
    extra = source.covariates_file and PeopleTable(source.covariates_file, source.id_column, wanted)
    elsewhere = [name for name in wanted[1:] if extra and extra.has(name)]
    files = dict.fromkeys(wanted, path) | dict.fromkeys(elsewhere, source.covariates_file)

    def column(name: str) -> str:
        return f"{files[name]}: the column {name!r}"

    own = [name for name in wanted if name not in elsewhere]
    n_rows, places, table = main.read(own, genotyped, also=extra or None)
    table[source.phenotype] = _answered(source, table[source.phenotype])
    # From the whole column, as the job graph judges it.
    binary = _coding(source, table[source.phenotype], column(source.phenotype))
    rows = np.flatnonzero(places >= 0)
    table = {name: cells.take(places[rows]) for name, cells in table.items()}
    label = f"{os.path.basename(path)}: {source.phenotype}"
    strangers, absent = n_rows - len(rows), len(people) - len(rows)
    qc = [
        QcRow(label, "genotyped", len(rows), strangers, "not among the cohort's people", "rows"),
        QcRow(label, "in the table", len(rows), absent, "no row in the table", "people"),
    ]
    keep = np.ones(len(rows), bool)

    def require(step: str, passes: np.ndarray, reason: str) -> None:
        before = int(keep.sum())
        keep[~passes] = False
        qc.append(QcRow(label, step, int(keep.sum()), before - int(keep.sum()), reason, "people"))
        if not keep.any():
            raise InputError(
                f"{path}: nobody is left for {source.phenotype!r}: {reason} for all {before:,} "
                "remaining people. Check that column and the trait's settings."
            )

    if extra and not source.covariates:
        text = f"It has no covariates: name those of {source.covariates_file} under `covariates`."
        qc.append(warning(label, text, len(rows), "people"))
    if extra and elsewhere:
        _, places, more = extra.read(elsewhere, genotyped)
        at = pa.array(places[rows], mask=places[rows] < 0)
        table |= {name: cells.take(at).fill_null("") for name, cells in more.items()}
    for name, value in source.where.items():
        require("where", coding.equals(table[name], value), f"{name} is not {value}")
    cells = table[source.phenotype]
    if not (source.case or source.control or source.phenotype in source.quantitative):
        coding.refuse_doubtful_coding(cells.filter(keep), binary, column(source.phenotype))
    if binary:
        values = coding.binary_values(cells, binary)
    else:
        values = _measured(source, source.phenotype, cells, keep, column(source.phenotype))
    require("phenotype", np.isfinite(values), "the phenotype is missing")
    covariates = [
        _covariate(source, name, table[name], keep, column(name)) for name in source.covariates
    ]
    first_loss = len(qc)
    if elsewhere and (places[rows][keep] < 0).any():
        require("covariates_file", places[rows] >= 0, "no row in `covariates_file`")
    for each in covariates:
        if np.isnan(each.values[keep]).any():
            require("covariates", np.isfinite(each.values), f"{each.name} is missing")
    fix = "Drop or fill in that covariate, or choose the people who have it with `samples`."
    refuse_if_gutted(source.covariates_file or path, qc[first_loss:], fix)

    values = values[keep]
    if binary:
        cases = int(values.sum())
        counts = f"{cases:,} cases and {len(values) - cases:,} controls ({binary.description})"
        qc.append(QcRow(label, "cases", len(values), 0, counts, "people"))
    if values.min() == values.max():
        problem = f"one class only: {counts}" if binary else "the same value for everyone"
        raise InputError(f"{column(source.phenotype)} has {problem}. Check its coding and `where`.")

    matrix, names = coding.design(covariates, np.flatnonzero(keep), path)
    independent = _independent(source, matrix, values)
    kept = [name for name, is_kept in zip(names, independent, strict=True) if is_kept]
    if redundant := [name for name in names if name not in kept]:
        reason = f"constant, or collinear with earlier covariates: {', '.join(redundant)}"
        qc.append(
            QcRow(label, "covariate columns", len(kept), len(redundant), reason, "covariates")
        )
    matrix = np.ascontiguousarray(matrix[:, independent])
    kind = f"binary, with {counts}" if binary else "quantitative"
    notes = [
        f"{source.phenotype} is {kind}",
        f"{len(values):,} of the cohort's {len(people):,} people are used",
        f"covariates: {', '.join(_typed(each, keep) for each in covariates) or 'none'}",
    ]
    logging.info("%s.", "; ".join(notes))
    return Phenotype(rows[keep], values, binary is not None, matrix, kept, qc)


def _measured(
    source: PhenotypeSource, name: str, cells: pa.Array, keep: np.ndarray, label: str
) -> np.ndarray:
    values = coding.measurements(cells, label)
    if name not in source.quantitative:
        coding.refuse_stray_codes(values[keep], label)
    return values


def _covariate(
    source: PhenotypeSource, name: str, cells: pa.Array, keep: np.ndarray, label: str
) -> coding.Covariate:
    cells = coding.blanked(cells, source.missing)
    if name in source.categorical or (name not in source.quantitative and coding.is_text(cells)):
        return coding.categories(name, cells)
    return coding.Covariate(name, _measured(source, name, cells, keep, label), categorical=False)


def _typed(covariate: coding.Covariate, keep: np.ndarray) -> str:
    count = len(np.unique(covariate.values[keep]))
    if covariate.categorical:
        return f"{covariate.name} ({count} categories)"
    if 2 < count <= _FEW_LEVELS:
        return f"{covariate.name} (a number with {count} values: see `categorical`)"
    return f"{covariate.name} (a number)"


def _independent(source: PhenotypeSource, matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    independent = independent_columns(np.column_stack([matrix, values]))
    if not independent[-1]:
        raise InputError(
            f"{source.path}: the covariates predict {source.phenotype!r} exactly among its "
            f"{len(values):,} people. Remove any that repeats the trait, or use fewer."
        )
    return independent[:-1]
