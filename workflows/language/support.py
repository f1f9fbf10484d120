"""Reports the features that parse but cannot run here, and collects errors and warnings."""

from collections.abc import Iterator
from itertools import islice

from workflows.language import limits
from workflows.language.arguments import has_fixed_program, place_of_arguments
from workflows.language.children import passes_parameters, steps_that_run
from workflows.language.mistakes import Checker
from workflows.language.model import Step, Workflow
from workflows.language.problems import (
    STEP_INVALID,
    STEP_UNSUPPORTED,
    Problem,
    quoted,
)
from workflows.language.step_type import Unsupported
from workflows.language.steps import runnable_types, tool_of, type_of
from workflows.language.steps.tool_call import CODE_EXECUTE

# Ignoring any of these would change what a run does.
UNSUPPORTED_FIELDS = {
    "compensation": "Undo the step's work in a step that on_error falls back to.",
    "response_projection": "Pick the fields in a transform step after this one.",
    "idempotency_key": "Remove it: a run sends each write at most once.",
}


def unrunnable(workflow: Workflow) -> list[Problem]:
    return list(islice(_unrunnable(workflow), limits.PROBLEMS))


def check(
    workflow: Workflow, checker: Checker, is_called: bool = False
) -> tuple[list[Problem], list[Problem]]:
    """Return the errors, which block binding, and the warnings."""
    errors: list[Problem] = []
    warnings: list[Problem] = []
    for finding in checker.findings(workflow, is_called):
        if len(found := errors if finding.is_error else warnings) < limits.PROBLEMS:
            found.append(finding.as_problem())
        if len(errors) == limits.PROBLEMS:
            break
    return errors, sorted(warnings, key=lambda problem: (problem.line, problem.column))


def _unrunnable(workflow: Workflow) -> Iterator[Problem]:
    if workflow.failure_action:
        message = f"The on_failure action {quoted(workflow.failure_action)} is not supported."
        fix = "Use retry or on_error on the steps."
        yield workflow.places["on_failure"].problem(STEP_UNSUPPORTED, message, fix)
    for step in steps_that_run(workflow):
        for place, what, fix in _unsupported(step):
            message = f"Step {quoted(step.id)} uses {what}, which is not supported."
            yield place.problem(STEP_UNSUPPORTED, message, fix)
        if tool_of(step) == CODE_EXECUTE and not has_fixed_program(step):
            message = (
                f"The program of step {quoted(step.id)} must be written out, without ${{...}}."
            )
            fix = "Pass values under `inputs` in arguments. For a literal ${, write $${."
            yield place_of_arguments(step).problem(STEP_INVALID, message, fix)


def _unsupported(step: Step) -> Iterator[Unsupported]:
    step_type, place = type_of(step.type), step.place("type")
    if step_type.start is None:
        fix = f"The supported types are {', '.join(runnable_types())}."
        yield Unsupported(place, f"the step type {quoted(step.type)}", fix)
    elif step.is_child and step_type.children and passes_parameters(step):
        fix = "Put the inner one in a workflow of its own, and use sub_step_type: workflow_call."
        yield Unsupported(place, f"sub_param_* on a {step.type} inside a fan-out", fix)
    else:
        yield from step_type.unsupported(step)
    for field, fix in UNSUPPORTED_FIELDS.items():
        if field in step.places:
            yield Unsupported(step.place(field), field, fix)
