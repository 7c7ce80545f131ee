"""A BED of molecular traits with a column for each donor, and the donors' covariates.

No message shows a column's name, which is a person's id.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from twasflow.data.genes import is_ensembl
from twasflow.data.panel import Model
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import chromosome_numbers
from twasflow.io.batches import iter_batches
from twasflow.io.numbers import parse_numbers, without_missing
from twasflow.io.patterns import pattern_files
from twasflow.io.people import People
from twasflow.io.phenotypes.coding import category_of
from twasflow.io.text import (
    Header,
    column_key,
    find_column,
    find_header,
    no_rows,
    read_rows,
    refuse_large,
)
from twasflow.qc import QcRow, refuse_if_gutted

LEAST_DONORS = 30
MAX_VALUES = 500_000_000
_PLACES = ("chr", "chrom", "chromosome", "seqnames", "start", "end", "stop")
_NAMES = ("phenotype_id", "gene_id", "pid", "gid", "gene", "strand")
_IDS = ("IID", "donor", "sample_id", "sample", "ID")
_MOST_LEVELS = 50


@dataclass(frozen=True)
class Expression:
    # Each with its own position, on the build of the donors' genotypes.
    models: list[Model]
    # The donors' ascending columns in their genotypes.
    people: np.ndarray
    # Models by people, NaN where missing.
    levels: np.ndarray
    qc: list[QcRow]


def _loose(name: str) -> str:
    """R writes GTEX-1 as GTEX.1, and 123 as X123."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"[^\w]", ".", name.lower()))


def find_people(names: Sequence[str], people: Sequence[str]) -> np.ndarray:
    """Each name's place among the people, or -1. A person whose id is "" is never found."""
    genotyped, loose = _spellings(tuple(people))
    found = (name and (genotyped.find(name) or loose.get(_loose(name))) for name in names)
    return np.array([genotyped.places[match] if match else -1 for match in found], int)


@lru_cache(4)
def _spellings(people: tuple[str, ...]) -> tuple[People, dict[str, str]]:
    """Kept, as each tissue's donors are looked for in the same biobank."""
    spelt = list(map(_loose, people))
    uses = Counter(spelt)
    return People(people), {t: name for t, name in zip(spelt, people, strict=True) if uses[t] == 1}


def _refuse_repeats(path: str, places: np.ndarray) -> None:
    if repeats := len(places) - len(np.unique(places)):
        raise InputError(
            f"{path}: {repeats:,} donors appear more than once. Keep one sample of each, and give "
            "each tissue a file of its own."
        )


def _first_column(names: list[str]) -> int:
    """R and pandas write their row numbers first, under no name."""
    return int(not names[0])


def _donor_columns(
    path: str, names: list[str], people: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, QcRow]:
    """The donors' columns in the file and in their genotypes, in the genotypes' order."""
    places = find_people(names, people)
    first = _first_column(names)
    places[: first + 4] = -1
    columns = np.flatnonzero(places >= 0)
    has_strand = any(
        column_key(name) in ("strand", "strd") for name in names[first + 4 : first + 6]
    )
    samples = len(names) - first - (6 if has_strand else 4)
    n_spared = sum(not person for person in people)
    if len(columns) + n_spared < 0.5 * min(samples, len(people)) or not len(columns):
        raise InputError(
            f"{path}: the donors' ids do not match: only {len(columns):,} of its {samples:,} "
            f"sample columns name one of the {len(people):,} people in the panel's `genotypes`. "
            "Write the donors' ids as the genotypes do, with the same prefixes and zeros. Whoever "
            "a cohort on those genotypes has in `exclude` is not among them."
        )
    _refuse_repeats(path, places[columns])
    if len(columns) < LEAST_DONORS:
        raise InputError(
            f"{path}: it has {len(columns)} genotyped donors; training needs {LEAST_DONORS}."
            + f" {n_spared} more are kept for the cohort's tests." * bool(n_spared)
        )
    columns = columns[np.argsort(places[columns])]
    lost = QcRow(
        path,
        "donors",
        len(columns),
        samples - len(columns),
        "not in the donors' genotypes, or left out by `samples` or `exclude`"
        + f", or kept for the cohort's tests ({n_spared:,})" * bool(n_spared),
        "people",
    )
    return columns, places[columns], lost


def _models(path: str, cells: list[pa.Array]) -> list[Model]:
    """From the columns before the donors'. QTLtools has a group's id and a strand there too."""
    chrom = chromosome_numbers(cells[0]).tolist()
    start, end = (parse_numbers(column, whole=True).values for column in cells[1:3])
    if not ((start >= 0) & (end >= start) & (end < 2**31)).all():
        raise InputError(
            f"{path}: a row has no start and end in its second and third columns. {_LAYOUT}"
        )
    names = cells[3].to_pylist()
    groups, strands, *_ = [column.to_pylist() for column in cells[4:]] + [[""] * len(names)] * 2
    models = []
    for at, name in enumerate(names):
        first, last = min(int(start[at]) + 1, int(end[at])), int(end[at])
        tss = last if first == last else {"+": first, "-": last}.get(strands[at])
        gene = groups[at] if is_ensembl(groups[at]) else name
        models.append(Model(name, gene, None, None, chrom[at], first, last, tss))
    return models


_LAYOUT = (
    "`expression:` takes a BED with a header: chromosome, start, end, the trait's id, and then a "
    "column for each donor."
)


def _read_header(path: str, people: Sequence[str]) -> tuple[Header, np.ndarray, np.ndarray, QcRow]:
    """From the header alone. `people` are those of the donors' genotypes."""
    header = find_header(path, _PLACES + _NAMES)
    if len(header.names) < 5 or not set(map(column_key, header.names[:3])) & set(_PLACES):
        raise InputError(f"{path}: its columns do not begin with a position. {_LAYOUT}")
    return header, *_donor_columns(path, header.names, people)


def donors_with_expression(pattern: str, people: Sequence[str]) -> np.ndarray:
    """Their ascending places among the people, from the headers of a tissue's files."""
    first, *others = pattern_files(pattern)
    places = _read_header(first, people)[2]
    for path in others:
        if not np.array_equal(_read_header(path, people)[2], places):
            raise InputError(
                f"{path} has other donors than {first}. A tissue's files need the same donors; "
                "name different tissues with {tissue}."
            )
    return places


def _read_levels(path: str, people: Sequence[str]) -> Iterator[tuple[list[Model], np.ndarray]]:
    header, columns, _, _ = _read_header(path, people)
    # By number, as two columns may share a name.
    numbers = [f"\0{at}" for at in range(1, len(header.names))]
    numbered = replace(header, names=[header.names[0], *numbers])
    first = _first_column(header.names)
    before = numbered.names[first : min(int(columns.min()), first + 6)]
    wanted = [numbered.names[at] for at in columns]
    for batch in iter_batches(path, numbered, [*before, *wanted]):
        filled = np.array(
            [name not in ("", header.names[first + 3]) for name in batch[before[3]].to_pylist()],
            bool,
        )
        models = _models(path, [batch[name].filter(filled) for name in before])
        parsed = parse_numbers(pa.concat_arrays([batch[name].filter(filled) for name in wanted]))
        if parsed.unreadable.any():
            model = models[int(parsed.unreadable.argmax()) % len(models)]
            raise InputError(
                f"{path}: the row of {model.model[:40]} holds text where a number belongs. "
                "Correct it or write NA."
            )
        yield models, parsed.values.astype(np.float32).reshape(len(wanted), -1).T


def read_expression(path: str, people: Sequence[str]) -> Expression:
    """Every row, as hidden factors are found from all. `path` may stand for several files."""
    places, files = donors_with_expression(path, people), list(pattern_files(path))
    lost = replace(_read_header(files[0], people)[3], input=path)
    models: list[Model] = []
    parts = []
    for some, part in (batch for file in files for batch in _read_levels(file, people)):
        models += some
        parts.append(part)
        if len(models) * len(places) > MAX_VALUES:
            raise InputError(
                f"{path}: more than {MAX_VALUES:,} values, the limit for one tissue. "
                "Split it by chromosome into several panels."
            )
    if not models:
        raise no_rows(path)
    levels = np.ascontiguousarray(np.concatenate(parts))
    _refuse_counts(path, levels)
    name, uses = Counter(model.model for model in models).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{path}: {name[:40]} has {uses} rows. Give each trait its own id.")
    given = np.isfinite(levels)
    usable = given.mean(axis=1) > 0.5
    usable &= np.fmax.reduce(levels, axis=1) > np.fmin.reduce(levels, axis=1)
    dropped = QcRow(
        path,
        "traits",
        int(usable.sum()),
        int((~usable).sum()),
        "constant, or missing in most donors",
        "models",
    )
    refuse_if_gutted(path, [dropped], "Remove the genes that are not expressed.")
    return Expression(
        [m for m, kept in zip(models, usable, strict=True) if kept],
        places,
        levels[usable],
        [lost, dropped],
    )


def _refuse_counts(path: str, levels: np.ndarray) -> None:
    some = levels[:: max(len(levels) // 2000, 1)]
    # Single precision leaves no decimals on larger numbers.
    values = some[np.isfinite(some) & (some != 0) & (abs(some) < 1e6)]
    if len(values) and values.min() > 0 and np.mean(values == np.round(values)) > 0.6:
        raise InputError(
            f"{path}: these look like raw counts, which follow each sample's depth of sequencing "
            "more than its genotypes. Normalise them first, for example to TPM, or by TMM to CPM."
        )


def read_covariates(path: str, donors: Sequence[str]) -> np.ndarray:
    """Donors by covariates, from a table with donors along either side. Text gives indicators."""
    refuse_large(path)
    header = find_header(path, [*donors, *_IDS])
    if np.sum(find_people(header.names, donors) >= 0) < 2:
        header = find_header(path, _IDS)
    try:
        rows = [cells for _, cells in read_rows(path, header)]
    except InputError as error:
        # R writes no name above its row names.
        header = Header(["", *header.names], header.separator, header.line)
        try:
            rows = [cells for _, cells in read_rows(path, header)]
        except InputError:
            raise error from None
    if not rows:
        raise no_rows(path)
    table = np.array([header.names, *rows], object)
    keys = np.array([column_key(name) for name in header.names])
    # Where donors are rows, their ids are under a name for ids, or else come first.
    named = find_column(path, header.names, *_IDS)
    ids = header.names.index(named) if named else 0
    others = np.flatnonzero(~np.isin(keys, ["", "fid"]) & (np.arange(len(keys)) != ids))
    sides = [(table[0, 1:], table[1:, 1:]), (table[1:, ids], table[1:, others].T)]
    found = [find_people(names.tolist(), donors) for names, _ in sides]
    best = int(np.argmax([np.sum(places >= 0) for places in found]))
    table, places = sides[best][1], found[best]
    _refuse_repeats(path, places[places >= 0])
    if missing := len(donors) - int(np.sum(places >= 0)):
        raise InputError(
            f"{path}: the donors' ids do not match: it lacks {missing:,} of the {len(donors):,} "
            "donors with expression. It needs a column or a row for each, under the same id."
        )
    if not len(table):
        raise InputError(f"{path}: it lists the donors, but no covariate.")
    table = table[:, np.flatnonzero(places >= 0)[np.argsort(places[places >= 0])]]
    columns = [
        _covariate(path, at, pa.array(cells, pa.string())) for at, cells in enumerate(table, 1)
    ]
    return np.hstack(columns)


def _covariate(path: str, number: int, cells: pa.Array) -> np.ndarray:
    parsed = parse_numbers(cells)
    given = np.isfinite(parsed.values)
    if not parsed.unreadable.any():
        return np.where(given, parsed.values, parsed.values[given].mean() if given.any() else 0)[
            :, None
        ]
    labels = category_of(without_missing(cells).fill_null(""))
    levels, codes = np.unique(labels.to_pylist(), return_inverse=True)
    if len(levels) > min(_MOST_LEVELS, len(cells) // 2):
        raise InputError(
            f"{path}: covariate {number} holds text, with {len(levels):,} different values. Remove "
            "it, or if it is a number, correct the cells that are not."
        )
    return np.eye(len(levels))[codes]
