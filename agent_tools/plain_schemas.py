"""A schema as it is shown to a host: JSON Schema 2020-12, with none of OpenAPI's dialect.

A strict host refuses a whole list of tools over one keyword that it does not know or that is
malformed. Calls are checked, and digests computed, on the schema as it was published.
"""

import re
from collections.abc import Callable
from typing import Any

from connected_services.nyxid.schemas import KEYWORD_SHAPES
from foundation.text import compact_json

Schema = dict[str, Any]

_ANY_TYPE = ["object", "array", "string", "number", "boolean", "null"]
_PATTERN_CHARS = 1000
_ONE_SCHEMA = (
    *("items", "additionalProperties", "propertyNames", "contains", "contentSchema"),
    *("not", "if", "then", "else"),
)
_LISTED_SCHEMAS = ("allOf", "anyOf", "oneOf", "prefixItems")
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_TEXTS = ("title", "description", "format", "contentMediaType", "contentEncoding")
_FLAGS = ("readOnly", "writeOnly", "deprecated", "uniqueItems")
_EXCLUSIVE = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_is_number = KEYWORD_SHAPES["minimum"]


def _is_pattern(value: Any) -> bool:
    if not isinstance(value, str) or len(value) > _PATTERN_CHARS:
        return False
    try:
        re.compile(value)
    except (re.error, OverflowError, RecursionError):
        return False
    return True


# Any other keyword is left out, and so is one of these with another shape.
_SHAPES: dict[str, Callable[[Any], bool]] = {
    **KEYWORD_SHAPES,
    **dict.fromkeys(_ONE_SCHEMA, KEYWORD_SHAPES["items"]),
    **dict.fromkeys(_LISTED_SCHEMAS, KEYWORD_SHAPES["allOf"]),
    **dict.fromkeys(_NAMED_SCHEMAS, KEYWORD_SHAPES["properties"]),
    **dict.fromkeys(_COUNTS, lambda value: _is_number(value) and value >= 0 and value % 1 == 0),
    **dict.fromkeys(_TEXTS, lambda value: isinstance(value, str)),
    **dict.fromkeys(_FLAGS, lambda value: isinstance(value, bool)),
    **dict.fromkeys(_EXCLUSIVE, _is_number),
    **dict.fromkeys(("const", "default"), lambda value: True),
    # Without what it refers to, either would say something else.
    **dict.fromkeys(
        ("not", "if"),
        lambda value: isinstance(value, dict) and b'"$ref"' not in compact_json(value),
    ),
    "patternProperties": lambda value: isinstance(value, dict) and all(map(_is_pattern, value)),
    "examples": lambda value: isinstance(value, list),
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "pattern": _is_pattern,
}


def plain_schema(schema: Any) -> Schema:
    # MCP wants an object for each property, and a client refuses the whole list over one `true`.
    if not isinstance(schema, dict):
        return {"not": {}} if schema is False else {}
    plain = {
        keyword: _keyword_value(keyword, value)
        for keyword, value in schema.items()
        if keyword in _SHAPES and _SHAPES[keyword](value)
    }
    for exclusive, inclusive in _EXCLUSIVE.items():
        if schema.get(exclusive) is True and inclusive in plain:
            plain[exclusive] = plain.pop(inclusive)
    if "example" in schema:
        plain.setdefault("examples", [schema["example"]])
    # A call is checked that way too, because the branches can overlap.
    if "oneOf" in plain and "anyOf" not in plain:
        plain["anyOf"] = plain.pop("oneOf")
    # It would refuse the names that the patterns allowed.
    if "patternProperties" in schema and "patternProperties" not in plain:
        plain.pop("additionalProperties", None)
    if "required" in plain:
        plain["required"] = [n for n in plain["required"] if not _is_read_only(schema, n)]
    return _with_items(_or_null(plain) if schema.get("nullable") is True else plain)


def _keyword_value(keyword: str, value: Any) -> Any:
    if keyword in _NAMED_SCHEMAS:
        named = {name: plain_schema(each) for name, each in value.items()}
        if keyword == "properties" and "body" in named:
            named["body"] = _with_type(named["body"])
        return named
    if keyword in _LISTED_SCHEMAS:
        return [plain_schema(each) for each in value]
    if keyword == "additionalProperties" and isinstance(value, bool):
        return value
    if keyword in ("type", "required") and isinstance(value, list):
        return list(dict.fromkeys(value))
    return plain_schema(value) if keyword in _ONE_SCHEMA else value


def _is_read_only(schema: Schema, name: str) -> bool:
    # OpenAPI requires a readOnly property in responses only.
    properties = schema.get("properties")
    declared = properties.get(name) if isinstance(properties, dict) else None
    return isinstance(declared, dict) and bool(declared.get("readOnly"))


def _or_null(schema: Schema) -> Schema:
    if schema.keys() & {"allOf", "oneOf"}:
        return {"anyOf": [_with_items(schema), {"type": "null"}]}
    if "type" in schema and "null" not in _declared_types(schema):
        schema["type"] = [*_declared_types(schema), "null"]
    for keyword, null in (("enum", None), ("anyOf", {"type": "null"})):
        if keyword in schema and null not in schema[keyword]:
            schema[keyword] = [*schema[keyword], null]
    return schema


def _with_type(body: Schema) -> Schema:
    """Give a body's schema an explicit `type`."""
    # Without one, a host refuses the tool, or a model writes the body as a string.
    types = _possible_types(body)
    return _with_items({"type": types[0] if len(types) == 1 else types} | body)


def _possible_types(schema: Schema) -> list[str]:
    if "type" in schema:
        return _declared_types(schema)
    for types in map(_possible_types, schema.get("allOf", [])):
        if types != _ANY_TYPE:
            return types
    if "properties" in schema:
        return ["object"]
    branches = [_possible_types(branch) for branch in schema.get("anyOf", [])]
    if not branches or _ANY_TYPE in branches:
        return list(_ANY_TYPE)
    return list(dict.fromkeys(name for types in branches for name in types))


def _declared_types(schema: Schema) -> list[str]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]


def _with_items(schema: Schema) -> Schema:
    is_bare = "array" in _declared_types(schema) and "items" not in schema
    return schema | {"items": {}} if is_bare else schema
