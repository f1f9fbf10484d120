"""The names that a ${...} expression can read."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from workflows.language import json_text, limits
from workflows.language.items import SEPARATOR, as_array
from workflows.language.model import FIRST_VERSION, Workflow
from workflows.language.problems import StepError, quoted
from workflows.language.text import is_name

STEP_PREFIX = "steps."
JSON_PREFIX = "json."
STATE_PREFIX = "state."
RESULTS = "results"
ITEM = "item"
STARTED_AT, LAST_SUCCESS_AT = "run.started_at", "run.last_success_at"
# The sender's names for the webhook delivery that started the run.
TRIGGER_EVENT, TRIGGER_DELIVERY_ID = TRIGGER_NAMES = ("trigger.event", "trigger.delivery_id")
# What every run can read about itself, unless its workflow has a variable of the same name.
RUN_NAMES = (STARTED_AT, LAST_SUCCESS_AT, *TRIGGER_NAMES)
# The output of a write that a rehearsal withheld. Nothing in it can pass for a provider's answer.
NOT_SENT = '{"rehearsal":true,"sent":false}'
ANSWER_LOST = "the write happened, but its answer was lost and no read-back found the record"

_LOST_END = '"body_available":false}'
_INDEX = re.compile(r"\[([0-9]+)\]")


class NoValue(StepError):
    """A variable is undefined or null. `default` and `isBlank` catch this."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{quoted(name)} has no value: {reason}")


class Unset(str):
    """A usable value in place of one that does not exist yet. `default` and `isBlank` see none."""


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

    def results(self, step_id: str) -> list[str] | None:
        """Return the outputs of that step's children, or None if its type gives no results."""

    def given(self, name: str) -> str | None:
        """Return one of `RUN_NAMES`, or a `state.NAME` as it was when the run started."""


class Variables(Protocol):
    def read(self, name: str) -> str:
        """Return a variable's value. Raises NoValue if it has none."""

    def read_json(self, name: str) -> str | None:
        """Return the JSON text of a name that has a JSON type, and None for any other name."""

    def can_jump_to(self, step_id: str) -> bool: ...


def is_lost_answer(output: str) -> bool:
    """Return whether an output contains the placeholder for a write's lost response."""
    return _LOST_END in output and any(
        each.startswith('{"effect":') and each.endswith(_LOST_END)
        for each in output.split(SEPARATOR)
    )


def variables_for(workflow: Workflow, input: str, history: History) -> Variables:
    return _RunVariables(workflow, input, history)


def child_variables(
    input: str,
    names: Mapping[str, str] | None = None,
    *,
    outer: Variables | None = None,
    item: Callable[[], str] | None = None,
) -> Variables:
    """Return a child's own names, then those of its parent. `item` gives its item as JSON."""
    return _ChildVariables({"input": input, "output": input, **(names or {})}, outer, item)


def path_after(root: str, name: str) -> str | None:
    """Return the path in `<root>.<path>`, "" for the root itself, and None for any other name."""
    head, _, path = _INDEX.sub(r".\1", name).partition(".")
    return path if head == root else None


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
        self._history, self._fields = history, _Fields()
        self._arrays: dict[str, str] = {}

    def read(self, name: str) -> str:
        if (value := self.read_json(name)) is not None:
            return _plain(name, value)
        if (text := self._text(name)) is None:
            raise NoValue(name, self._why_not(name))
        if is_lost_answer(text):
            raise NoValue(name, ANSWER_LOST)
        return text

    def read_json(self, name: str) -> str | None:
        failure = None
        for step_id, result, attribute in self._results(name):
            if (path := path_after(RESULTS, attribute)) is not None and self._has_later_names:
                return self._of_results(name, step_id, result, path)
            if not attribute.startswith(JSON_PREFIX):
                continue
            path = _INDEX.sub(r".\1", attribute).removeprefix(JSON_PREFIX)
            if result.success and (value := self._fields.at(result.output, path)) is not None:
                return value
            if result.is_withheld:
                return json_text.quote(f"(not sent, so no {path})")
            failure = NoValue(name, _why_no_field(result))
        if failure:
            raise failure
        return None

    def can_jump_to(self, step_id: str) -> bool:
        return step_id in self._workflow.steps_by_id

    @property
    def _has_later_names(self) -> bool:
        return self._workflow.version > FIRST_VERSION

    def _of_results(self, name: str, step_id: str, result: StepResult, path: str) -> str:
        if not result.success:
            raise NoValue(name, "that step failed")
        if step_id not in self._arrays:
            if (outputs := self._history.results(step_id)) is None:
                raise NoValue(name, "that step is no loop")
            if any(map(is_lost_answer, outputs)):
                raise NoValue(name, ANSWER_LOST)
            self._arrays[step_id] = as_array(outputs)
        if (value := self._fields.at(self._arrays[step_id], path)) is not None:
            return value
        if NOT_SENT in self._arrays[step_id]:
            return json_text.quote(f"(not sent, so no {path})")
        raise NoValue(name, "that step's results have no such field")

    def _text(self, name: str) -> str | None:
        if name == "input":
            return self._input
        for _, result, attribute in self._results(name):
            attributes = {
                "output": result.output,
                "success": str(result.success).lower(),
                "error": result.error,
                "branch_key": result.branch_key,
            }
            if attribute in attributes:
                return attributes[attribute]
        own = self._named(name) if is_name(name) else None
        is_given = self._has_later_names and (name in RUN_NAMES or name.startswith(STATE_PREFIX))
        return self._history.given(name) if own is None and is_given else own

    def _results(self, name: str) -> Iterator[tuple[str, StepResult, str]]:
        if name.startswith(STEP_PREFIX):
            for step_id, attribute in step_references(self._workflow, name):
                if result := self._step(step_id):
                    yield step_id, result, attribute

    def _why_not(self, name: str) -> str:
        if self._has_later_names and name.startswith(STATE_PREFIX):
            return "no completed run has set it; give it a first value with default()"
        if self._has_later_names and name in TRIGGER_NAMES:
            return "this run was not started by a webhook delivery that has one"
        for step_id, _ in step_references(self._workflow, name):
            if not self._step(step_id):
                return f"step {quoted(step_id)} has not run"
        return "no step that has run gives it one"


class _Fields:
    """Finds fields in JSON texts, and parses each text once."""

    def __init__(self) -> None:
        self._members = cache(json_text.members)

    def at(self, json_value: str, path: str) -> str | None:
        """Follow a dotted path. The longest key wins, since `@odata.count` contains a dot."""
        is_nested = False
        while path:
            members, is_nested = self._members(json_value, is_valid=is_nested), True
            ends = (found.start() for found in re.finditer(r"\.|$", path[: limits.NAME_CHARS]))
            if not (end := max((end for end in ends if path[:end] in members), default=0)):
                return None
            json_value, path = members[path[:end]], path[end + 1 :]
        return json_value


def _plain(name: str, json_value: str) -> str:
    if json_value == "null":
        raise NoValue(name, "it is null")
    return json_text.as_plain(json_value)


def _why_no_field(result: StepResult) -> str:
    if not result.success:
        return "that step failed"
    if is_lost_answer(result.output):
        return ANSWER_LOST
    is_json = result.output.lstrip().startswith(("{", "["))
    return "that step's output has no such field" if is_json else "that step's output is not JSON"


class _ChildVariables:
    def __init__(
        self, own: dict[str, str], outer: Variables | None, item: Callable[[], str] | None
    ) -> None:
        self._own, self._outer, self._item = own, outer, item and cache(item)
        self._fields = _Fields()

    def read(self, name: str) -> str:
        if (value := self._own.get(name.lower())) is not None:
            if is_lost_answer(value):
                raise NoValue(name, ANSWER_LOST)
            return value
        if (value := self._of_item(name)) is not None:
            return _plain(name, value)
        if self._outer is None:
            raise NoValue(name, f"a child sees only {', '.join(self._own)}")
        return self._outer.read(name)

    def read_json(self, name: str) -> str | None:
        if name.lower() in self._own:
            return None
        return self._of_item(name) or (self._outer.read_json(name) if self._outer else None)

    def _of_item(self, name: str) -> str | None:
        if self._item is None or (path := path_after(ITEM, name)) is None:
            return None
        if is_lost_answer(self._own["input"]):
            raise NoValue(name, ANSWER_LOST)
        if (value := self._fields.at(item := self._item(), path)) is not None:
            return value
        if item == NOT_SENT:
            return json_text.quote(f"(not sent, so no {path})")
        has_fields = item.startswith(("{", "["))
        raise NoValue(name, f"the item has no {'such field' if has_fields else 'fields'}")

    def can_jump_to(self, step_id: str) -> bool:
        # A child's jump is never followed, so no target is wrong.
        return True
