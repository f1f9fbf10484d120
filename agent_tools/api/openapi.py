"""Adds to the OpenAPI document what the views alone do not show."""

from copy import deepcopy
from typing import Any

from agent_tools import shapes
from agent_tools.plain_schemas import plain_schema
from agent_tools.registry import TOOL_SETS, Tool
from foundation.shapes import ref

_ANY_TOOL = "/api/tools/{set_name}/{name}"


def complete(result: dict[str, Any], **generator: Any) -> dict[str, Any]:
    """Add a path for each fixed tool, and the error response to every operation."""
    paths = result["paths"]
    template = paths[_ANY_TOOL]["post"]
    for tool_set in TOOL_SETS.values():
        for tool in tool_set.tools:
            paths[f"/api/tools/{tool_set.name}/{tool.name}"] = {
                "post": _operation(template, tool_set.name, tool)
            }
    refusal = _response("Refused. Nothing was sent to the service.", ref("Refusal"))
    for operations in paths.values():
        for operation in operations.values():
            operation["responses"]["default"] = refusal
    result["components"]["schemas"] |= shapes.COMPONENTS
    return result


def _operation(template: dict[str, Any], set_name: str, tool: Tool) -> dict[str, Any]:
    operation: dict[str, Any] = deepcopy(template) | {
        "operationId": f"{set_name}_{tool.name}",
        "summary": tool.name,
        "description": tool.description,
        "requestBody": {
            "content": {"application/json": {"schema": plain_schema(tool.input_schema)}}
        },
        "responses": {"200": _response("The tool's result.", tool.result_schema)},
    }
    headers = [p for p in operation.pop("parameters") if p["in"] == "header"]
    if "idempotency_key" in tool.input_schema["properties"]:
        operation["parameters"] = headers
        is_batched = "calls" in tool.input_schema["properties"]
        unfinished = {"oneOf": [*shapes.CALL["oneOf"], ref("Batch")]} if is_batched else shapes.CALL
        operation["responses"]["202"] = _response("Accepted, and not ended yet.", unfinished)
    return operation


def _response(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
