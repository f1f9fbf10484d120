"""The schema of an operation's arguments, as a caller passes them."""

import json
from typing import Any

from agent_tools.registry import closed_object
from connected_services.admission.typed import SLOT_OF_LOCATION
from connected_services.proto.contracts_pb2 import Operation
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


def input_schema(operation: Operation) -> dict[str, Any]:
    """The schema of `operation_arguments`, with only the slots that the operation uses."""
    slots, required = {}, []
    for location, slot in SLOT_OF_LOCATION.items():
        if declared := [p for p in operation.parameters if p.location == location]:
            needed = [p.name for p in declared if p.required]
            slots[slot] = closed_object({p.name: _schema(p) for p in declared}, *needed)
            required += [slot] if needed else []
    if operation.HasField("body"):
        body = operation.body
        slots["body"] = caller_schema(json.loads(body.schema_json), body.content_type)
        required += ["body"] if body.required else []
    return closed_object(slots, *required)


def _schema(parameter: Operation.Parameter) -> Any:
    schema = json.loads(parameter.schema_json)
    if parameter.description and isinstance(schema, dict):
        schema["description"] = parameter.description
    return schema


def caller_schema(schema: Any, content_type: str) -> Any:
    """Rewrite a body's schema to describe what a caller passes for files, text and forms.

    OpenAPI describes a file as a string, and an XML text as an object.
    """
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
