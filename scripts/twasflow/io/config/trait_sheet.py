"""Traits as a sheet: a row per trait, and a column per key."""

import difflib
from pathlib import Path
from typing import Any

from twasflow.errors import InputError
from twasflow.io.config.schema import load_schema
from twasflow.io.text import (
    column_key,
    find_column,
    find_header,
    no_rows,
    read_rows,
    suggest,
    ungrouped,
)

_NAME_COLUMNS = ("trait", "name")
SUMSTATS_KEYS = ("sumstats", "reference", "n", "min_info", "liftover", "columns")
COHORT_KEYS = ("cohort", "phenotype", "covariates", "where", "case", "control", "missing")
SIGNAL_KEYS = ("signals", "build", "gene_scores")


def read_trait_sheet(path: str | Path) -> dict[str, dict[str, Any]]:
    """The same mapping as `traits:` would hold in YAML, with every value as text."""
    schema = load_schema()["properties"]["traits"]["additionalProperties"]["properties"]
    # A cell cannot hold those, and a column of such a name is the user's own.
    schema = {key: own for key, own in schema.items() if key != "studies"}
    header = find_header(path, [*_NAME_COLUMNS, *schema])
    name_column = find_column(path, header.names, *_NAME_COLUMNS)
    if name_column is None:
        raise InputError(f"{path}: there is no column `trait`. Add one with each trait's name.")
    keys = {
        column: _key(path, column, schema)
        for column in header.names
        if column != name_column and not _is_users_own(column, schema)
    }
    if len(set(keys.values())) < sum(column in keys for column in header.names):
        raise InputError(f"{path}: two columns give the same key. Remove one.")
    if not any(find_column(path, header.names, key) for key in ("sumstats", "cohort", "signals")):
        raise InputError(
            f"{path}: there is no column `sumstats` or `cohort`, nor `signals`. Add one of them."
        )

    traits: dict[str, dict[str, Any]] = {}
    for line, cells in read_rows(path, header, ragged=True):
        row = dict(zip(header.names, cells, strict=True))
        name = row[name_column]
        if not name or name in traits:
            problem = f"is a duplicate of the trait {name!r}" if name else "has no trait name"
            raise InputError(f"{path}: line {line} {problem}. Give each row a name of its own.")
        given = {key: row[column] for column, key in keys.items() if row[column]}
        traits[name] = _trait(given, schema)
    if not traits:
        raise no_rows(path)
    return traits


def _is_users_own(column: str, schema: dict[str, Any]) -> bool:
    """Remarks and the like, as against a key, or what may be an attempt at one."""
    key = column_key(column.partition(".")[0])
    keys = [column_key(name) for name in schema]
    if key in keys:
        return False
    inner = [*map(column_key, schema["columns"]["properties"]), "sex", "samplesize"]
    attempt = key in inner or difflib.get_close_matches(key, keys, cutoff=0.72)
    return column.startswith("#") or not attempt


def _key(path: str | Path, column: str, schema: dict[str, Any]) -> tuple[str, str]:
    """A column's key, and the key within it where the column is named like `where.sex`."""
    outer, _, inner = column.partition(".")
    key = {column_key(name): name for name in schema}.get(column_key(outer), "")
    inner = inner.strip()
    if key not in schema or bool(inner) != (schema[key]["type"] == "object"):
        choices = [f"{name}.*" if schema[name]["type"] == "object" else name for name in schema]
        raise InputError(
            f"{path}: unknown column {column!r}. {suggest(column, choices)} "
            "If it is only a note, start its name with #."
        )
    return key, inner.lower().replace(" ", "_") if key == "columns" else inner


def _trait(given: dict[tuple[str, str], str], schema: dict[str, Any]) -> dict[str, Any]:
    # R writes NA for an empty cell. It stays text wherever it could be a name or a value.
    from_sumstats = given.get(("sumstats", ""), "NA") != "NA"
    unnamed = (
        (*COHORT_KEYS, "n", "min_info", "liftover", "columns") if from_sumstats else SUMSTATS_KEYS
    )
    from_signals = given.get(("signals", ""), "NA") != "NA"
    trait: dict[str, Any] = {}
    for (key, inner), cell in given.items():
        if cell == "NA" and (key in (*unnamed, *SIGNAL_KEYS) or from_signals):
            continue
        # Beside a GWAS, whose build is found, it is only a remark.
        if key == "build" and not from_signals:
            continue
        if inner:
            trait.setdefault(key, {})[inner] = cell
        elif schema[key]["type"] == "array" or (key == "reference" and "," in cell):
            items = cell.removeprefix("[").removesuffix("]").split(",")
            trait[key] = [item.strip() for item in items if item.strip()]
        else:
            trait[key] = ungrouped(cell) if key == "n" else cell
    return trait
