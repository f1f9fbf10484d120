"""What parses but cannot be bound, and what can be bound but is probably a mistake."""

from collections.abc import Iterator
from itertools import islice

from workflows.language import limits
from workflows.language.arguments import has_fixed_program, place_of_arguments
from workflows.language.children import passes_parameters, steps_that_run
from workflows.language.mistakes import Checker
from workflows.language.model import Step, Workflow
from workflows.language.parameters import first
from workflows.language.places import Place
from workflows.language.primitives import CODE_EXECUTE, FAN_OUTS, TOOLS, is_static
from workflows.language.problems import (
    STEP_INVALID,
    STEP_UNSUPPORTED,
    Problem,
    did_you_mean,
    quoted,
)
from workflows.language.steps import STARTERS

# Ignoring any of these would change what a run does.
_UNSUPPORTED_FIELDS = {
    "compensation": "Undo the step's work in a step that on_error falls back to.",
    "response_projection": "Pick the fields in a transform step after this one.",
    "idempotency_key": "Remove it: a run sends each write at most once.",
}


def unrunnable(workflow: Workflow) -> list[Problem]:
    return list(islice(_unrunnable(workflow), limits.PROBLEMS))


def check(workflow: Workflow, checker: Checker) -> tuple[list[Problem], list[Problem]]:
    """The faults that block binding, and the warnings."""
    faults: list[Problem] = []
    warnings: list[Problem] = []
    for finding in checker.findings(workflow):
        if len(found := faults if finding.is_fault else warnings) < limits.PROBLEMS:
            found.append(finding.as_problem())
        if len(faults) == limits.PROBLEMS:
            break
    return faults, sorted(warnings, key=lambda problem: (problem.line, problem.column))


def _unrunnable(workflow: Workflow) -> Iterator[Problem]:
    if workflow.failure_action:
        message = f"The on_failure action {quoted(workflow.failure_action)} is not supported."
        fix = "Use retry or on_error on the steps."
        yield workflow.places["on_failure"].problem(STEP_UNSUPPORTED, message, fix)
    for step in steps_that_run(workflow):
        for place, what, fix in _unsupported(step):
            message = f"Step {quoted(step.id)} uses {what}, which is not supported."
            yield place.problem(STEP_UNSUPPORTED, message, fix)
        if step.tool == CODE_EXECUTE and not has_fixed_program(step):
            message = (
                f"The program of step {quoted(step.id)} must be written out, without ${{...}}."
            )
            fix = "Pass values under `inputs` in arguments. For a literal ${, write $${."
            yield place_of_arguments(step).problem(STEP_INVALID, message, fix)


def _unsupported(step: Step) -> Iterator[tuple[Place, str, str]]:
    if step.type not in STARTERS:
        fix = f"The supported types are {', '.join(sorted(STARTERS))}."
        yield step.place("type"), f"the step type {quoted(step.type)}", fix
    elif step.is_child and step.type in FAN_OUTS and passes_parameters(step):
        fix = "Put the inner one in a workflow of its own, and use sub_step_type: workflow_call."
        yield step.place("type"), f"sub_param_* on a {step.type} inside a fan-out", fix
    elif step.type == "tool_call":
        yield from _unsupported_call(step)
    elif step.type == "llm_call" and not is_static(step.role):
        fix = "Name the role, or choose it with workers in a parallel step."
        yield step.place(), "a role whose name is not fixed", fix
    elif step.type == "parallel" and first(step.parameters, "vote_step_type"):
        fix = "Remove it, and pick the winner in a step after this one."
        yield step.place("parameters.vote_step_type"), "vote_step_type", fix
    elif step.type == "workflow_call":
        name = first(step.parameters, "workflow")
        if not name or not is_static(name):
            fix = "Name the workflow, and use a switch step to choose between several."
            yield step.place("parameters.workflow"), "a workflow whose name is not fixed", fix
    for field, fix in _UNSUPPORTED_FIELDS.items():
        if field in step.places:
            yield step.place(field), field, fix


def _unsupported_call(step: Step) -> Iterator[tuple[Place, str, str]]:
    if step.tool not in TOOLS:
        what = f"the tool {quoted(step.tool)}" if step.tool else "tool_call without a tool"
        fix = did_you_mean(step.tool, TOOLS) or f"The tools are {', '.join(TOOLS)}."
        yield step.place("parameters.tool"), what, fix
