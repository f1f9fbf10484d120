"""The names that a ${...} expression can read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from workflows.language import json_text, limits
from workflows.language.model import Workflow
from workflows.language.text import is_name

STEP_PREFIX = "steps."


@dataclass(frozen=True)
class StepResult:
    output: str
    success: bool
    error: str
    branch_key: str


class History(Protocol):
    def step(self, step_id: str) -> StepResult | None:
        """The latest result of that step."""

    def named(self, name: str) -> str | None:
        """The latest output of a step with that id, or of an assign to that target."""


class Variables(Protocol):
    def get(self, name: str) -> str | None: ...

    def can_jump_to(self, step_id: str) -> bool: ...


def variables_for(workflow: Workflow, input: str, history: History) -> Variables:
    return _RunVariables(workflow, input, history)


def child_variables(item: str, **more: str) -> Variables:
    return _ChildVariables({"input": item, "output": item, **more})


def step_references(workflow: Workflow, name: str) -> Iterator[tuple[str, str]]:
    """Each way to read steps.<id>.<attribute>. There can be several, as an id may hold dots."""
    path = name.removeprefix(STEP_PREFIX)
    for index, char in enumerate(path[: limits.NAME_CHARS + 1]):
        if char == "." and path[:index] in workflow.steps_by_id:
            yield path[:index], path[index + 1 :]


class _RunVariables:
    """Asks the history only for what an expression names."""

    def __init__(self, workflow: Workflow, input: str, history: History) -> None:
        self._workflow, self._input = workflow, input
        self._step, self._named = cache(history.step), cache(history.named)
        self._members = cache(json_text.members)

    def get(self, name: str) -> str | None:
        if name == "input":
            return self._input
        if name.startswith(STEP_PREFIX):
            for step_id, attribute in step_references(self._workflow, name):
                if (value := self._attribute(step_id, attribute)) is not None:
                    return value
        return self._named(name) if is_name(name) else None

    def can_jump_to(self, step_id: str) -> bool:
        return step_id in self._workflow.steps_by_id

    def _attribute(self, step_id: str, attribute: str) -> str | None:
        if not (result := self._step(step_id)):
            return None
        if attribute.startswith("json.") and result.success:
            return self._members(result.output).get(attribute.removeprefix("json."))
        return {
            "output": result.output,
            "success": str(result.success).lower(),
            "error": result.error,
            "branch_key": result.branch_key,
        }.get(attribute)


@dataclass(frozen=True)
class _ChildVariables:
    values: dict[str, str]

    def get(self, name: str) -> str | None:
        return self.values.get(name.lower())

    def can_jump_to(self, step_id: str) -> bool:
        # A child's jump is never followed, so no target is wrong.
        return True
