"""The `state.NAME` variables, which last between runs: which steps set them, and where they may."""

import re
from collections.abc import Iterator

from workflows.language import limits
from workflows.language.children import steps_that_run
from workflows.language.model import FIRST_VERSION, Step, Workflow
from workflows.language.parameters import first
from workflows.language.places import Finding
from workflows.language.problems import quoted
from workflows.language.steps import assign
from workflows.language.variables import STATE_PREFIX

ONLY_THE_STARTED_WORKFLOW = "State belongs to the workflow that was started, not to one it calls."
_NAME = re.compile(r"[\w-]+")


def name_set_by(workflow: Workflow, step: Step) -> str:
    """Return the `state.NAME` that the step is written to set, or ""."""
    target = first(step.parameters, "target") if step.type == assign.TYPE.name else ""
    return target if workflow.version > FIRST_VERSION and target.startswith(STATE_PREFIX) else ""


def setters(workflow: Workflow) -> dict[str, list[str]]:
    """Return the ids of the steps that set each `state.NAME`."""
    found: dict[str, list[str]] = {}
    for step in workflow.steps:
        if name := name_set_by(workflow, step):
            found.setdefault(name, []).append(step.id)
    return found


def mistakes(workflow: Workflow, is_called: bool) -> Iterator[Finding]:
    if len(setters(workflow)) > limits.STATE_NAMES:
        message = f"A workflow may keep at most {limits.STATE_NAMES} values in its state."
        yield Finding(workflow.first.place(), message, "Keep several in one JSON value.")
    for step in steps_that_run(workflow):
        place = step.place("parameters.target")
        if not (name := name_set_by(workflow, step)):
            continue
        if is_called:
            yield Finding(place, ONLY_THE_STARTED_WORKFLOW, "Output the value, and set it there.")
        elif step.is_child:
            message = f"The child of a {step.parent_type} cannot set {quoted(name)}."
            yield Finding(place, message, "Set it in a later step, from the results.")
        elif not _NAME.fullmatch(name.removeprefix(STATE_PREFIX)):
            fix = "After state., write a fixed name of letters, digits, _ and -."
            yield Finding(place, f"{quoted(name)} cannot be kept.", fix)
