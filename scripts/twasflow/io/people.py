"""People's ids in lists and tables, matched to the genotypes'. No message holds an id."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from twasflow.errors import InputError
from twasflow.io.text import PADDING, find_column, find_header, open_text, split_lines

# Names of the column that holds people's ids, the preferred one first.
ID_COLUMNS = (
    *("IID", "ID_2", "eid", "f.eid", "participant.eid", "n_eid", "sample_id", "sample"),
    *("person_id", "ID", "participant_id", "individual_id", "subject_id", "SUBJID", "research_id"),
    *("FINNGENID", "userId", "ID_1", "s"),
)
# Whole numbers as pandas, R and spreadsheets write them with no digit lost.
_DECIMAL = re.compile(r"-?\d+[.,]0{1,2}|-?\d{4,}\.0+|[1-9](\.\d+)?e\+\d\d")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.' \xa0\u202f])\d{3}(\1\d{3})*")
_SCIENTIFIC = re.compile(r"([1-9])[.,](\d+)[Ee]\+(\d\d?)")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d|\d\.\d{5}e\+\d\d")
# What an id may be embedded in a longer text as.
_PIECES = re.compile(r"[^\W_]+"), re.compile(r"[\w.-]+"), re.compile(r"\d{4,}")


def _whole_number(text: str) -> str:
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    if (written := _SCIENTIFIC.fullmatch(text)) and len(written[2]) == int(written[3]):
        return written[1] + written[2]
    if _DECIMAL.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        return str(int(number)) if number == int(number) and not _ROUNDED.fullmatch(text) else text
    return re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text


def _loosely(text: str) -> str:
    return text.casefold().lstrip("0")


def _pieces(texts: Iterable[str]) -> set[str]:
    joined = "\n".join(texts)
    return {piece for pattern in _PIECES for piece in pattern.findall(joined)} - {"0"}


def _shape(text: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "9", text))


class People:
    """The genotyped people, to be found however another file writes their ids."""

    def __init__(self, ids: Sequence[str], families: Sequence[str] | None = None) -> None:
        self.ids = ids
        self.places = {name: place for place, name in enumerate(ids)}
        self._families = families

    def find(self, text: str, family: str | None = None) -> str | None:
        """The id that `text` stands for beyond doubt."""
        if text in self.places:
            return text
        name = _whole_number(text)
        # PLINK's export to VCF joins the family id, often a copy or 0, to the individual id.
        half = name[len(name) // 2 + 1 :]
        spellings = [
            name,
            f"{name}_{name}",
            f"0_{name}",
            half if name == f"{half}_{half}" else None,
        ]
        if family:
            spellings.insert(0, f"{_whole_number(family)}_{name}")
        return next((each for each in spellings if each in self.places), None)

    def refuse_altered(
        self, path: str | Path, strangers: Collection[str], found: Collection[str]
    ) -> None:
        """Stop if ids that match nobody seem to be those of people who were not `found`."""
        if not strangers:
            return
        others = self.places.keys() - found
        loose = {_loosely(name) for name in others} - {""}
        if count := sum(_loosely(_whole_number(text)) in loose for text in strangers):
            raise InputError(
                f"{path}: {count:,} ids differ from the genotypes' only by leading zeros or letter "
                "case, as when a spreadsheet takes ids for numbers. Write them as the genotypes do."
            )
        if count := sum(bool(_ROUNDED.fullmatch(text)) for text in strangers):
            raise InputError(
                f"{path}: {count:,} ids are rounded numbers with an exponent, as a spreadsheet "
                "writes them. Save them as text, from the original list."
            )
        if not found and (_pieces(strangers) & others or _pieces(others) & set(strangers)):
            raise InputError(
                f"{path}: none of its ids is a genotyped person's, but some differ only by text "
                "before or after them. Write the ids as the genotypes do, in a column named IID."
            )

    def is_family_of(self, family: str, name: str) -> bool:
        return bool(self._families and self._families[self.places[name]] == _whole_number(family))

    def resembles(self, text: str) -> bool:
        return _loosely(text) in self._loose

    @cached_property
    def _loose(self) -> set[str]:
        return set(map(_loosely, self.ids)) - {""}

    @cached_property
    def shapes(self) -> set[str]:
        return set(map(_shape, self.ids))


def listed_people(
    path: str | Path, people: People, id_column: str | None = None
) -> tuple[set[str], int]:
    """The genotyped people in a list, and how many others it has.

    Every line is looked at, so that no withdrawn person passes for a title or a header.
    """
    with open_text(path) as stream:
        lines = [line.strip(" \n") for line in stream]
    lines = [line for line in lines if not _is_filler(line)]
    if not lines:
        return set(), 0
    names = [id_column, *ID_COLUMNS] if id_column else list(ID_COLUMNS)
    header = find_header(path, names)
    name = find_column(path, header.names, *names)
    # An id such as ID2 or id1 can pass for a column's name.
    if name and not any(map(people.resembles, header.names)):
        rows = _below_header(path, header.line, header.separator, header.names, people)
        column, family = header.names.index(name), find_column(path, header.names, "FID", "ID_1")
        families = header.names.index(family) if family else None
    else:
        rows = _split(path, lines, header.separator, people)
        column = _id_column(path, rows, people)
        families = 0 if column else None
    rows = [row for row in rows if row[column]]
    matches = [
        people.find(row[column], None if families is None else row[families]) for row in rows
    ]
    found = {match for match in matches if match}
    strangers = {row[column] for row, match in zip(rows, matches, strict=True) if not match}
    people.refuse_altered(path, strangers, found)
    odd = [text for text in strangers if _shape(text) not in people.shapes]
    if {people.find(piece) for piece in _pieces(odd) if len(piece) > 4} - found - {None}:
        raise InputError(f"{path}: a person's id has other text in its cell. Give the id alone.")
    if not found and _holds_ids_elsewhere(rows, column, people):
        raise InputError(
            f"{path}: its column {column + 1} names no genotyped person, but another column does. "
            "Name the column of individual ids IID."
        )
    return found, len(strangers)


def _is_filler(line: str) -> bool:
    return line.startswith(("#", "sep=")) or not line.strip(' \t\xa0,;|"-=')


def _holds_ids_elsewhere(rows: list[list[str]], column: int, people: People) -> bool:
    others = [cells for at, cells in enumerate(zip(*rows, strict=False)) if at != column]
    # A code such as a person's sex may equal an id, but repeats or is short.
    distinct = [cells for cells in others if len(set(cells)) == len(cells)]
    return any(len(cell) > 2 and people.find(cell) for cells in distinct for cell in cells)


def _below_header(
    path: str | Path, line: int, separator: str, names: list[str], people: People
) -> list[list[str]]:
    with open_text(path) as stream:
        lines = [text.rstrip("\n") for text in stream]
    above = [text for text in lines[: line - 1] if not text.startswith("#")]
    if any(people.find(cell) for text in above for cell in re.split(r"[\s,;|]+", text) if cell[2:]):
        raise InputError(f"{path}: people are listed above the header on line {line}. Move it up.")
    below = [text for text in lines[line:] if not _is_filler(text)]
    if len(names) == 1:
        rows = _split(path, below, separator, people)
        # R leaves its row names out of the header.
        return [row[-1:] if row[0] == str(n) else [" ".join(row)] for n, row in enumerate(rows, 1)]
    rows = [row for row in _cells(path, below, separator) if row != names]
    if rows and all(row[0] == str(n) and row[len(names) :] for n, row in enumerate(rows, 1)):
        rows = [row[1:] for row in rows]
    if separator in (" ", PADDING) and any(len(row) < len(names) for row in rows):
        raise _uneven(path)
    return [row + [""] * (len(names) - len(row)) for row in rows]


def _cells(path: str | Path, lines: list[str], separator: str) -> list[list[str]]:
    try:
        return [next(split_lines([line], separator)) for line in lines]
    except csv.Error:
        raise InputError(
            f"{path}: a line cannot be split into cells. Give one id a line."
        ) from None


def _uneven(path: str | Path) -> InputError:
    return InputError(
        f"{path}: its lines have different numbers of cells. Give one id a line, or a table with "
        "a column named IID."
    )


def _split(path: str | Path, lines: list[str], separator: str, people: People) -> list[list[str]]:
    """Rows of one width."""
    whole = [line.strip('"') for line in lines]
    # An id may hold a separator, and so may a number.
    if any(people.find(line) and re.search(r"[\s,;|]", line) for line in whole):
        return [[line] for line in whole]
    if separator == "\t" and not all("\t" in line for line in lines):
        separator = PADDING
    rows = _cells(path, lines, separator)
    numbered = [bool(re.search(r"\d", line)) for line in lines]
    if rows[1:] and not numbered[0] and all(numbered[1:]) and not any(map(people.find, rows[0])):
        rows = rows[1:]  # A title, or a header in words of the user's own.
    if len(set(map(len, rows))) > 1:
        raise _uneven(path)
    if len(rows) == 1 and sum(bool(people.find(cell)) for cell in set(rows[0]) - {"0"}) > 2:
        raise InputError(f"{path}: its one line has {len(rows[0])} cells. Give one id a line.")
    return rows


def _id_column(path: str | Path, rows: list[list[str]], people: People) -> int:
    """With no header, PLINK has the id second, and other lists have it first."""
    if not rows or not any(cell for row in rows for cell in row[1:2]):
        return 0
    seconds = [row[1] for row in rows]
    as_plink = [(row[0], name) for row in rows if (name := people.find(row[1], row[0]))]
    firsts = {name for row in rows if (name := people.find(row[0]))}
    # R and pandas write each row's number before it.
    numbers = [row[0] for row in rows if row[0]]
    counted = any(numbers == [str(n + start) for n in range(len(numbers))] for start in (0, 1))
    if as_plink and (counted or all(people.is_family_of(*pair) for pair in as_plink)):
        return 1
    if not firsts:
        is_id = as_plink or {_shape(_whole_number(cell)) for cell in seconds} & people.shapes
        if not is_id:
            people.refuse_altered(path, seconds, ())
        return int(bool(is_id))
    if firsts == {name for _, name in as_plink}:
        return 1
    if not as_plink and not people.shapes.issuperset(map(_shape, seconds)):
        return 0
    raise InputError(
        f"{path}: either of its first two columns could hold the people's ids. Add a header that "
        "names the right one IID."
    )
