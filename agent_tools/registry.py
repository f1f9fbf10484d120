"""Tool sets, and the one function through which every surface runs a tool."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from jsonschema.protocols import Validator

from agent_tools.plain_schemas import plain_schema
from approvals.errors import HOW_TO_TRUST_A_TOKEN
from connected_services import audit, limits
from connected_services.admission.validation import mismatch_with, validator_for
from connected_services.callers.caller import Caller
from connected_services.execution.advice import (
    GET_CALL,
    OVER_REST,
    SEARCH,
    START_WITH_SEARCH,
    WITH_TOOL,
    ConflictsWithCall,
    FollowUp,
)
from connected_services.models.call import Status
from connected_services.nyxid.catalog import without_delegated_requests
from foundation.refusals import Forbidden, Refusal, invalid_arguments

Arguments = dict[str, Any]

INVOKE = "nyxid_invoke_operation"
_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.[0-9]{1,9})?")

# Waiting, for a worker or for a person, is no failure.
_FAILURES = (
    Status.ERROR,
    Status.DENIED,
    Status.EXPIRED,
    Status.CANCELLED,
    Status.UNCERTAIN,
    Status.INTERRUPTED,
    "failed",
    "retry_required",
    "not_found",
    "access_denied",
)


@dataclass(frozen=True)
class Context:
    caller: Caller
    tool_set: str
    attempt: audit.Attempt
    idempotency_key: str = ""
    wait: float = limits.DEFAULT_WAIT
    follow_up: FollowUp = WITH_TOOL
    # The surface is for models, which may repeat a write that has succeeded.
    holds_repeats: bool = False


@dataclass(frozen=True)
class Reply:
    document: dict[str, Any]
    # False while the call that the tool started has not ended.
    is_final: bool = True

    @property
    def is_failure(self) -> bool:
        return self.document.get("status") in _FAILURES


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool
    run: Callable[[Context, Arguments], Reply]
    # False for a write that only adds or changes, and never deletes.
    may_destroy: bool = True
    # Arguments for which null is a mistake, and not the same as leaving them out.
    keeps_null: tuple[str, ...] = ()
    # Arguments for programs, which a model is not shown.
    unlisted: tuple[str, ...] = ()
    # For a host to show a person, where the name would tell them nothing.
    title: str = ""
    # Shown in the OpenAPI document.
    result_schema: dict[str, Any] = field(default_factory=lambda: {"type": "object"})

    @cached_property
    def validator(self) -> Validator:
        return validator_for(self.input_schema)

    @cached_property
    def listed_schema(self) -> dict[str, Any]:
        schema = plain_schema(self.input_schema)
        for name in self.unlisted:
            del schema["properties"][name]
        return schema


@dataclass(frozen=True)
class Narrowing:
    """A filter on the tools of a set that discovers them for each caller."""

    services: tuple[str, ...] = ()
    query: str = ""


@dataclass(frozen=True)
class Offer:
    tools: tuple[Tool, ...]
    diagnostics: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class ToolSet:
    """A fixed set of tools. A set that discovers its tools overrides `offer` and `tool`."""

    name: str
    tools: tuple[Tool, ...]
    people_only: bool = False

    def follow_up(self) -> FollowUp:
        """Return how this set's callers check on a call: with `nyxid_get_call`, if it has that."""
        return WITH_TOOL if self.has(GET_CALL) else OVER_REST

    def has(self, name: str) -> bool:
        return any(tool.name == name for tool in self.tools)

    def offer(self, caller: Caller, narrowing: Narrowing) -> Offer:
        self._require_access(caller)
        return Offer(self.tools)

    def tool(self, caller: Caller, name: str) -> Tool:
        self._require_access(caller)
        for tool in self.tools:
            if tool.name == name:
                return tool
        known = ", ".join(tool.name for tool in self.tools)
        message = f"The {self.name} set has no such tool."
        next_action = f"Use one of: {known}."
        if self.has(SEARCH):
            # A made-up name, such as nyxid_create_issue, stands for an operation.
            next_action = f"The tools are: {known}. {START_WITH_SEARCH}"
        raise Refusal("TOOL_NOT_FOUND", message, next_action, status=404)

    def _require_access(self, caller: Caller) -> None:
        if self.people_only and not caller.is_person:
            message = f"The {self.name} set takes only a token that counts as a person."
            next_action = f"Use the assistant set. {HOW_TO_TRUST_A_TOKEN}"
            raise Forbidden("PERSON_REQUIRED", message, next_action)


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


def call_tool(
    caller: Caller,
    tool_set: ToolSet,
    name: str,
    read_arguments: Callable[[], Any],
    *,
    idempotency_key: str = "",
    wait: float = limits.DEFAULT_WAIT,
    follow_up: FollowUp | None = None,
    holds_repeats: bool = False,
) -> Reply:
    """Find a tool and run it. Audit any refusal, including one for unreadable arguments."""
    attempt, follow_up = audit.Attempt("unknown tool"), follow_up or tool_set.follow_up()
    try:
        with audit.recording_refusals(caller, attempt):
            tool = tool_set.tool(caller, name)
            attempt.target = tool.name
            context = Context(
                caller, tool_set.name, attempt, idempotency_key, wait, follow_up, holds_repeats
            )
            return run(tool, context, read_arguments())
    except ConflictsWithCall as conflict:
        conflict.next_action = conflict.advice.text(follow_up, conflict.call_id)
        raise
    except Refusal as refusal:
        if not tool_set.has(INVOKE):
            refusal.next_action = without_delegated_requests(refusal)
        raise


def run(tool: Tool, context: Context, arguments: Any) -> Reply:
    if isinstance(arguments, dict):
        # Models often send null for an argument that they mean to leave out.
        declared = tool.input_schema.get("properties", {})
        arguments = {
            name: _coerce_number(value, declared.get(name, {}))
            for name, value in arguments.items()
            if value is not None or name in tool.keeps_null
        }
    if mismatch := mismatch_with(tool.validator, arguments):
        raise invalid_arguments(
            str(mismatch), argument=mismatch.argument, expected=mismatch.expected
        )
    return tool.run(context, arguments)


def _coerce_number(value: Any, schema: dict[str, Any]) -> Any:
    """Convert a numeric string to a number, and clamp a number to the schema's maximum.

    Clamping loses nothing: each maximum is on a page size or a wait, and the result says whether
    there is more to come. Any other value is left for validation to refuse.
    """
    if schema.get("type") not in ("integer", "number"):
        return value
    if isinstance(value, str) and (match := _NUMBER.fullmatch(value)):
        value = float(value) if match[2] else int(value)
    if isinstance(value, int | float) and "maximum" in schema:
        return min(value, schema["maximum"])
    return value
