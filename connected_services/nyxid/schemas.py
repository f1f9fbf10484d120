"""Which published JSON Schemas are admitted."""

import json
from collections.abc import Callable
from typing import Any

from connected_services import limits
from foundation.limits import ARGUMENT_DEPTH
from foundation.numbers import is_number
from foundation.text import is_deeper_than

_TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")
_BRANCHES = ("allOf", "anyOf", "oneOf")
_SUBSCHEMAS = ("items", "additionalProperties")
_MODIFIERS = ("nullable", "readOnly")
# A schema level takes two levels of JSON, and its examples and defaults may take more.
_JSON_DEPTH = 2 * limits.SCHEMA_DEPTH + ARGUMENT_DEPTH
_TOO_DEEP = "a schema holds a value that is nested too deeply"
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


class ContractError(Exception):
    """One catalog entry cannot be modelled safely. Its text completes "cannot be offered: …"."""

    def __init__(self, code: str, reason: str, can_be_delegated: bool = True) -> None:
        super().__init__(reason)
        self.code, self.can_be_delegated = code, can_be_delegated


def _is_type(value: Any) -> bool:
    return all(name in _TYPES for name in (value if _is_list(value) else [value]))


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0


# The keywords that are enforced, and the shape each must have. Others are left to the provider.
KEYWORD_SHAPES: dict[str, Callable[[Any], bool]] = {
    "type": _is_type,
    "enum": _is_list,
    "required": lambda names: isinstance(names, list) and all(isinstance(n, str) for n in names),
    "properties": lambda properties: isinstance(properties, dict),
    "items": lambda schema: isinstance(schema, dict | bool),
    "additionalProperties": lambda schema: isinstance(schema, dict | bool),
    **dict.fromkeys(_BRANCHES, _is_list),
    **dict.fromkeys(
        ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"), is_number
    ),
}


def admitted_schema_json(schema: Any) -> str:
    _check(schema, depth=1)
    try:
        text = _ENCODER.encode(schema).encode().decode()
    except RecursionError as error:
        raise _unsupported(_TOO_DEEP) from error
    except ValueError as error:
        raise _unsupported("a schema holds a value that is not valid JSON") from error
    # Few schemas have enough brackets to be worth a walk.
    if text.count("{") + text.count("[") > _JSON_DEPTH and is_deeper_than(schema, _JSON_DEPTH):
        raise _unsupported(_TOO_DEEP)
    return text


def _check(schema: Any, depth: int) -> None:
    if isinstance(schema, bool):
        return
    if not isinstance(schema, dict):
        raise _unsupported("a schema is not an object")
    if depth > limits.SCHEMA_DEPTH:
        raise _unsupported(f"a schema is nested deeper than {limits.SCHEMA_DEPTH} levels")
    if "$ref" in schema:
        raise _unsupported("a schema refers to itself or has an unresolved $ref")
    for keyword, value in schema.items():
        if keyword in KEYWORD_SHAPES and not KEYWORD_SHAPES[keyword](value):
            raise _unsupported(f"a schema has a malformed `{keyword}`")
    for child in _children(schema):
        _check(child, depth + 1)


def _children(schema: dict[str, Any]) -> list[Any]:
    children = list(schema.get("properties", {}).values())
    children += [schema[name] for name in _SUBSCHEMAS if name in schema]
    for name in _BRANCHES:
        children += schema.get(name, [])
    return children


def enforced_part(schema: Any) -> Any:
    """An admitted schema without what would steer a validator, such as `$schema` and `$id`."""
    if isinstance(schema, bool):
        # jsonschema loses the path of a value that fails `false`.
        return {} if schema else {"enum": []}
    kept = {name: schema[name] for name in (*KEYWORD_SHAPES, *_MODIFIERS) if name in schema}
    for name in kept.keys() & _SUBSCHEMAS:
        is_closed = name == "additionalProperties" and kept[name] is False
        kept[name] = False if is_closed else enforced_part(kept[name])
    for name in kept.keys() & _BRANCHES:
        kept[name] = [enforced_part(branch) for branch in kept[name]]
    if "properties" in kept:
        kept["properties"] = {key: enforced_part(sub) for key, sub in kept["properties"].items()}
    if "prefixItems" in schema:
        kept.pop("items", None)
    if "patternProperties" in schema:
        kept.pop("additionalProperties", None)
    return kept


def _unsupported(reason: str) -> ContractError:
    return ContractError("UNSUPPORTED_SCHEMA", reason)
