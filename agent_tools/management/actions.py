"""Tools with an `action` argument. The list of actions gives a tool's schema, risk and dispatch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from agent_tools.registry import Arguments, Context, Reply, Tool, ToolSet, closed_object
from connected_services.admission.validation import find_mismatch
from connected_services.callers.caller import Caller
from connected_services.proto.contracts_pb2 import DESTRUCTIVE, READ_ONLY, Risk
from connected_services.risks import risk_name
from foundation.refusals import Refusal, invalid_arguments


@dataclass(frozen=True)
class Action(ABC):
    name: str
    does: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    risk: Risk

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.required + self.optional

    @property
    def usage(self) -> str:
        arguments = ", ".join([*self.required, *(f"{name}?" for name in self.optional)])
        return f"{self.name}({arguments}): {self.does}"

    @abstractmethod
    def perform(self, tool: str, context: Context, arguments: Arguments) -> Reply: ...


@dataclass(frozen=True)
class Read(Action):
    """An action that changes nothing in NyxID, and returns its result at once."""

    answer: Callable[[Caller, Arguments], dict[str, Any]]

    def perform(self, tool: str, context: Context, arguments: Arguments) -> Reply:
        return Reply(self.answer(context.caller, arguments))


def read(
    name: str,
    does: str,
    answer: Callable[[Caller, Arguments], dict[str, Any]],
    *required: str,
    optional: tuple[str, ...] = (),
) -> Read:
    return Read(name, does, required, optional, READ_ONLY, answer)


@dataclass(frozen=True)
class ActionTool:
    name: str
    purpose: str
    fields: dict[str, dict[str, Any]]
    actions: tuple[Action, ...]
    # What an object without `action` means.
    default: str | None = "list"

    def reads_only(self) -> Self:
        return replace(self, actions=tuple(a for a in self.actions if a.risk == READ_ONLY))

    def parse(self, arguments: Any) -> Action | None:
        if not isinstance(arguments, dict):
            return None
        name = arguments.get("action", self.default)
        return next((action for action in self.actions if action.name == name), None)

    def classify(self, arguments: Any) -> Risk:
        action = self.parse(arguments)
        return action.risk if action else DESTRUCTIVE

    def run(self, context: Context, arguments: Any) -> Reply:
        action = self.parse(arguments)
        if action is None:
            raise Refusal(
                "invalid_action",
                f"The arguments must be an object whose `action` the {context.tool_set} set has.",
                f"Nothing was sent. Use one of: {', '.join(a.name for a in self.actions)}.",
                risk=risk_name(self.classify(arguments)),
            )
        given = {name: value for name, value in arguments.items() if name != "action"}
        schema = closed_object({n: self.fields[n] for n in action.arguments}, *action.required)
        if mismatch := find_mismatch(given, schema):
            raise invalid_arguments(
                f"For {action.name}, {mismatch}",
                argument=mismatch.argument,
                expected=mismatch.expected,
            )
        return action.perform(self.name, context, given)

    def as_tool(self) -> Tool:
        risk = max(action.risk for action in self.actions)
        choice: dict[str, Any] = {"type": "string", "enum": [a.name for a in self.actions]}
        if self.default:
            choice["description"] = f"Without it: {self.default}."
        used = {name: self.fields[name] for action in self.actions for name in action.arguments}
        notes = "" if risk == READ_ONLY else " A change waits for a person, and returns a receipt."
        return Tool(
            name=self.name,
            description="\n".join([self.purpose + notes, *(a.usage for a in self.actions)]),
            input_schema=closed_object(
                {"action": choice, **used}, *([] if self.default else ["action"])
            ),
            read_only=risk == READ_ONLY,
            run=self.run,
            may_destroy=risk == DESTRUCTIVE,
            keeps_null=("action",),
        )


@dataclass(frozen=True)
class ActionSet(ToolSet):
    self_parsing: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls, name: str, tools: tuple[ActionTool, ...], *others: Tool, people_only: bool = False
    ) -> Self:
        published = (*(tool.as_tool() for tool in tools), *others)
        return cls(name, published, people_only, frozenset(tool.name for tool in tools))

    def tool(self, caller: Caller, name: str) -> Tool:
        """Return the tool, without its schema if it validates its own arguments."""
        # Its parser alone must decide which action the arguments name.
        tool = super().tool(caller, name)
        return replace(tool, input_schema={}) if name in self.self_parsing else tool
