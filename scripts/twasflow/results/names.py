"""Find a gene by what a user calls it."""

import difflib
from functools import cached_property

import pandas as pd

from twasflow.data.genes import unversioned
from twasflow.errors import InputError
from twasflow.results.rows import Frames

# In order of precedence. `aliases` has several names to a cell, and `model` is a panel's own id.
_COLUMNS = ("gene", "symbol", "aliases", "model")


class NameIndex:
    """Of tables with `gene`, `symbol`, and perhaps `aliases` or `model`."""

    def __init__(self, *tables: pd.DataFrame) -> None:
        parts = []
        for rank, column in enumerate(_COLUMNS):
            for table in (table for table in tables if column in table):
                own = table[["gene"]].assign(name=table[column], rank=rank).dropna()
                if column == "aliases":
                    own = own.assign(name=own["name"].astype(str).str.split(";")).explode("name")
                parts.append(own.dropna().astype({"name": str}))
        self.table = pd.concat(parts, ignore_index=True).drop_duplicates(["gene", "name"])

    @cached_property
    def _lowered(self) -> pd.Series:
        return self.table["name"].str.lower()

    def matches(self, names: list[str]) -> dict[str, list[str]]:
        """The genes that each name means. A name as it is spelt outranks one in another case."""
        spellings = {name: {name, unversioned(name)} for name in names}
        wanted = {each.lower() for own in spellings.values() for each in own}
        by_name: dict[str, list[tuple[int, str, str]]] = {}
        for gene, name, rank in self.table[self._lowered.isin(wanted)].to_numpy().tolist():
            by_name.setdefault(name.lower(), []).append((rank, name, gene))
        found = {}
        for name, own in spellings.items():
            ranked = [
                # A gene's present name in any case outranks another gene's old one.
                ((rank > 1, spelt not in own, rank), gene)
                for each in own
                for rank, spelt, gene in by_name.get(each.lower(), [])
            ]
            found[name] = sorted({gene for rank, gene in ranked if rank == min(ranked)[0]})
        return found

    def one(self, name: str) -> str:
        genes = self.matches([name])[name]
        if len(genes) > 1:
            raise InputError(f"{name} names several genes. Give one of {', '.join(genes)}.")
        if genes:
            return genes[0]
        symbols = {each.upper(): each for each in self.table["name"][self.table["rank"] == 1]}
        close = [symbols[match] for match in difflib.get_close_matches(name.upper(), symbols)]
        raise InputError(
            f"The run has no gene or variant {name!r}: it is not on the chosen chromosomes, or is "
            "known by another name." + (f" Similar names: {', '.join(close)}." if close else "")
        )


def gene_names(tables: Frames) -> NameIndex:
    """Of all the genes that a trait knows of, with a model or not."""
    names = ("genes", "evidence.bodies", "twas")
    return NameIndex(*(tables[name] for name in names if name in tables))
