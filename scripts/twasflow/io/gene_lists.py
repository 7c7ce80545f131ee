"""A user's list of genes: names as they are typed, or files of them."""

import os
import re
from collections.abc import Iterable

from twasflow.errors import InputError
from twasflow.io.batches import TextTable
from twasflow.io.text import open_text, refuse_large

_COLUMNS = (
    *("gene", "gene_id", "ensembl_gene_id", "symbol", "gene_symbol", "gene_name"),
    *("hgnc_symbol", "genes"),
)
_BETWEEN = re.compile(r"[\s,;\"]+")
# About all the genes there are.
MOST_GENES = 100_000


def read_gene_list(words: Iterable[str]) -> list[str]:
    """Each of `words` is a file, or else one or more names. Repeats are dropped."""
    texts = (
        text for word in words for text in (_read(word) if os.path.isfile(word) else _typed(word))
    )
    names = list(dict.fromkeys(name for text in texts for name in _BETWEEN.split(text) if name))
    if not 0 < len(names) <= MOST_GENES:
        raise InputError(f"The list has {len(names):,} genes. Give from 1 to {MOST_GENES:,}.")
    return names


def _typed(word: str) -> list[str]:
    if word.lower().endswith((".txt", ".tsv", ".csv", ".gz")):
        raise InputError(f"{word}: there is no such file.")
    return [word]


def _read(path: str) -> list[str]:
    """A table's column of genes, or else every line."""
    refuse_large(path)
    if (table := TextTable(path, {"gene": _COLUMNS})).columns:
        return table.read()["gene"].to_pylist()
    with open_text(path) as stream:
        return [line for line in stream if not line.startswith("#")]
