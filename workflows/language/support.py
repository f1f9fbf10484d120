"""What parses but cannot be bound, and what can be bound but is probably a mistake."""

from collections.abc import Iterator
from itertools import islice

from workflows.language import limits
from workflows.language.children import steps_that_run
from workflows.language.mistakes import likely_mistakes
from workflows.language.model import Step, Workflow
from workflows.language.parameters import first
from workflows.language.places import Place
from workflows.language.primitives import FAN_OUTS, NYXID_PROXY, is_static
from workflows.language.problems import STEP_UNSUPPORTED, Problem, did_you_mean, quoted
from workflows.language.selectors import AuthoredSelector
from workflows.language.steps import STARTERS
from workflows.language.steps.foreach import reads_files

# Ignoring any of these would change what a run does.
_UNSUPPORTED_FIELDS = {
    "compensation": "Undo the step's work in a step that on_error falls back to.",
    "response_projection": "Pick the fields in a transform step after this one.",
    "idempotency_key": "Remove it: a run sends each write at most once.",
}


def unrunnable(workflow: Workflow) -> list[Problem]:
    return list(islice(_unrunnable(workflow), limits.PROBLEMS))


def warnings(workflow: Workflow) -> list[Problem]:
    found = islice(likely_mistakes(workflow), limits.PROBLEMS)
    return sorted(found, key=lambda problem: (problem.line, problem.column))


def _unrunnable(workflow: Workflow) -> Iterator[Problem]:
    if workflow.failure_action:
        message = f"The on_failure action {quoted(workflow.failure_action)} is not supported."
        fix = "Use retry or on_error on the steps."
        yield workflow.places["on_failure"].problem(STEP_UNSUPPORTED, message, fix)
    for step in steps_that_run(workflow):
        if step.is_child and workflow.step(step.id).type not in STARTERS:
            continue
        for place, what, fix in _unsupported(step):
            message = f"Step {quoted(step.id)} uses {what}, which is not supported."
            yield place.problem(STEP_UNSUPPORTED, message, fix)


def _unsupported(step: Step) -> Iterator[tuple[Place, str, str]]:
    if step.type not in STARTERS:
        yield step.place("type"), f"the step type {quoted(step.type)}", _fix_for_type(step)
    elif step.is_child and step.type in FAN_OUTS:
        fix = "Put the inner one in a workflow of its own, and use sub_step_type: workflow_call."
        yield step.place("type"), f"a {step.type} inside a fan-out", fix
    elif step.type == "tool_call":
        yield from _unsupported_call(step)
    elif step.type == "foreach" and reads_files(step.parameters):
        yield step.place("parameters.items_source"), "items_source: input_file_refs", ""
    elif step.type == "workflow_call":
        name = first(step.parameters, "workflow")
        if not name or not is_static(name):
            fix = "Name the workflow, and use a switch step to choose between several."
            yield step.place("parameters.workflow"), "a workflow whose name is not fixed", fix
    for field, fix in _UNSUPPORTED_FIELDS.items():
        if field in step.places:
            yield step.place(field), field, fix


def _unsupported_call(step: Step) -> Iterator[tuple[Place, str, str]]:
    if step.tool != NYXID_PROXY:
        what = f"the tool {quoted(step.tool)}" if step.tool else "tool_call without a tool"
        fix = did_you_mean(step.tool, [NYXID_PROXY]) or f"The only tool is {NYXID_PROXY}."
        yield step.place("parameters.tool"), what, fix
    if isinstance(step.selector, AuthoredSelector) and step.selector.response_mode != "text":
        yield step.place("capability"), "response_mode: file_artifact", "Use response_mode: text."


def _fix_for_type(step: Step) -> str:
    if step.is_child:
        return "Set sub_step_type to a supported type."
    default = "" if "type" in step.places else "A step without a type is an llm_call. "
    return f"{default}The supported types are {', '.join(STARTERS)}."
