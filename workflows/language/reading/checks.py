"""Validates the parsed steps: their ids, targets, types and roles."""

from collections.abc import Collection, Iterable, Iterator

from workflows.language.model import DEFAULT_ROLE, Step, Workflow
from workflows.language.places import Place
from workflows.language.problems import did_you_mean, quoted
from workflows.language.reading.fields import Report
from workflows.language.steps import STEP_TYPES, names_a_type, type_of
from workflows.language.text import is_static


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
        for finding in type_of(step.type).validate(step):
            report.add(finding.place, finding.message, finding.fix)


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
    if (jump := type_of(step.type).jump_target(step)) and is_static(jump):
        yield "branch_target", jump, step.place("parameters.branch_target")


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
        if value and names_a_type(name) and is_static(value)
    }
    for path, name in named.items():
        if name not in STEP_TYPES:
            fix = did_you_mean(name, STEP_TYPES)
            report.add(step.place(path), f"Unknown step type {quoted(name)}.", fix)


def _check_branches(step: Step, report: Report) -> None:
    for key in type_of(step.type).required_branches:
        if key not in step.branches:
            message = f"The {step.type} step {quoted(step.id)} has no {quoted(key)} branch."
            report.add(step.place("branches"), message, f"Add {key}: <step id> under branches:.")
