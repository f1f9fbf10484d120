"""Evaluates, in memory, the pure steps that follow a step, so that one commit saves them all.

A pure step depends only on its input and on earlier results. So nothing is lost if the commit
never happens, and whatever is left out here is performed later, like any other step.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from django.utils import timezone

from workflows import limits
from workflows.language import starting
from workflows.language.actions import Done, Failed, FanOut
from workflows.language.children import child_step, children_of
from workflows.language.items import is_json_element, is_same_value
from workflows.language.model import Step
from workflows.language.step_type import Child
from workflows.language.steps import type_of
from workflows.language.variables import StepResult, Variables, variables_for
from workflows.models import Run, StepRun, values
from workflows.runs import frames, states, step_rows
from workflows.runs.results import Evaluated, StepOutcome


def evaluate_ahead(run: Run, row: StepRun, outcome: StepOutcome) -> StepOutcome:
    """Add to an outcome the pure steps after its step, or the pure children of its fan-out."""
    match outcome.result:
        case Done() as done if not row.nesting:
            steps = _following(run, row, done)
        case FanOut() as fan_out if not row.timeout_ms:
            steps = _children(run, row, fan_out)
        case _:
            return outcome
    return replace(outcome, ahead=tuple(_within_limits(steps)))


def _within_limits(steps: Iterator[Evaluated]) -> Iterator[Evaluated]:
    until, chars = time.monotonic() + limits.AHEAD_TIME.total_seconds(), 0
    while chars < limits.AHEAD_CHARS and time.monotonic() < until and (step := next(steps, None)):
        chars += 0 if step.passes_input_on else len(step.result.output)
        yield step


def _following(run: Run, row: StepRun, done: Done) -> Iterator[Evaluated]:
    workflow, step = frames.workflow_of(run, row), frames.step_of(run, row)
    history, is_loaded = _History(run, row), False
    for _ in range(row.index + 1, limits.STEPS_IN_SEQUENCE):
        if not ((following := workflow.after(step, done)) and _is_pure(following)):
            return
        output = done.output if is_loaded else values.as_loaded(done.output)
        history.add(step, replace(done, output=output))
        evaluated = _evaluate(following, output, variables_for(workflow, output, history))
        # A failure may be retried or handled, which the engine does.
        if not isinstance(result := evaluated.result, Done):
            return
        if states.failure_to_keep(workflow, following, result, row.call_depth):
            return
        yield evaluated
        step, done, is_loaded = following, result, evaluated.passes_input_on


def _children(run: Run, parent: StepRun, fan_out: FanOut) -> Iterator[Evaluated]:
    step = child_step(frames.step_of(run, parent))
    if not _is_pure(step) or children_of(parent.step_type).after_child:
        return
    outer, workers = frames.outer_variables(run, parent), dict(enumerate(fan_out.workers))
    for index, item in enumerate(fan_out.items):
        child = Child(index, workers.get(index) or step.role, lambda: fan_out)
        text = values.as_loaded(item)
        variables = frames.variables_of_child(step, child, text, is_json_element(item), outer)
        yield _evaluate(step, text, variables)


def _is_pure(step: Step) -> bool:
    return type_of(step.type).action is Done and not step.timeout_ms


def _evaluate(step: Step, step_input: str, variables: Variables) -> Evaluated:
    started_at = timezone.now()
    result = starting.start(step, step_input, variables)
    if not isinstance(result, Done | Failed):
        raise TypeError(f"A {step.type} step is not pure.")
    if passes_input_on := is_same_value(result.output, step_input):
        # `AHEAD_CHARS` does not count this output, so it must not be another copy.
        result = replace(result, output=step_input)
    return Evaluated(step, result, passes_input_on, started_at, timezone.now())


class _History:
    """The results that are not saved yet, in front of those that are."""

    def __init__(self, run: Run, row: StepRun) -> None:
        saved = frames.SavedHistory(run, row)
        self._run = run
        self._saved_step, self._saved_named = cache(saved.step), cache(saved.named)
        # No step that is evaluated here has children or changes what the run was given.
        self.results, self.given = cache(saved.results), cache(saved.given)
        self._steps: dict[str, StepResult] = {}
        self._named: dict[str, str] = {}

    def add(self, step: Step, done: Done) -> None:
        is_withheld = frames.is_withheld(self._run, done.output)
        branch_key = step_rows.storable(done.branch_key)
        self._steps[step.id] = StepResult(done.output, True, "", branch_key, is_withheld)
        for name in filter(None, (step.id, step_rows.storable(done.assigns))):
            self._named[name] = done.output

    def step(self, step_id: str) -> StepResult | None:
        return self._steps.get(step_id) or self._saved_step(step_id)

    def named(self, name: str) -> str | None:
        return self._named[name] if name in self._named else self._saved_named(name)
