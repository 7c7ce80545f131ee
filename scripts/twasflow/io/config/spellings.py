"""What loading YAML loses: keys given twice, and the spelling of names such as 007 or no."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from twasflow.errors import InputError
from twasflow.io.text import open_text

# The keys and list indices that lead to a value, as YAML loads them.
Place = tuple[Hashable, ...]
_MERGE = "tag:yaml.org,2002:merge"
_MAX_DEPTH = 6
_MAX_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Spellings:
    keys: dict[Place, str] = field(default_factory=dict)
    # Keyed by the loaded value too, since the command line may have replaced it.
    values: dict[tuple[Place, Hashable], str] = field(default_factory=dict)
    # Each file's content.
    documents: list[Any] = field(default_factory=list)


def read_spellings(paths: Sequence[Path]) -> Spellings:
    """Load the files, note how they spell each key and value, and refuse a key given twice."""
    spellings = Spellings()
    for path in paths:
        with open_text(path) as stream:
            text = stream.read(_MAX_CHARACTERS + 1)
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"{path} is no config: it has over {_MAX_CHARACTERS:,} characters.")
        try:
            # JSON may be indented with tabs, which YAML refuses.
            loader = yaml.SafeLoader(text.replace("\t", " ") if text[:1] == "{" else text)
            node = loader.get_single_node()
            _walk(path, loader, node, (), spellings)
            spellings.documents.append(node and loader.construct_document(node))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            # PyYAML's own message quotes the file, which may be a list of people given by mistake.
            mark = getattr(error, "problem_mark", None)
            where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
            problem = getattr(error, "problem", None) or "it cannot be read"
            raise InputError(f"{path}: this is not valid YAML: {problem}{where}.") from None
    return spellings


def _walk(path: Path, loader: Any, node: Any, place: Place, spellings: Spellings) -> None:
    if len(place) > _MAX_DEPTH:
        raise InputError(
            f"{path}: line {node.start_mark.line + 1} is nested too deeply to be a setting."
        )
    if isinstance(node, yaml.ScalarNode):
        spellings.values[place, loader.construct_object(node)] = node.value
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            _walk(path, loader, item, (*place, index), spellings)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[Hashable, int] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if key_node.tag == _MERGE:
                many = isinstance(value_node, yaml.SequenceNode)
                for merged in value_node.value if many else [value_node]:
                    _walk(path, loader, merged, place, spellings)
                continue
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{path}: the key on line {line} is not a name. Quote it.")
            key = loader.construct_object(key_node)
            if earlier := lines.get(key) or lines.get(key_node.value):
                raise InputError(
                    f"{path}: the key {key_node.value!r} on line {line} is a duplicate of the one "
                    f"on line {earlier}, which YAML would drop. Rename, quote or merge them."
                )
            lines[key] = lines[key_node.value] = line
            spellings.keys[*place, key] = key_node.value
            _walk(path, loader, value_node, (*place, key), spellings)
