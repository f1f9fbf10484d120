"""Rewrites a body's schema to describe what a caller passes for files, text and forms.

OpenAPI describes a file as a string, and an XML text as an object.
"""

from typing import Any

from agent_tools.registry import closed_object
from connected_services.request_bodies import FILE
from foundation import media_types
from foundation.media_types import Kind

_UNDESCRIBED_FORM = (
    "A form whose fields are not published, so they are sent unchecked. "
    "Give a field that wants JSON as JSON text."
)
_TEXT = {"type": "string"}
_INLINE = closed_object(dict.fromkeys(("name", "media_type", "text", "base64"), _TEXT), "name")
_FILE = closed_object(
    {FILE: {"description": "A file_id, or a file with text or base64.", "anyOf": [_TEXT, _INLINE]}},
    FILE,
)


def caller_schema(schema: Any, content_type: str) -> Any:
    kind, declared = media_types.kind_of(content_type), schema if isinstance(schema, dict) else {}
    if kind is Kind.FILE:
        return _as_file(declared)
    if kind is Kind.TEXT and media_types.is_well_formed(content_type):
        # The schema of what the text holds is all that tells a model what to write.
        inside = {} if declared.get("type") == "string" else {"contentSchema": declared}
        return (inside or declared) | _TEXT | {"contentMediaType": content_type}
    if kind in (Kind.FORM, Kind.MULTIPART) and not declared:
        return {"type": "object", "description": _UNDESCRIBED_FORM}
    return _multipart_schema(schema) if kind is Kind.MULTIPART else schema


def _multipart_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    if schema.get("format") == "binary":
        return _as_file(schema)
    shown = dict(schema)
    if "items" in schema:
        shown["items"] = _multipart_schema(schema["items"])
    if "properties" in schema:
        shown["properties"] = {
            name: _multipart_schema(each) for name, each in schema["properties"].items()
        }
    for keyword in schema.keys() & {"allOf", "anyOf", "oneOf"}:
        shown[keyword] = list(map(_multipart_schema, schema[keyword]))
    return shown


def _as_file(schema: dict[str, Any]) -> dict[str, Any]:
    return _FILE | {name: schema[name] for name in ("description", "nullable") if name in schema}
