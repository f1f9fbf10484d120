import json
from typing import Any

from agent_tools import shapes
from agent_tools.plain_schemas import plain_schema
from agent_tools.registry import Arguments, Context, Reply, Tool, closed_object
from agent_tools.services.inventory import IDENTIFIER
from agent_tools.services.search import operation_summary
from connected_services.admission.profiles import Profiles
from connected_services.admission.targets import resolve_instance
from connected_services.admission.typed import SLOT_OF_LOCATION
from connected_services.nyxid.catalog import read_catalog
from connected_services.proto.contracts_pb2 import Operation
from connected_services.request_bodies import FILE
from foundation import media_types
from foundation.media_types import Kind
from foundation.shapes import FLAG, OBJECT, TEXT, list_of, object_of, or_null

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


def describe_operation(context: Context, arguments: Arguments) -> Reply:
    caller = context.caller
    instance = resolve_instance(caller.inventory, arguments["user_service_id"])
    operation = read_catalog(caller.credential).operation(instance, arguments["operation_id"])
    profiles = Profiles(caller.subject)
    return Reply(
        {
            **operation_summary(instance, profiles.with_minimum_risk(instance, operation)),
            "description": operation.description,
            "operation_digest": operation.digest,
            "input_schema": plain_schema(input_schema(operation)),
            "request_content_type": operation.body.content_type or None,
            "response_content_types": list(operation.response_content_types),
            "returns": "projection" if profiles.only_reads(instance, operation) else "receipt",
            "returns_file": operation.binary_response,
        }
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


TOOL = Tool(
    name="nyxid_describe_operation",
    description="Get an operation's contract. `input_schema` describes its operation_arguments.",
    input_schema=closed_object(
        {"user_service_id": IDENTIFIER, "operation_id": IDENTIFIER},
        "user_service_id",
        "operation_id",
    ),
    result_schema=object_of(
        **shapes.OPERATION,
        description=TEXT,
        operation_digest=TEXT,
        input_schema=OBJECT,
        returns={"enum": ["projection", "receipt"]},
        request_content_type=or_null("string"),
        response_content_types=list_of(TEXT),
        returns_file=FLAG,
    ),
    read_only=True,
    run=describe_operation,
)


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
