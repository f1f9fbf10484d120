"""The tools of one turn. The model is shown exactly the tools that it can run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

from rest_framework.exceptions import APIException

from agent_tools import dialects, registry
from agent_tools.registry import Narrowing, Reply, Tool, ToolSet
from agent_tools.services import invoke
from connected_services.api.errors import as_refusal
from connected_services.callers.caller import Caller
from connected_services.execution.advice import GET_CALL
from connected_services.limits import ARGUMENT_BYTES
from conversations import limits
from conversations.transcript import parse_arguments
from foundation.refusals import Refusal, invalid_arguments
from foundation.text import json_fits

_KEY = "idempotency_key"
# A step has one call, which its receipt, its approval, a plan and Try again all rest on.
_SEVERAL = {invoke.NAME: "calls", GET_CALL: "call_ids"}


@dataclass(frozen=True)
class Toolbox:
    # By name. A tool runs under its own set, so the rules for that set bind it.
    offered: dict[str, tuple[Tool, ToolSet]]

    @classmethod
    def of(cls, caller: Caller, *sets: ToolSet) -> Self:
        pairs = [(tool, each) for each in sets for tool in each.offer(caller, Narrowing()).tools]
        toolbox = cls({tool.name: (tool, tool_set) for tool, tool_set in pairs})
        if len(pairs) > limits.TOOLS or not json_fits(
            toolbox.definitions, limits.TOOL_SCHEMA_BYTES
        ):
            raise Refusal(
                "CatalogOverBudget",
                f"This turn's tools are over the budget of {limits.TOOLS} tools and "
                f"{limits.TOOL_SCHEMA_BYTES} bytes. None was left out to make them fit.",
                "Use another profile.",
            )
        return toolbox

    @cached_property
    def definitions(self) -> list[dict[str, Any]]:
        return [dialects.DIALECTS["openai"](_as_shown(tool)) for tool, _ in self.offered.values()]

    def is_safe_to_repeat(self, name: str) -> bool:
        tool, _ = self.offered.get(name, (None, None))
        return tool is None or tool.read_only or name in (invoke.NAME, GET_CALL)

    def run(self, caller: Caller, name: str, written: str, key: str) -> Reply:
        """Run a tool without waiting for its call, as `Prefer: wait=0` does."""
        reply = self._call(caller, name, partial(_validated, name, written), key)
        # Refusing the result of a change would pass for refusing the change.
        if self.is_safe_to_repeat(name) and not json_fits(reply.document, limits.TOOL_RESULT_BYTES):
            message = f"The result is larger than {limits.TOOL_RESULT_BYTES} bytes."
            raise Refusal("CHAT_TOOL_RESULT_TOO_LARGE", message, "Ask for less.")
        return reply

    def preview_write(self, caller: Caller, name: str, written: str) -> dict[str, Any] | None:
        """Return the dry run of a tool call that would write to a service, or else None."""
        arguments = parse_arguments(written)
        if name != invoke.NAME or (isinstance(arguments, dict) and arguments.get("dry_run")):
            return None
        preview = self._call(
            caller, name, lambda: _validated(name, written) | {"dry_run": True}
        ).document
        would_write = preview["returns"] == "receipt" and preview["decision"] != "deny"
        return preview if would_write else None

    def _call(
        self, caller: Caller, name: str, arguments: Callable[[], Any], key: str = ""
    ) -> Reply:
        # Asked for a name that it lacks, it refuses and lists the right ones.
        all_offered = ToolSet("chat", tuple(tool for tool, _ in self.offered.values()))
        _, tool_set = self.offered.get(name, (None, all_offered))
        try:
            return registry.call_tool(
                caller, tool_set, name, arguments, idempotency_key=key, wait=0
            )
        except APIException as error:
            raise as_refusal(error) or error from None


def _validated(name: str, written: str) -> dict[str, Any]:
    arguments = parse_arguments(written)
    if not (isinstance(arguments, dict) and json_fits(arguments, ARGUMENT_BYTES)):
        message = f"The arguments must be one whole JSON object, of at most {ARGUMENT_BYTES} bytes."
        raise invalid_arguments(message)
    if name in _SEVERAL and arguments.get(_SEVERAL[name]) is not None:
        raise invalid_arguments(
            f"`{_SEVERAL[name]}` is not offered in a chat. Make one tool call for each call. "
            "You may make several in one message.",
            argument=_SEVERAL[name],
        )
    usable: dict[str, Any] = without_key(arguments)
    return usable


def without_key(arguments: Any) -> Any:
    """Remove the model's idempotency key. The gateway gives each step its own."""
    # Models reuse a key for different writes, and invent a new one to repeat a write.
    if not isinstance(arguments, dict):
        return arguments
    return {name: value for name, value in arguments.items() if name != _KEY}


def _as_shown(tool: Tool) -> Tool:
    properties, hidden = tool.input_schema.get("properties", {}), {_KEY, _SEVERAL.get(tool.name)}
    if hidden.isdisjoint(properties):
        return tool
    shown = {name: schema for name, schema in properties.items() if name not in hidden}
    return replace(tool, input_schema=tool.input_schema | {"properties": shown})
