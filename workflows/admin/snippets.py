"""Generates the YAML of the steps that Studio inserts."""

import json
import re
from textwrap import indent
from typing import Any

import yaml

from connected_services.admission.typed import SLOT_OF_LOCATION
from connected_services.limits import SUMMARY_CHARS
from connected_services.proto.contracts_pb2 import Operation, ServiceInstance
from workflows import limits

_FROM_INPUT = "${input}"
_BLANKS = {"integer": 0, "number": 0, "boolean": False, "array": []}
_PLAIN = re.compile(r"\w[\w.-]*", re.ASCII)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# YAML 1.1 takes 1e3 for text, and would leave it unquoted. In arguments it is a number.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[0-9][0-9.eE+-]*$"), None)


def for_operation(instance: ServiceInstance, operation: Operation) -> str:
    """Return a step with the operation's required arguments, and a comment naming the rest."""
    arguments: dict[str, Any] = {}
    optional = []
    for parameter in operation.parameters:
        group = SLOT_OF_LOCATION[parameter.location]
        if parameter.required:
            blank = (
                _FROM_INPUT if group == "path_params" else _blank(_schema(parameter.schema_json))
            )
            arguments.setdefault(group, {})[parameter.name] = blank
        else:
            optional.append(f"{group}.{parameter.name}")
    if operation.HasField("body"):
        schema = _schema(operation.body.schema_json)
        arguments["body"] = _blank({"type": "object"} | schema)
        required = schema.get("required", [])
        optional += [
            f"body.{name}" for name in schema.get("properties", {}) if name not in required
        ]
    summary = operation.description or operation.name
    selector = [
        f"# {_comment(f'{operation.method} {operation.path}: {summary}')}",
        "nyxid_operation:",
        f"  user_service_id: {_scalar(instance.user_service_id)}  # {_comment(instance.label)}",
        f"  endpoint_id: {_scalar(operation.operation_id)}",
    ]
    return _step(operation.name, selector, arguments, optional)


def for_request(instance: ServiceInstance) -> str:
    selector = [
        "nyxid_request:",
        f"  user_service_id: {_scalar(instance.user_service_id)}  # {_comment(instance.label)}",
        "  method: GET",
        "  path_template: /items/{id}  # A path inside the service",
        "  query_parameters: []",
        "  body_mode: none  # json, form or multipart, to send a body",
        "  response_mode: text",
    ]
    arguments = {"path_params": {"id": _FROM_INPUT}}
    return _step(f"call_{instance.service_slug}", selector, arguments, [])


def _step(name: str, selector: list[str], arguments: dict[str, Any], optional: list[str]) -> str:
    step_id = "_".join(re.findall(r"[a-z0-9]+", name.lower()))[:48] or "call"
    also = ", ".join(optional[: limits.OPTIONAL_ARGUMENTS])
    lines = [
        f"- id: {step_id}",
        "  type: tool_call",
        "  capability:",
        *(f"    {line}" for line in selector),
        "  parameters:",
        "    tool: nyxid_proxy",
        *([f"    # Optional: {_comment(also)}"] if also else []),
        indent(_as_yaml({"arguments": arguments}), " " * 4),
    ]
    return "\n".join(lines) + "\n"


def _as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True).rstrip()


def _schema(text: str) -> dict[str, Any]:
    schema = json.loads(text or "{}")
    return schema if isinstance(schema, dict) else {}


def _blank(schema: Any, depth: int = limits.SKELETON_DEPTH) -> Any:
    if not isinstance(schema, dict):
        return _FROM_INPUT
    if schema.get("enum"):
        return schema["enum"][0]
    if schema.get("type") == "object" or "properties" in schema:
        properties = schema.get("properties", {})
        required = dict.fromkeys(schema.get("required", []))
        return {name: _blank(properties.get(name), depth - 1) for name in required if depth}
    return _BLANKS.get(str(schema.get("type")), _FROM_INPUT)


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text)


def _comment(text: str) -> str:
    """Make a provider's text safe for a YAML comment, which a line break would end."""
    return "".join(char if char.isprintable() else " " for char in text[:SUMMARY_CHARS]).strip()
