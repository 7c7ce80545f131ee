"""Gene sets, from GMT files: a line for each set, with its name, a description and its genes."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from twasflow.data.gene_evidence import NamedSets
from twasflow.errors import InputError
from twasflow.io.text import open_text, refuse_large, split_lines

# MSigDB has 35,000 sets with 4 million members in all.
MAX_SETS, MAX_MEMBERS = 200_000, 20_000_000


def read_gene_sets(paths: Sequence[str]) -> NamedSets:
    """A set that is listed again counts once. Another of the same name gets a number."""
    sets: dict[str, tuple[int, frozenset[int]]] = {}
    # Each new gene gets the next number.
    genes: dict[str, int] = defaultdict(itertools.count().__next__)
    count = 0
    for file, path in enumerate(paths):
        for name, cells in _read_gmt(path):
            # Enrichr may follow a gene with its weight: "APOB,1.0".
            if "," in "".join(cells):
                cells = [cell.partition(",")[0] for cell in cells]
            own = frozenset(map(genes.__getitem__, cells))
            unique, copy = name, 1
            while sets.setdefault(unique, (file, own))[1] != own:
                copy += 1
                unique = f"{name} ({copy})"
            count += len(own)
            if len(sets) > MAX_SETS or count > MAX_MEMBERS:
                raise InputError(
                    f"{path}: with it there are over {MAX_SETS:,} gene sets or {MAX_MEMBERS:,} "
                    "members, which is the limit. Choose fewer collections."
                )
    members = [np.fromiter(own, np.int32, len(own)) for _, own in sets.values()]
    return NamedSets(
        names=list(sets),
        genes=list(genes),
        bounds=np.cumsum([0, *map(len, members)]),
        members=np.concatenate(members),
        paths=list(paths),
        file=np.array([file for file, _ in sets.values()]),
    )


def _read_gmt(path: str) -> list[tuple[str, list[str]]]:
    refuse_large(path)
    with open_text(path) as stream:
        lines = [line for line in stream if not line.startswith(("#", "sep="))]
    # A spreadsheet may have saved it with commas or semicolons.
    separator = max("\t;, ", key=lambda mark: sum(line.count(mark) > 1 for line in lines[:100]))
    # A line at a time, so that a stray quote in a description takes no other set with it.
    rows = (next(split_lines([line], separator), []) for line in lines)
    sets = [(cells[0], genes) for cells in rows if (genes := list(filter(None, cells[2:])))]
    if not sets:
        raise InputError(
            f"{path}: it holds no gene set. Give a GMT file, with a line for each set: its name, "
            "a description and its genes, separated by tabs."
        )
    return sets
