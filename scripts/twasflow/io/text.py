"""Text tables as people save them: any common separator, titles, comments, a BOM, gzip."""

import csv
import difflib
import gzip
import io
import os
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from twasflow.errors import InputError

# The separator of a file whose columns are aligned with runs of spaces and tabs.
PADDING = "padding"
MAX_LINE_LENGTH = 10_000_000
# Tables of real data shrink 3 to 30 times. Only a file's first megabytes may shrink by any factor.
MAX_EXPANSION, _FREE_BYTES = 100, 32_000_000
# For a table that is held in memory as text.
MAX_HELD_BYTES, MAX_HELD_LINES = 200_000_000, 2_000_000
# A whole number with its thousands marked, such as 1,234 or 1.234.567.
GROUPED_NUMBER = "^[+-]?[1-9][0-9]{0,2}([,.' \xa0\u202f][0-9]{3})+$"
_NUMBER = re.compile(r"(?i)[+-]?\d+([.,]\d+)?(e[+-]?\d+)?")
_SEPARATORS = ("\t", ";", ",", "|", " ", PADDING)
_SAMPLE_LINES = 60
_BUFFER_BYTES = 1 << 18
# The empty block that closes every bgzip file.
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    # The header's line number, from 1.
    line: int


class _BoundedLines(io.RawIOBase):
    """Stops at an endless line or an endless gzip before any reader has had to hold it."""

    def __init__(
        self, path: str | Path, stream: io.BufferedIOBase, longest: int, packed: BinaryIO | None
    ) -> None:
        self._path, self._stream, self._longest, self._packed = path, stream, longest, packed
        self._length = self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), _BUFFER_BYTES))
        last = data.rfind(b"\n")
        last = last if last >= 0 else data.rfind(b"\r")
        self._length = len(data) - last - 1 + (self._length if last < 0 else 0)
        if self._length > self._longest:
            raise InputError(
                f"{self._path}: it has a line of over {self._longest:,} characters, which is the "
                "limit. Check that this is the right file, and that it has line ends."
            )
        self._size += len(data)
        if self._packed and self._size > max(_FREE_BYTES, MAX_EXPANSION * self._packed.tell()):
            raise InputError(
                f"{self._path}: the gzip file expands over {MAX_EXPANSION} times, which is the "
                "limit. Check that this is the right file. If it is, decompress it."
            )
        buffer[: len(data)] = data
        return len(data)


def bounded_lines(
    path: str | Path,
    stream: io.BufferedIOBase,
    longest: int = MAX_LINE_LENGTH,
    packed: BinaryIO | None = None,
) -> BinaryIO:
    """`packed` is the compressed file that `stream` expands."""
    return io.BufferedReader(_BoundedLines(path, stream, longest, packed), _BUFFER_BYTES)


@contextmanager
def open_bytes(path: str | Path, longest_line: int = MAX_LINE_LENGTH) -> Iterator[BinaryIO]:
    """Open lines of bytes, gzipped or not. Whatever stops them being read is an InputError."""
    try:
        with open(path, "rb") as raw:
            start = raw.peek(16)[:16]
            if start[12:14] == b"BC" and start[:4] == _BGZIP_END[:4]:
                # bgzip writes whole members, so gzip itself cannot see a cut between two.
                raw.seek(max(0, os.path.getsize(path) - len(_BGZIP_END)))
                if raw.read() != _BGZIP_END:
                    raise EOFError
                raw.seek(0)
            binary = gzip.GzipFile(fileobj=raw) if start[:2] == b"\x1f\x8b" else raw
            # Longer lines are those of genotypes, which may rightly shrink by any factor.
            bounded = binary is not raw and longest_line <= MAX_LINE_LENGTH
            yield bounded_lines(path, binary, longest_line, raw if bounded else None)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(
            f"{path}: the gzip file is truncated or damaged. Download or copy it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """As `open_bytes`, for UTF-8."""
    try:
        with open_bytes(path) as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as "
            '"CSV UTF-8"), plain or gzipped.'
        ) from None


def refuse_large(path: str | Path) -> None:
    """Stop at a file that is too large to hold as rows of text, before any is held."""
    size = lines = 0
    with open_bytes(path) as stream:
        while data := stream.read(_BUFFER_BYTES):
            size, lines = size + len(data), lines + max(data.count(b"\n"), data.count(b"\r"))
            if size > MAX_HELD_BYTES or lines > MAX_HELD_LINES:
                raise InputError(
                    f"{path}: it holds over {MAX_HELD_BYTES // 10**6} MB or {MAX_HELD_LINES:,} "
                    "lines of text, the limit for such a table. Check that this is the right file."
                )


@lru_cache(4096)
def column_key(name: str) -> str:
    """A column's name without letter case and punctuation: `#P-value` gives `pvalue`."""
    return "".join(filter(str.isalnum, name.casefold()))


def find_column(path: str | Path, names: Sequence[str], *wanted: str) -> str | None:
    """The first of `wanted` among `names`, as written there; an exact spelling wins."""
    for name in wanted:
        found = [have for have in names if have == name] or [
            have for have in names if have and column_key(have) == column_key(name)
        ]
        if len(found) > 1:
            raise InputError(
                f"{path}: {len(found)} columns are named {name!r}. Rename or remove all but one."
            )
        if found:
            return found[0]
    return None


def find_columns(
    path: str | Path, names: Sequence[str], spellings: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """The column of each role that has one."""
    found = {role: find_column(path, names, *wanted) for role, wanted in spellings.items()}
    return {role: name for role, name in found.items() if name}


def named_column(path: str | Path, names: Sequence[str], wanted: str) -> str | None:
    """The column that `columns:` gives by its name or its number; "" for `none`."""
    if found := find_column(path, names, wanted):
        return found
    if wanted.isdecimal() and 0 < int(wanted[:9]) <= len(names):
        return names[int(wanted) - 1] or None
    return "" if wanted.casefold() == "none" else None


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    by_case = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name.casefold(), by_case, n=1):
        return f"Did you mean {by_case[nearest[0]]!r}?"
    listed = list(by_case.values())
    more = ", ..." if len(listed) > 20 else ""
    return f"Choose from: {', '.join(listed[:20])}{more}." if listed else "None is defined."


def ungrouped(whole_number: str) -> str:
    is_grouped = re.match(GROUPED_NUMBER, whole_number)
    return re.sub(r"[^\d-]", "", whole_number) if is_grouped else whole_number


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == PADDING:
        lines = (line.replace("\t", " ").strip() for line in lines)
    delimiter = " " if separator == PADDING else separator
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=separator != " "):
        yield list(map(str.strip, cells))


def _trimmed(cells: list[str]) -> list[str]:
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return cells[:width]


def _is_filler(line: str) -> bool:
    """Blank lines, comments, rules such as ---, and the `sep=;` that Excel reads."""
    return line.startswith(("##", "sep=")) or not line.strip(' \t\n\xa0,;|"-=')


def _sample(path: str | Path) -> list[tuple[int, str]]:
    with open_text(path) as stream:
        sample, size = [], 0
        for number, line in enumerate(stream, 1):
            if not _is_filler(line):
                sample.append((number, line))
                size += len(line)
            if len(sample) == _SAMPLE_LINES or (size > MAX_LINE_LENGTH and sample[2:]):
                break
    if not sample:
        raise InputError(f"{path}: the file is empty. Check the program or download that made it.")
    if any("\0" in line for _, line in sample):
        raise InputError(
            f"{path}: this is not a text table: it has NUL bytes. Save it as UTF-8 text, plain or "
            "gzipped."
        )
    return sample


def _try_separator(
    sample: list[tuple[int, str]], separator: str, known: set[str]
) -> tuple[tuple[bool, float, int], Header]:
    """The header that this separator implies, and how well it explains the sample."""
    try:
        rows = [next(split_lines([line], separator)) or [""] for _, line in sample]
    except csv.Error:
        return (False, 0, -1), Header([], separator, sample[0][0])
    hits = [len(known.intersection(map(column_key, set(row)))) for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    if max(hits):
        # A title may hold a column's name, but it is narrower than the table.
        index = max(range(len(rows)), key=lambda i: (hits[i], filled[i] >= usual))
    else:
        wide = (i for i, count in enumerate(filled) if count >= usual and rows[i][0][:2] != "# ")
        index = next((i for i in wide if rows[i][0] != "#"), 0)
    names, body = _trimmed(rows[index]), rows[index + 1 :]
    unnamed = not all(names)
    if max(hits) and _has_row_names(names, body):
        names = ["", *names]
    fitting = sum(len(_trimmed(row)) <= len(names) <= len(row) for row in body)
    fit = fitting / len(body) if body else 1
    # Single spaces are only told from padding by every cell being in its place.
    if len(names) < 2 or fit < 0.5 or (separator == " " and (fit < 1 or unnamed)):
        fit = 0
    score = (hits[index] > 0, fit, hits[index])
    return score, Header(names, separator, sample[index][0])


def _has_row_names(names: list[str], body: list[list[str]]) -> bool:
    """R's write.table starts each row with its name, and gives that column no name of its own.

    Row names are row numbers, unless they repeat a cell: otherwise any name may be the missing one.
    """
    body = [row for row in body if row != names]
    if not body or any(len(row) != len(names) + 1 for row in body) or not any(r[-1] for r in body):
        return False
    distinct = len({row[0] for row in body}) == len(body)
    return distinct and all(row[0].isdecimal() or row[0] in row[1:] for row in body)


def find_header(path: str | Path, known: Collection[str] = ()) -> Header:
    """Find the separator and the header. Names that it may hold tell it from a title above it."""
    sample = _sample(path)
    keys = {column_key(name) for name in known} - {""}
    text = "".join(line for _, line in sample)
    possible = [mark for mark in _SEPARATORS if mark in text or mark in ("\t", PADDING)]
    tries = [_try_separator(sample, separator, keys) for separator in possible]
    return max(tries, key=lambda attempt: attempt[0])[1]


def find_header_or_number(path: str | Path, known: Collection[str]) -> tuple[Header, list[str]]:
    """For a table of numbers, which may have no header: its columns are then named by number.

    With the header comes the first row of such a table, or else nothing.
    """
    header = find_header(path, known)
    numbers = [name for name in header.names if _NUMBER.fullmatch(name)]
    if all(map(str.isdecimal, numbers)) and 4 * len(numbers) < len(header.names):
        return header, []
    header = find_header(path)
    names = [f"column {place}" for place in range(1, len(header.names) + 1)]
    return Header(names, header.separator, header.line - 1), header.names


def is_numbered(names: Sequence[str]) -> bool:
    return names[:1] == ["column 1"]


def fit_rows(
    path: str | Path, lines: Iterable[str], header: Header, after: int, ragged: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Number the lines that follow line `after`, and split each into one cell per column."""
    width, number = len(header.names), after

    def numbered() -> Iterator[str]:
        nonlocal number
        for line in lines:
            number += 1
            if not _is_filler(line) and not line.startswith("# "):
                yield line

    try:
        for cells in split_lines(numbered(), header.separator):
            if not cells:  # Only blanks of a rarer kind.
                continue
            if len(cells) != width:
                if cells[0].startswith("#") or ["", *cells] == header.names:
                    continue
                may_be_short = ragged and header.separator not in (" ", PADDING)
                if any(cells[width:]) or (len(cells) < width and not may_be_short):
                    raise InputError(
                        f"{path}: line {number} has {len(cells)} cells, but line "
                        f"{header.line} has {width}. Check that the file is not truncated, that "
                        "every column has a name (from R, write with row.names = FALSE), and that "
                        "missing values are written as NA."
                    )
                cells = (cells + [""] * width)[:width]
            if cells != header.names:  # Files joined end to end repeat their header.
                yield number, cells
    except csv.Error:
        raise InputError(f"{path}: a quote before line {number} is never closed.") from None


def read_rows(
    path: str | Path, header: Header, ragged: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells below the header. With `ragged`, rows may omit their last cells."""
    with open_text(path) as stream:
        yield from fit_rows(path, islice(stream, header.line, None), header, header.line, ragged)


def no_rows(path: str | Path) -> InputError:
    return InputError(f"{path}: there is a header but no rows. Check the program that made it.")
