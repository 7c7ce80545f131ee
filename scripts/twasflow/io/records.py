"""Records on disk, by the names of their fields.

A record is a dataclass whose fields are arrays, numbers, text, None, other records, and lists or
dicts of those. It is stored as a line of JSON and its arrays' bytes, under one checksum. An .npz
holds the same, but takes several times as long over thousands of records of small arrays.
"""

import dataclasses
import json
import os
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from types import UnionType
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints

import numpy as np

# The bytes of the description and of the arrays, and their checksum. Zeros end the file.
_HEAD = struct.Struct("<QQI")
_ALIGNMENT = 64

Content = tuple[Any, np.ndarray]


def write(stream: BinaryIO, record: Any) -> None:
    data = bytearray()
    description = json.dumps(_describe(record, data)).encode()
    stream.write(_HEAD.pack(len(description), len(data), zlib.crc32(data, zlib.crc32(description))))
    stream.write(description)
    stream.write(data)


def close(stream: BinaryIO) -> None:
    stream.write(_HEAD.pack(0, 0, 0))


def heads(stream: BinaryIO) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each record's place and head, with the stream just past that. EOFError if it is cut off."""
    start, size = stream.tell(), os.fstat(stream.fileno()).st_size
    while len(head := stream.read(_HEAD.size)) == _HEAD.size:
        if not any(head) and stream.tell() == size:
            return
        n_description, n_data, _ = fields = _HEAD.unpack(head)
        stop = stream.tell() + n_description + n_data
        if not n_description or stop > size:
            break
        yield start, fields
        start = stream.seek(stop)
    raise EOFError


def contents(stream: BinaryIO, skip: int = 0) -> Iterator[Content]:
    """Raises EOFError or ValueError where the file is cut off or altered."""
    for _, (n_description, n_data, checksum) in islice(heads(stream), skip, None):
        description, data = stream.read(n_description), np.empty(n_data, np.uint8)
        stream.readinto(data.data)  # type: ignore[attr-defined]
        if zlib.crc32(data.data, zlib.crc32(description)) != checksum:
            raise ValueError("wrong checksum")
        yield json.loads(description), data


def _describe(value: Any, data: bytearray) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise TypeError("an array of objects cannot be stored")
        data += bytes(-len(data) % _ALIGNMENT)
        start, order = len(data), "F" if value.flags.fnc else "C"
        data += value.tobytes("A")
        return {"array": [value.dtype.str, value.shape, order, start]}
    if dataclasses.is_dataclass(value):
        kind: Any = type(value)
        fields = {name: _describe(getattr(value, name), data) for name in _fields(kind)}
        return {"record": type(value).__name__, "fields": fields}
    if isinstance(value, dict):
        return {"dict": {name: _describe(item, data) for name, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_describe(item, data) for item in value]
    return value.item() if isinstance(value, np.generic) else value


@cache
def _fields(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def decode(value: Any, data: np.ndarray, kind: Any) -> Any:
    """Of a Content. Raises ValueError where the names or types are not those of `kind`."""
    try:
        return _decoder(kind)(value, data)
    except (KeyError, TypeError) as error:
        raise ValueError(f"not a {kind}") from error


@cache
def _decoder(kind: Any) -> Callable[[Any, np.ndarray], Any]:
    """Made once for each type. It raises KeyError or TypeError at a value of another."""
    origin, parts = get_origin(kind), get_args(kind)

    def array(value: Any, data: np.ndarray) -> np.ndarray:
        dtype, shape, order, start = value["array"]
        return np.ndarray(shape, dtype, data, start, None, order)

    def record(value: Any, data: np.ndarray) -> Any:
        stored = value["fields"]
        if value["record"] != kind.__name__ or len(stored) != len(fields):
            raise TypeError
        return kind(**{name: own(stored[name], data) for name, own in fields})

    def union(value: Any, data: np.ndarray) -> Any:
        for option in parts[:-1]:
            with suppress(KeyError, TypeError):
                return _decoder(option)(value, data)
        return _decoder(parts[-1])(value, data)

    def sequence(value: Any, data: np.ndarray) -> Any:
        if type(value) is not list:
            raise TypeError
        own = _decoder(parts[0])
        return origin([own(item, data) for item in value])

    def mapping(value: Any, data: np.ndarray) -> Any:
        return {key: _decoder(parts[1])(item, data) for key, item in value["dict"].items()}

    def plain(value: Any, data: np.ndarray) -> Any:
        if type(value) is not kind and not (kind is float and type(value) is int):
            raise TypeError
        return value

    if hasattr(kind, "__dataclass_fields__"):
        fields = [(name, _decoder(own)) for name, own in _fields(kind).items()]
        return record
    by_origin = {UnionType: union, list: sequence, tuple: sequence, dict: mapping}
    return array if kind is np.ndarray else by_origin.get(origin, plain)
