"""An operation's required arguments with a blank for each value, so that a model can call it."""

import re
from collections.abc import Iterator
from typing import Any

from agent_tools import limits
from agent_tools.plain_schemas import plain_schema
from agent_tools.services.argument_schemas import input_schema
from agent_tools.services.mentions import Mentions
from connected_services.proto.contracts_pb2 import Operation
from connected_services.request_bodies import FILE
from foundation.limits import KIB
from foundation.refusals import invalid_arguments
from foundation.text import json_fits, json_text, one_line

Schema = dict[str, Any]

_OPENING = "<fill in: "
_A_FILE, _ANY_VALUE = "a file_id, or an object with name and text", "any value"
_TYPE = "(string|integer|number|boolean|array|object)"
WORD, CURSOR = f"{_OPENING}a word to look for>", f"{_OPENING}next_page.cursor>"
NUMBER = f"{_OPENING}integer>"
_ANY_BLANK = re.compile(
    f"{_OPENING}({_TYPE}( or {_TYPE})*|one of .+|{_A_FILE}|{_ANY_VALUE})>|{WORD}|{CURSOR}"
)


class _TooLarge(Exception):
    """The schema requires more values than could be shown."""


def for_search(operation: Operation, mentions: Mentions) -> dict[str, Any]:
    """Return a match's arguments to fill in and the names of the rest. Each is whole, or null."""
    schema = _to_fill(operation, mentions)
    shown = {"operation_arguments": _required(schema), "optional_arguments": _optional(schema)}
    return {
        name: value if json_fits(value, limits.SHOWN_ARGUMENT_BYTES) else None
        for name, value in shown.items()
    }


def refuse_any(arguments: dict[str, Any]) -> None:
    """Refuse a blank that came back as it was given. To a schema it is a valid string."""
    if path := next(_unfilled(arguments), None):
        name = one_line(".".join(path), KIB)
        message = f"`{name}` is still a blank. Put its value there."
        raise invalid_arguments(message, argument=name)


def _unfilled(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _unfilled(member, (*path, name))
    elif isinstance(value, list):
        for item in value:
            yield from _unfilled(item, path)
    elif isinstance(value, str) and _ANY_BLANK.fullmatch(value):
        yield path


def _to_fill(operation: Operation, mentions: Mentions) -> Schema:
    """Count what is mentioned as required, and any body with fields: few are really optional."""
    declared = plain_schema(input_schema(operation))["properties"]
    slots = {slot: _merged(schema) for slot, schema in declared.items()}
    for name, slot in slots.items():
        slot["required"] += mentions.among(operation, name, _settable(slot))
    needed = [name for name, slot in slots.items() if slot["required"]]
    if operation.body.required or _settable(slots.get("body", {})):
        needed.append("body")
    return {"properties": slots, "required": needed}


def _settable(schema: Schema) -> dict[str, Schema]:
    declared = schema.get("properties", {})
    return {name: _merged(each) for name, each in declared.items() if not each.get("readOnly")}


def _required(schema: Schema) -> Any:
    # Every value takes several bytes, so this stops early on a schema that cannot fit.
    allowance = iter(range(limits.SHOWN_ARGUMENT_BYTES))
    try:
        return _blank(schema, allowance) if schema["required"] else {}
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
    if schema["required"]:
        return {name: _blank(properties.get(name, {}), allowance) for name in schema["required"]}
    if properties:
        # A model would send `{}` as it is.
        return f"{_OPENING}object>"
    if types == ["array"]:
        return [_blank(schema.get("items", {}), allowance)]
    return f"{_OPENING}{' or '.join(types) or _ANY_VALUE}>"


def _optional(schema: Schema) -> dict[str, list[str]]:
    names = {
        slot: [name for name in _settable(each) if name not in each["required"]]
        for slot, each in schema["properties"].items()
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
