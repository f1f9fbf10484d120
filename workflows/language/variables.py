"""The names that a ${...} expression can read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from workflows.language import json_text, limits
from workflows.language.items import SEPARATOR
from workflows.language.model import Workflow
from workflows.language.problems import StepError, quoted
from workflows.language.text import is_name

STEP_PREFIX = "steps."
JSON_PREFIX = "json."
# The output of a write that a rehearsal withheld. Nothing in it can pass for a provider's answer.
NOT_SENT = '{"rehearsal":true,"sent":false}'
ANSWER_LOST = "the write happened, but its answer was lost and no read-back found the record"

_LOST_END = '"body_available":false}'
_INDEX = re.compile(r"\[([0-9]+)\]")


class NoValue(StepError):
    """A variable is undefined or null. `default` and `isBlank` catch this."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{quoted(name)} has no value: {reason}")


@dataclass(frozen=True)
class StepResult:
    output: str
    success: bool
    error: str
    branch_key: str
    is_withheld: bool = False


class History(Protocol):
    def step(self, step_id: str) -> StepResult | None:
        """Return the latest result of that step."""

    def named(self, name: str) -> str | None:
        """Return the latest output of a step with that id, or of an assign to that target."""


class Variables(Protocol):
    def read(self, name: str) -> str:
        """Return a variable's value. Raises NoValue if it has none."""

    def read_json(self, name: str) -> str | None:
        """Return the JSON text of `steps.<id>.json.<path>`, and None for any other kind of name."""

    def can_jump_to(self, step_id: str) -> bool: ...


def is_lost_answer(output: str) -> bool:
    """Return whether an output contains the placeholder for a write's lost response."""
    return _LOST_END in output and any(
        each.startswith('{"effect":') and each.endswith(_LOST_END)
        for each in output.split(SEPARATOR)
    )


def variables_for(workflow: Workflow, input: str, history: History) -> Variables:
    return _RunVariables(workflow, input, history)


def child_variables(item: str, **more: str) -> Variables:
    return _ChildVariables({"input": item, "output": item, **more})


def step_references(workflow: Workflow, name: str) -> Iterator[tuple[str, str]]:
    """Yield each (id, attribute) reading of steps.<id>.<attribute>. An id may contain dots."""
    path = name.removeprefix(STEP_PREFIX)
    for index, char in enumerate(path[: limits.NAME_CHARS + 1]):
        if char == "." and path[:index] in workflow.steps_by_id:
            yield path[:index], path[index + 1 :]


class _RunVariables:
    """The variables of a top-level step, loaded from the run's history on demand."""

    def __init__(self, workflow: Workflow, input: str, history: History) -> None:
        self._workflow, self._input = workflow, input
        self._step, self._named = cache(history.step), cache(history.named)
        self._members = cache(json_text.members)

    def read(self, name: str) -> str:
        if (value := self.read_json(name)) is not None:
            if value == "null":
                raise NoValue(name, "it is null")
            return json_text.as_plain(value)
        if (text := self._text(name)) is None:
            raise NoValue(name, self._why_not(name))
        if is_lost_answer(text):
            raise NoValue(name, ANSWER_LOST)
        return text

    def read_json(self, name: str) -> str | None:
        failure = None
        for result, attribute in self._results(name):
            if not attribute.startswith(JSON_PREFIX):
                continue
            path = _INDEX.sub(r".\1", attribute).removeprefix(JSON_PREFIX)
            if result.success and (value := self._at(result.output, path)) is not None:
                return value
            if result.is_withheld:
                return json_text.quote(f"(not sent, so no {path})")
            failure = NoValue(name, _why_no_field(result))
        if failure:
            raise failure
        return None

    def can_jump_to(self, step_id: str) -> bool:
        return step_id in self._workflow.steps_by_id

    def _text(self, name: str) -> str | None:
        if name == "input":
            return self._input
        for result, attribute in self._results(name):
            attributes = {
                "output": result.output,
                "success": str(result.success).lower(),
                "error": result.error,
                "branch_key": result.branch_key,
            }
            if attribute in attributes:
                return attributes[attribute]
        return self._named(name) if is_name(name) else None

    def _results(self, name: str) -> Iterator[tuple[StepResult, str]]:
        if name.startswith(STEP_PREFIX):
            for step_id, attribute in step_references(self._workflow, name):
                if result := self._step(step_id):
                    yield result, attribute

    def _at(self, json_value: str, path: str) -> str | None:
        """Follow a dotted path. The longest key wins, since `@odata.count` contains a dot."""
        is_nested = False
        while path:
            members, is_nested = self._members(json_value, is_valid=is_nested), True
            ends = (found.start() for found in re.finditer(r"\.|$", path[: limits.NAME_CHARS]))
            if not (end := max((end for end in ends if path[:end] in members), default=0)):
                return None
            json_value, path = members[path[:end]], path[end + 1 :]
        return json_value

    def _why_not(self, name: str) -> str:
        for step_id, _ in step_references(self._workflow, name):
            if not self._step(step_id):
                return f"step {quoted(step_id)} has not run"
        return "no step that has run gives it one"


def _why_no_field(result: StepResult) -> str:
    if not result.success:
        return "that step failed"
    if is_lost_answer(result.output):
        return ANSWER_LOST
    is_json = result.output.lstrip().startswith(("{", "["))
    return "that step's output has no such field" if is_json else "that step's output is not JSON"


@dataclass(frozen=True)
class _ChildVariables:
    values: dict[str, str]

    def read(self, name: str) -> str:
        if (value := self.values.get(name.lower())) is None:
            raise NoValue(name, f"a child sees only {', '.join(self.values)}")
        if is_lost_answer(value):
            raise NoValue(name, ANSWER_LOST)
        return value

    def read_json(self, name: str) -> None:
        return None

    def can_jump_to(self, step_id: str) -> bool:
        # A child's jump is never followed, so no target is wrong.
        return True
