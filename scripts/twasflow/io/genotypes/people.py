"""Who is analysed. Messages give counts, never an id."""

import os
import re
from dataclasses import dataclass

import numpy as np

from twasflow.errors import InputError
from twasflow.io.genotypes.records import Roster
from twasflow.io.people import People, listed_people
from twasflow.qc import QcRow
from twasflow.settings import GenotypeSource

# UK Biobank gives withdrawn people negative ids, which an export to VCF may double.
_WITHDRAWN = re.compile(r"-\d+(_-\d+)?")
_MIN_SHARED_BY_AUTOSOMES = 0.5
_MIN_SHARED_WITH_X = 0.1


@dataclass(frozen=True)
class Selection:
    ids: list[str]
    # Ascending columns of the file.
    columns: np.ndarray
    qc: list[QcRow]


def select_people(roster: Roster, source: GenotypeSource, path: str) -> Selection:
    """Apply negative ids, `samples` and `exclude` to the people of the file at `path`."""
    ids = roster.ids
    keep = np.ones(len(ids), bool)
    qc: list[QcRow] = []

    def drop(unwanted: np.ndarray, step: str, reason: str) -> None:
        dropped = int((keep & unwanted).sum())
        keep[unwanted] = False
        qc.append(QcRow(source.name, step, int(keep.sum()), dropped, reason, "people"))

    negative = [name[:1] == "-" and bool(_WITHDRAWN.fullmatch(name)) for name in ids]
    drop(np.array(negative), "withdrawn people", "a negative id, which marks those who withdrew")
    if source.samples:
        listed, counts = _listed(roster, source.samples, source.id_column)
        drop(~listed, "samples", f"people who are not in `samples` ({counts})")
    if source.exclude:
        listed, counts = _listed(roster, source.exclude, source.id_column)
        drop(listed, "exclude", f"people who are in `exclude` ({counts})")
    columns = np.flatnonzero(keep)
    if len(columns) < 2:
        steps = ", ".join(f"{row.dropped:,} for {row.reason}" for row in qc if row.dropped)
        raise InputError(
            f"{path}: {'only one person' if len(columns) else 'no person'} is left of "
            f"{len(ids):,} (dropped: {steps or 'none'}). Check that "
            f"{', '.join(source.samples + source.exclude) or '`samples` and `exclude`'} "
            "name the people meant, by this file's individual ids (IID)."
        )
    return Selection(_distinct_ids(roster, columns.tolist(), source, path), columns, qc)


def _listed(roster: Roster, paths: list[str], id_column: str | None) -> tuple[np.ndarray, str]:
    people, listed, counts = People(roster.ids, roster.families), set(), []
    for path in paths:
        found, n_absent = listed_people(path, people, id_column)
        listed |= found
        name = os.path.basename(path)
        counts.append(f"{name} lists {len(found):,} genotyped people and {n_absent:,} others")
    return np.array([name in listed for name in roster.ids]), "; ".join(counts)


def _distinct_ids(
    roster: Roster, columns: list[int], source: GenotypeSource, path: str
) -> list[str]:
    ids = [roster.ids[column] for column in columns]
    repeats = len(ids) - len(set(ids))
    is_joined_on_ids = source.samples or source.exclude or source.phenotypes
    if repeats and roster.families and not is_joined_on_ids:
        ids = [f"{roster.families[column]} {roster.ids[column]}" for column in columns]
        repeats = len(ids) - len(set(ids))
    if repeats:
        raise InputError(
            f"{path} has duplicate ids: {repeats:,} of its individual ids (IID) repeat an earlier "
            "one. Give each person an id of their own, or put those ids in `exclude`."
        )
    return ids


def shared_people(parts: dict[str, list[str]], name: str) -> list[str]:
    """The people in every autosomal part, in the first one's order.

    Chromosome X often has fewer. Those it lacks have missing calls there, so that adding X
    changes nothing on the autosomes.
    """
    autosomal = [ids for part, ids in parts.items() if part != "X"] or [parts["X"]]
    people = autosomal[0]
    for ids in autosomal[1:]:
        if ids != people:
            present = set(ids)
            people = [person for person in people if person in present]
    too_few = len(people) < max(2, _MIN_SHARED_BY_AUTOSOMES * max(map(len, autosomal)))
    if "X" in parts:
        too_few |= len(set(parts["X"]) & set(people)) < _MIN_SHARED_WITH_X * len(people)
    if too_few:
        sizes = ", ".join(f"{part}: {len(ids):,}" for part, ids in parts.items())
        raise InputError(
            f"The genotype files of {name} have too few people in common (people by chromosome: "
            f"{sizes}). Use files of one study, with the same ids in each."
        )
    return people
