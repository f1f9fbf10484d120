"""Tool sets, and the one function through which every surface runs a tool."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from connected_services import audit, limits
from connected_services.admission.validation import find_mismatch
from connected_services.callers.caller import Caller
from connected_services.refusals import Refusal, invalid_arguments

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Context:
    caller: Caller
    tool_set: str
    attempt: audit.Attempt
    idempotency_key: str = ""
    wait: float = limits.DEFAULT_WAIT


@dataclass(frozen=True)
class Reply:
    document: dict[str, Any]
    # False while the call that the tool started has not ended.
    is_final: bool = True


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool
    run: Callable[[Context, Arguments], Reply]


@dataclass(frozen=True)
class ToolSet:
    name: str
    tools: tuple[Tool, ...]

    def tool(self, name: str) -> Tool:
        for tool in self.tools:
            if tool.name == name:
                return tool
        known = ", ".join(tool.name for tool in self.tools)
        message = f"The {self.name} set has no such tool."
        raise Refusal("TOOL_NOT_FOUND", message, f"Use one of: {known}.", status=404)


TOOL_SETS: dict[str, ToolSet] = {}


def register(tool_set: ToolSet) -> None:
    TOOL_SETS[tool_set.name] = tool_set


def get_tool_set(name: str) -> ToolSet:
    if name not in TOOL_SETS:
        next_action = f"Use one of: {', '.join(TOOL_SETS)}."
        raise Refusal("TOOL_SET_NOT_FOUND", "There is no such tool set.", next_action, status=404)
    return TOOL_SETS[name]


def closed_object(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def run(tool: Tool, context: Context, arguments: Any) -> Reply:
    if isinstance(arguments, dict):
        # Models often send null for an argument that they mean to leave out.
        arguments = {name: value for name, value in arguments.items() if value is not None}
    if mismatch := find_mismatch(arguments, tool.input_schema):
        raise invalid_arguments(
            str(mismatch), argument=mismatch.argument, expected=mismatch.expected
        )
    return tool.run(context, arguments)
