"""Pairs of relatives from KING, PLINK, UK Biobank or Hail. No message holds an id."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pyarrow as pa

from twasflow.data.phenotype import Pairs
from twasflow.errors import InputError
from twasflow.io.batches import iter_batches
from twasflow.io.genotypes.files import find_fileset
from twasflow.io.genotypes.listing import read_roster
from twasflow.io.numbers import parse_numbers
from twasflow.io.people import People
from twasflow.io.text import find_column, find_header, read_rows
from twasflow.qc import QcRow
from twasflow.settings import GenotypeSource

# Files round KING's bound to 0.0442, or cut it to 0.0441.
_THIRD_DEGREE = 0.0441
# In a larger one, the family id is a label such as a centre's.
_LARGEST_FAMILY = 50
_FIRST, _SECOND = (("IID" + n, "ID" + n, "eid" + n, f"{i}.s", i) for n, i in ("1i", "2j"))
# Each measure, and what makes it a kinship coefficient.
_MEASURES = {"Kinship": 1, "kin": 1, "PropIBD": 0.5, "PI_HAT": 0.5}


def listed_pairs(name: str, paths: list[str], ids: list[str]) -> tuple[Pairs, list[QcRow]]:
    people = People(ids)
    pairs = Pairs.joined([read_kinship(path, people) for path in paths])
    # One of KING's two tables may well be empty.
    if not any(map(_has_rows, paths)):
        raise InputError(
            f"{' and '.join(paths)}: there is a header but no rows. Check the program that made "
            "it, or remove `kinship` to find any relatives from the genotypes."
        )
    text = f"`kinship` lists {len(pairs.first):,} pairs of the third degree or closer"
    return pairs, [QcRow(name, "kinship", len(ids), 0, text, "people")]


def _has_rows(path: str) -> bool:
    return any(read_rows(path, find_header(path, [*_FIRST, *_SECOND, *_MEASURES])))


def pairs_within_families(source: GenotypeSource, ids: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Every two of the cohort's people, `ids`, who share a family id."""
    roster = read_roster(find_fileset(next(iter(source.parts.values()))))
    family_of, members = (
        dict(zip(roster.ids, roster.families or (), strict=False)),
        defaultdict(list),
    )
    for place, name in enumerate(ids):
        members[family_of.get(name, name)].append(place)
    if (largest := max(map(len, members.values()))) > _LARGEST_FAMILY:
        raise InputError(
            f"{source.name}: {largest:,} people share a family id, and KING's .kin0 has no pair "
            "within a family. Add its .kin to `kinship`, or remove `kinship` to find relatives "
            "from the genotypes."
        )
    pairs = [pair for family in members.values() for pair in combinations(family, 2)]
    first, second = np.array(pairs, int).reshape(-1, 2).T
    return first, second


def read_kinship(path: str, people: People) -> Pairs:
    """The genotyped pairs of the third degree or closer."""
    header = find_header(path, [*_FIRST, *_SECOND, *_MEASURES])
    first, second = (find_column(path, header.names, *names) for names in (_FIRST, _SECOND))
    measures = {find_column(path, header.names, name): by for name, by in _MEASURES.items()}
    measure = next(filter(None, measures), None)
    if not (first and second and (measure or len(header.names) == 2)):
        raise InputError(
            f"{path}: a table of relatives needs a header with ID1, ID2 and Kinship, as KING's and "
            "PLINK 2's .kin0 and UK Biobank's rel.dat have. Two columns of ids also serve."
        )
    families = [find_column(path, header.names, name, "FID") for name in ("FID1", "FID2")]
    columns = [name for name in (first, second, measure, *families) if name]
    pairs, found, strangers = [], set(), set()
    for batch in iter_batches(path, header, columns):
        values = np.full(len(batch[first]), 0.5)
        if measure:
            values = _coefficients(path, batch[measure], measure) * measures[measure]
        # A listed pair with no kinship counts. UK Biobank writes -1 for those.
        close = (values >= _THIRD_DEGREE) | (values == -1) | np.isnan(values)
        ends = []
        for column, family in zip((first, second), families, strict=True):
            names = batch[column].filter(close).to_pylist()
            beside = batch[family].filter(close).to_pylist() if family else [None] * len(names)
            ends.append(list(map(people.find, names, beside)))
            found |= set(filter(None, ends[-1]))
            strangers |= {name for name, match in zip(names, ends[-1], strict=True) if not match}
        pairs += [
            (people.places[one], people.places[other], value)
            for one, other, value in zip(*ends, values[close], strict=True)
            if one and other
        ]
    people.refuse_altered(path, strangers, found)
    if strangers and not found:
        raise InputError(
            f"{path}: none of its {len(strangers):,} relatives is among the genotyped people. Give "
            "the file made for these ids, or remove `kinship` to find relatives from the genotypes."
        )
    table = np.array(pairs, float).reshape(-1, 3)
    return Pairs(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2])


def _coefficients(path: str, cells: pa.Array, name: str) -> np.ndarray:
    numbers = parse_numbers(cells)
    if numbers.unreadable.any() or (numbers.values > 1.01).any():
        raise InputError(f"{path}: its column {name} has cells that are not numbers up to 1.")
    return numbers.values
