"""A tool's definition in the shape that each model API expects."""

from collections.abc import Callable
from typing import Any

from agent_tools.registry import Tool


def _anthropic(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.listed_schema}


def _openai(tool: Tool) -> dict[str, Any]:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.listed_schema,
    }
    return {"type": "function", "function": function}


def plain(tool: Tool) -> dict[str, Any]:
    return _anthropic(tool) | {"read_only": tool.read_only}


DIALECTS: dict[str, Callable[[Tool], dict[str, Any]]] = {"openai": _openai, "anthropic": _anthropic}
