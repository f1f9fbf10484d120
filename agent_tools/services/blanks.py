"""An operation's required arguments with a blank for each value, so that a model can call it."""

import re
from collections.abc import Iterator
from typing import Any

from agent_tools import limits
from agent_tools.plain_schemas import plain_schema
from connected_services.request_bodies import FILE
from foundation.refusals import invalid_arguments
from foundation.text import json_fits, json_text, levels

Schema = dict[str, Any]

_OPENING = "<fill in: "
_A_FILE, _ANY_VALUE = "a file_id, or an object with name and text", "any value"
_TYPE = "(string|integer|number|boolean|array|object)"
_ANY_BLANK = re.compile(f"{_OPENING}({_TYPE}( or {_TYPE})*|one of .+|{_A_FILE}|{_ANY_VALUE})>")


class _TooLarge(Exception):
    """The schema requires more values than could be shown."""


def for_search(input_schema: Schema) -> dict[str, Any]:
    """Return a match's required arguments and the names of the rest. Each is whole, or null."""
    schema = _to_fill(input_schema)
    shown = {"operation_arguments": _required(schema), "optional_arguments": _optional(schema)}
    return {
        name: value if json_fits(value, limits.SHOWN_ARGUMENT_BYTES) else None
        for name, value in shown.items()
    }


def may_be_in(arguments: Any) -> bool:
    return any(text.startswith(_OPENING) for text in _texts(arguments))


def refuse_any(request: dict[str, Any]) -> None:
    """Refuse a blank in a request that has no schema. Models copy a match's method and path too."""
    for name, value in request.items():
        if any(map(_ANY_BLANK.fullmatch, _texts(value))):
            message = f"A value in `{name}` is still a blank that search gave. Fill it in."
            raise invalid_arguments(message, argument=name)


def refuse_unfilled(arguments: Any, input_schema: Schema) -> None:
    """Refuse a blank that came back as it was given. To a schema it is a valid string."""
    blanks = _required(_to_fill(input_schema))
    if path := next(_unfilled(arguments, blanks, ()), None):
        name = ".".join(path)
        message = f"`{name}` is still the blank that search gave. Put its value there."
        raise invalid_arguments(message, argument=name)


def _texts(value: Any) -> Iterator[str]:
    return (item for level in levels(value) for item in level if isinstance(item, str))


def _to_fill(input_schema: Schema) -> Schema:
    """Count a body with required fields as required. Descriptions often forget to say so."""
    schema = plain_schema(input_schema)
    if _merged(schema["properties"].get("body", {}))["required"]:
        return schema | {"required": [*schema.get("required", []), "body"]}
    return schema


def _unfilled(given: Any, blank: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(given, dict) and isinstance(blank, dict):
        for name in blank:
            yield from _unfilled(given.get(name), blank[name], (*path, name))
    elif isinstance(given, list) and isinstance(blank, list):
        for item in given:
            yield from _unfilled(item, blank[0], path)
    elif isinstance(blank, str) and given == blank:
        yield path


def _required(schema: Schema) -> Any:
    # Every value takes several bytes, so this stops early on a schema that cannot fit.
    allowance = iter(range(limits.SHOWN_ARGUMENT_BYTES))
    try:
        return _blank(schema, allowance)
    except _TooLarge:
        return None


def _blank(schema: Schema, allowance: Iterator[int]) -> Any:
    if next(allowance, None) is None:
        raise _TooLarge
    schema = _merged(schema)
    properties, types = schema["properties"], _types(schema)
    if FILE in properties:
        return {FILE: f"{_OPENING}{_A_FILE}>"}
    choices = ", ".join(map(json_text, schema.get("enum", [])))
    if 0 < len(choices) <= limits.SHOWN_CHOICE_CHARS:
        return f"{_OPENING}one of {choices.replace(chr(34), chr(39))}>"
    if properties or types == ["object"]:
        return {name: _blank(properties.get(name, {}), allowance) for name in schema["required"]}
    if types == ["array"]:
        return [_blank(schema.get("items", {}), allowance)]
    return f"{_OPENING}{' or '.join(types) or _ANY_VALUE}>"


def _optional(schema: Schema) -> dict[str, list[str]]:
    slots = {slot: _merged(each) for slot, each in schema["properties"].items()}
    names = {
        slot: [
            name
            for name, declared in each["properties"].items()
            if name not in each["required"] and not declared.get("readOnly")
        ]
        for slot, each in slots.items()
    }
    return {slot: each for slot, each in names.items() if each}


def _merged(schema: Schema) -> Schema:
    """Fold every `allOf` branch, and the first of the alternatives, into the schema."""
    alternatives = [each for each in schema.get("anyOf", []) if each.get("type") != "null"]
    merged: Schema = {}
    properties: Schema = {}
    required: list[str] = []
    for part in (*map(_merged, [*schema.get("allOf", []), *alternatives[:1]]), schema):
        merged |= part
        properties |= part.get("properties", {})
        required += part.get("required", [])
    sent = (name for name in required if not properties.get(name, {}).get("readOnly"))
    return merged | {"properties": properties, "required": list(dict.fromkeys(sent))}


def _types(schema: Schema) -> list[str]:
    declared = schema.get("type", [])
    return [
        each for each in ([declared] if isinstance(declared, str) else declared) if each != "null"
    ]
