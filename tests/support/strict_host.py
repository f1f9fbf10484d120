"""What a strict host holds against a tool's schema."""

from jsonschema import Draft202012Validator

_NAMED = ("properties", "patternProperties", "dependentSchemas")
_VALUES = ("enum", "const", "default", "examples")
_KEYWORDS = {
    *Draft202012Validator.VALIDATORS,
    *("title", "description", "default", "examples", "readOnly", "writeOnly", "deprecated"),
    *("contentMediaType", "contentEncoding", "contentSchema", "then", "else"),
} - {"$ref"}


def objections(schema):
    meta = Draft202012Validator(
        Draft202012Validator.META_SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER
    )
    return [error.message for error in meta.iter_errors(schema)] or list(_faults(schema))


def _faults(schema):
    if isinstance(schema, list):
        for each in schema:
            yield from _faults(each)
    if not isinstance(schema, dict):
        return
    yield from (f"unknown keyword {keyword}" for keyword in schema.keys() - _KEYWORDS)
    properties = schema.get("properties", {})
    if "array" in schema.get("type", ()) and "items" not in schema:
        yield "an array without items"
    if "body" in properties and "type" not in properties["body"]:
        yield "an untyped body"
    for name in schema.get("required", []):
        if properties.get(name, {}).get("readOnly"):
            yield f"{name} is required and read-only"
    for keyword in schema.keys() - _VALUES:
        yield from _faults(list(schema[keyword].values()) if keyword in _NAMED else schema[keyword])
