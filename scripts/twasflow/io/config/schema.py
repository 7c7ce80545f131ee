"""Check a configuration against config/schema.yaml, and fill in its defaults."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import jsonschema
import numpy as np
import yaml

from twasflow.errors import InputError
from twasflow.io.config.spellings import Place, Spellings
from twasflow.io.text import suggest, ungrouped
from twasflow.locations import WORKFLOW_ROOT

_TYPES = {
    "object": "a mapping of keys to values",
    "array": "a list",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
}
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}


@cache
def load_schema() -> dict[str, Any]:
    return yaml.safe_load((WORKFLOW_ROOT / "config" / "schema.yaml").read_bytes())


def validate(
    config: Mapping[str, Any], spellings: Spellings, schema: dict[str, Any] | None = None
) -> tuple[dict[str, Any], list[str]]:
    """The configuration in the schema's types and with its defaults, and what is wrong with it."""
    schema = schema or load_schema()
    typed = _coerce(config, schema, (), spellings)
    errors = list(jsonschema.Draft202012Validator(schema).iter_errors(typed))
    # A misspelt key is also a missing one: say it once.
    misspelt = [error.path for error in errors if error.validator == "additionalProperties"]
    problems = [
        problem
        for error in errors
        if error.validator != "required" or error.path not in misspelt
        for problem in _explain(error)
    ]
    return typed, list(dict.fromkeys(problems))


def _coerce(value: Any, schema: dict[str, Any], place: Place, spellings: Spellings) -> Any:
    kind = schema.get("type")
    if isinstance(value, Mapping):
        is_expected = "object" in (kind or "")
        return _coerce_mapping(value, schema, place, spellings) if is_expected else dict(value)
    if isinstance(value, list | tuple):
        items = schema.get("items", {})
        return [_coerce(item, items, (*place, i), spellings) for i, item in enumerate(value)]
    if kind == "array":
        return [_coerce(value, schema["items"], place, spellings)]
    if kind in ("number", "integer"):
        return _number(value)
    if kind == "boolean":
        return {"true": True, "false": False}.get(str(value).lower(), value)
    if not isinstance(value, str):
        if (place, value) not in spellings.values and (value is None or isinstance(value, bool)):
            return value
        value = spellings.values.get((place, value), str(value))
    return {choice.lower(): choice for choice in schema.get("enum", [])}.get(value.lower(), value)


def _number(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    # PyYAML reads 1e-3 as text, and a sheet holds nothing else.
    if isinstance(value, str):
        try:
            value = float(ungrouped(value) if "," in value else value)
        except ValueError:
            return value
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _coerce_mapping(
    mapping: Mapping[Any, Any], schema: dict[str, Any], place: Place, spellings: Spellings
) -> dict[str, Any]:
    properties = schema.get("properties", {})
    typed = {}
    for key, value in mapping.items():
        name = key if isinstance(key, str) else spellings.keys.get((*place, key), str(key))
        if (key is None or isinstance(key, bool)) and (*place, key) not in spellings.keys:
            raise InputError(f"The config has a name that YAML reads as {key}. Put it in quotes.")
        if value is not None or name not in properties:
            inner = properties.get(name) or schema["additionalProperties"] or {}
            typed[name] = _coerce(value, inner, (*place, key), spellings)
    for name, inner in properties.items():
        if name not in typed and "default" in inner:
            typed[name] = _coerce(inner["default"], inner, (), Spellings())
    return typed


def _explain(error: jsonschema.ValidationError) -> list[str]:
    where = ".".join(part for part in error.path if isinstance(part, str))
    schema: Any = error.schema
    rule, limit, value = str(error.validator), error.validator_value, error.instance
    prefix = f"{where}." if where else ""
    if rule == "additionalProperties":
        return [
            f"unknown key `{prefix}{key}`. {suggest(key, schema['properties'])}"
            for key in value
            if key not in schema["properties"]
        ]
    if rule == "required":
        return [
            f"`{prefix}{key}` is missing. Add it: {schema['properties'][key]['description']}"
            for key in schema["required"]
            if key not in value
        ]
    if rule in ("minItems", "minProperties"):
        return [f"`{where}` is empty. Give at least one."]
    if rule == "enum":
        return [f"`{where}` cannot be {value!r}. Choose from: {', '.join(schema['enum'])}."]
    if rule == "type":
        wanted = _TYPES.get(str(limit), "one piece of text (in quotes if it has braces)")
    else:
        wanted = f"{_BOUNDS[rule]} {limit}"
    return [f"`{where}` must be {wanted}, not {value!r}."]
