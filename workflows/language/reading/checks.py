"""The rules that span steps, and those of particular step types."""

from collections.abc import Collection, Iterable, Iterator

from workflows.language import primitives
from workflows.language.model import DEFAULT_BRANCH, DEFAULT_ROLE, Step, Workflow
from workflows.language.parameters import first, integer
from workflows.language.places import Place
from workflows.language.problems import did_you_mean, one_of, quoted
from workflows.language.reading.fields import Report

_LIFECYCLES = ("singleton", "transient", "scope")
_REQUIRED_BRANCHES = {"conditional": ("true", "false"), "switch": (DEFAULT_BRANCH,)}


def check(workflow: Workflow, report: Report) -> None:
    steps = list(_with_children(workflow.steps))
    steps_by_id = _unique(steps, report)
    roles = [*(role.id for role in workflow.roles), DEFAULT_ROLE]
    for step in steps:
        # Children never run, so nothing that does run may lead to one.
        runs = workflow.steps_by_id.get(step.id) is step
        _check_targets(step, workflow.steps_by_id if runs else steps_by_id, report)
        _check_types(step, report)
        _check_branches(step, report)
        if step.role and step.role not in roles:
            fix = did_you_mean(step.role, roles) or "Add it under roles:."
            report.add(step.place("target_role", "role"), f"Unknown role {quoted(step.role)}.", fix)
        if step.type == "while":
            _check_while(step, report)
        if step.type == "workflow_call":
            _check_workflow_call(step, report)


def _with_children(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from _with_children(step.children)


def _unique(steps: list[Step], report: Report) -> dict[str, Step]:
    found: dict[str, Step] = {}
    for step in steps:
        if step.id and (earlier := found.setdefault(step.id, step)) is not step:
            fix = f"It is also on line {earlier.line}. Rename one."
            report.add(step.place("id"), f"The step id {quoted(step.id)} is repeated.", fix)
    return found


def _targets(step: Step) -> Iterator[tuple[str, str, Place]]:
    if step.next:
        yield "next", step.next, step.place("next")
    for key, target in step.branches.items():
        yield f"The branch {quoted(key)}", target, step.place(f"branches.{key}")
    if step.on_error.fallback_step is not None:
        place = step.place("on_error.fallback_step", "on_error.fallback", "on_error")
        yield "fallback_step", step.on_error.fallback_step, place
    if step.jump_target and primitives.is_static(step.jump_target):
        yield "branch_target", step.jump_target, step.place("parameters.branch_target")


def _check_targets(step: Step, ids: Collection[str], report: Report) -> None:
    for what, target, place in _targets(step):
        if not target:
            report.add(place, f"{what} needs the id of a step.")
        elif target not in ids:
            message = f"{what} leads to {quoted(target)}, which is not a step."
            report.add(place, message, did_you_mean(target, ids))


def _check_types(step: Step, report: Report) -> None:
    named = {"type": step.type} | {
        f"parameters.{name}": value
        for name, value in step.parameters.items()
        if value and primitives.names_a_type(name) and primitives.is_static(value)
    }
    for path, name in named.items():
        if name not in primitives.ALIASES_OF_TYPE:
            fix = did_you_mean(name, primitives.ALIASES_OF_TYPE)
            report.add(step.place(path), f"Unknown step type {quoted(name)}.", fix)


def _check_branches(step: Step, report: Report) -> None:
    for key in _REQUIRED_BRANCHES.get(step.type, ()):
        if key not in step.branches:
            message = f"The {step.type} step {quoted(step.id)} has no {quoted(key)} branch."
            report.add(step.place("branches"), message, f"Add {key}: <step id> under branches:.")


def _check_while(step: Step, report: Report) -> None:
    rounds = step.parameters.get("max_iterations")
    if rounds is not None:
        if primitives.is_static(rounds) and (integer(rounds) or 0) < 1:
            place = step.place("parameters.max_iterations")
            report.add(place, "max_iterations must be a positive whole number.")
    elif not first(step.parameters, "condition"):
        message = f"The while step {quoted(step.id)} has no end."
        report.add(step.place(), message, "Add condition or max_iterations under parameters:.")


def _check_workflow_call(step: Step, report: Report) -> None:
    if not first(step.parameters, "workflow"):
        message = f"The workflow_call step {quoted(step.id)} names no workflow."
        report.add(step.place(), message, "Add workflow: <name> under parameters:.")
    lifecycle = first(step.parameters, "lifecycle")
    if lifecycle and lifecycle.lower() not in _LIFECYCLES:
        message = f"lifecycle cannot be {quoted(lifecycle)}."
        report.add(step.place("parameters.lifecycle"), message, one_of(lifecycle, _LIFECYCLES))
