"""A step's options as the words of its command, and back.

    --build=GRCh37              a value
    --chromosomes 21 22         a list
    --source.min-info=0.3       a field of a record, or a key of a mapping
    --fits 'fits.{0..63}.rec'   the files of 64 packs

The types are those of the step's `run`. Text that would be misread stands in JSON's quotes.
"""

import dataclasses
import inspect
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints
from urllib.parse import unquote

from twasflow.errors import InputError

# Without ranges, a job that gathers thousands of packs would pass the limit on a command's length.
_OF_A_PACK = re.compile(r"(.*[./])(\d+)\.rec", re.S)
_RANGE = re.compile(r"(.*[./])\{(\d+)\.\.(\d+)\}\.rec", re.S)
# An option's name, split at its dots, and its word or list of words.
Given = tuple[list[str], str | list[str]]


def as_words(options: dict[str, Any]) -> list[str]:
    """What is None, or a record's default, is left out."""
    given = {_dashed(name): value for name, value in options.items() if value is not None}
    return [word for name, value in given.items() for word in _words(f"--{name}", value, True)]


def _dashed(name: str) -> str:
    return name.replace("_", "-")


def _words(option: str, value: Any, is_typed: bool) -> Iterator[str]:
    if dataclasses.is_dataclass(value):
        own = _without_defaults(value)
        for name, each in own.items():
            yield from _words(f"{option}.{_dashed(name)}", each, is_typed)
        if not own:
            yield option
    elif isinstance(value, dict) and value:
        for key, each in value.items():
            escaped = key.replace("%", "%25").replace("=", "%3D")
            yield from _words(f"{option}.{escaped}", each, False)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for number, each in enumerate(value):
            yield from _words(f"{option}.{number}", each, is_typed)
    elif isinstance(value, list | dict):
        yield from (option, *_with_ranges([_word(each, is_typed) for each in value]))
    else:
        yield f"{option}={_word(value, is_typed)}"


def _without_defaults(record: Any) -> dict[str, Any]:
    found = {}
    for field in dataclasses.fields(record):
        factory: Any = field.default_factory
        default = field.default if factory is dataclasses.MISSING else factory()
        if getattr(record, field.name) != default:
            found[field.name] = getattr(record, field.name)
    return found


def _word(value: Any, is_typed: bool) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    is_plain = not (value.startswith(('"', "--")) or _RANGE.fullmatch(value))
    return value if is_plain and (is_typed or _value(value, Any) == value) else json.dumps(value)


def _with_ranges(words: list[str]) -> Iterator[str]:
    def run_of(place: int) -> tuple[str | None, int]:
        match = _OF_A_PACK.fullmatch(words[place])
        is_pack = match and str(int(match[2])) == match[2]
        return (match[1], int(match[2]) - place) if match and is_pack else (None, place)

    for (stem, offset), group in groupby(range(len(words)), run_of):
        first, *more = group
        yield f"{stem}{{{first + offset}..{more[-1] + offset}}}.rec" if more else words[first]


def from_words(words: Sequence[str], run: Callable[..., Any]) -> dict[str, Any]:
    """The keywords that `run` is given, and any others as plain words."""
    given: list[Given] = []
    for word in words:
        if word.startswith("--"):
            name, is_single, text = word[2:].partition("=")
            given.append((name.split("."), text if is_single else []))
        elif given and isinstance(listed := given[-1][1], list):
            listed += _expanded(word)
        else:
            raise InputError(f"{word!r} belongs to no option. Write a list as --option A B.")
    hints = get_type_hints(run)
    keywords = inspect.signature(run).parameters.values()
    may_be_none = (p.name for p in keywords if NoneType in get_args(hints.get(p.name)))
    return dict.fromkeys(may_be_none) | _fields(given, hints)


def _expanded(word: str) -> list[str]:
    if match := _RANGE.fullmatch(word):
        return [f"{match[1]}{pack}.rec" for pack in range(int(match[2]), int(match[3]) + 1)]
    return [word]


def _parts(given: list[Given]) -> dict[str, list[Given]]:
    """By the first part of their names."""
    found: dict[str, list[Given]] = {}
    for (first, *rest), words in given:
        found.setdefault(first.replace("-", "_"), []).append((rest, words))
    return found


def _fields(given: list[Given], hints: dict[str, Any]) -> dict[str, Any]:
    return {name: _typed(own, hints.get(name, Any)) for name, own in _parts(given).items()}


def _typed(given: list[Given], hint: Any) -> Any:
    if get_origin(hint) is UnionType and NoneType in get_args(hint):
        hint = get_args(hint)[0]
    kind, inner = get_origin(hint) or hint, (get_args(hint) or [Any])[-1]
    rest, words = given[-1]
    if dataclasses.is_dataclass(kind):
        return hint(**_fields([each for each in given if each[0]], get_type_hints(hint)))
    if kind is dict:
        return {unquote(".".join(key)): _typed([([], own)], inner) for key, own in given if key}
    if rest:
        return [_typed(own, inner) for own in _parts(given).values()]
    if kind in (list, Sequence):
        return [_value(word, inner) for word in ([words] if isinstance(words, str) else words)]
    if isinstance(words, str):
        return _value(words, hint)
    values = [_value(word, hint) for word in words]
    return values[0] if kind is not Any and len(values) == 1 else values


def _value(word: str, hint: Any) -> Any:
    if hint is str and not word.startswith('"'):
        return word
    try:
        return json.loads(word)
    except ValueError:
        return word
