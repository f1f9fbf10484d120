"""Finds mistakes before a run: steps that are certain to fail, and likely slips."""

from collections.abc import Iterator

from workflows.language import limits, paging, state
from workflows.language.actions import AskModel
from workflows.language.children import child_step, steps_that_run
from workflows.language.expression_mistakes import ExpressionChecker
from workflows.language.model import BRANCH_PREFIX, CHILD_PREFIX, Step, Workflow
from workflows.language.paths import unreachable_steps
from workflows.language.places import Finding, Place
from workflows.language.problems import ParameterError, StepError, did_you_mean, quoted
from workflows.language.steps import tool_of, type_of
from workflows.language.steps.llm_call import role_settings
from workflows.language.steps.tool_call import NYXID_PROXY
from workflows.language.text import is_static

UNUSED_STEP_FIELDS = (
    *("allowed_tools", "tool_sets", "value_lifecycle", "presentation", "interaction_spec"),
    *("interaction_template_spec", "delivery_target_id"),
)
# Aevatar's own, so they are no misspelling of ours.
UNUSED_PARAMETERS = ("min_concurrent_workers", "lifecycle")
READ_IN_A_ROLE = ("id", "name", "system_prompt", "model", "temperature", "max_tokens")


class Checker:
    """Checks workflows until their parameters add up to `CHECKED_CHARS`, then stops."""

    def __init__(self) -> None:
        self._checked = 0

    def findings(self, workflow: Workflow, is_called: bool = False) -> Iterator[Finding]:
        expressions = ExpressionChecker(workflow)
        yield from state.mistakes(workflow, is_called)
        yield from workflow.warnings
        yield from _unused_in_workflow(workflow)
        for step in steps_that_run(workflow):
            if self._checked > limits.CHECKED_CHARS:
                message = "The workflow is too long to check from here on."
                yield Finding(step.place(), message, is_error=False)
                break
            self._checked += sum(map(len, step.parameters.values()))
            yield from _run_checks_of_type(workflow, step)
            # A fan-out passes its `paginate` on to its children.
            if step.is_child or not type_of(step.type).children:
                yield from paging.mistakes(step, tool_of(step) == NYXID_PROXY)
            yield from _unused_in_step(step)
            yield from _role_mistakes(workflow, step)
            yield from expressions.findings(step)
        for step in unreachable_steps(workflow):
            fix = "Lead a next or a branch to it, or remove it."
            yield Finding(step.place(), f"No path reaches step {quoted(step.id)}.", fix, False)


def _run_checks_of_type(workflow: Workflow, step: Step) -> Iterator[Finding]:
    for check in type_of(step.type).checks:
        try:
            yield from check(workflow, step)
        except StepError as error:
            name = error.name if isinstance(error, ParameterError) else ""
            yield Finding.of_error(step.place(f"parameters.{name}"), error)


def _role_mistakes(workflow: Workflow, step: Step) -> Iterator[Finding]:
    for role_id in filter(is_static, _roles_used(step)):
        try:
            role_settings(workflow, role_id)
        except StepError as error:
            fix = did_you_mean(role_id, [role.id for role in workflow.roles if role.id != role_id])
            yield Finding.of_error(step.place("parameters.workers"), error, fix)


def _roles_used(step: Step) -> list[str]:
    step_type = type_of(step.type)
    if step_type.children and type_of(child_step(step).type).action is AskModel:
        return step_type.children.roles(step)
    return [step.role] if step_type.action is AskModel else []


def _unused_in_workflow(workflow: Workflow) -> Iterator[Finding]:
    for name in ("configuration", "on_failure.max_attempts"):
        if name in workflow.places:
            yield _unused(workflow.places[name], f"{name} has no effect.")
    for role in workflow.roles:
        for name, place in role.places.items():
            if name not in READ_IN_A_ROLE:
                message = f"{name} of role {quoted(role.id)} has no effect."
                yield _unused(place, message, "A role only prompts a model, which gets no tools.")


def _unused_in_step(step: Step) -> Iterator[Finding]:
    if step.children:
        message = f"The children of step {quoted(step.id)} never run."
        yield _unused(step.place("children"), message, "Move them into the main list of steps.")
    for name in UNUSED_STEP_FIELDS:
        if name in step.places:
            yield _unused(step.place(name), f"{name} has no effect.")
    step_type = type_of(step.type)
    known, branches = step_type.parameters, step_type.parameter_branches(step)
    for name in step.parameters if step_type.start else ():
        place = step.place(f"parameters.{name}")
        if name.lower().startswith(CHILD_PREFIX) and step_type.children:
            if not step_type.children.get_parameters:
                message = f"The children of a {step.type} get no parameters."
                yield _unused(place, message, "Use foreach.")
        elif name in UNUSED_PARAMETERS:
            yield _unused(place, f"{name} has no effect.")
        elif name not in known and name[len(BRANCH_PREFIX) :] not in branches:
            message = f"A {step.type} step does not read {quoted(name)}."
            yield _unused(place, message, did_you_mean(name, known))


def _unused(place: Place, message: str, fix: str = "") -> Finding:
    return Finding(place, message, fix or "Remove it.", is_error=False)
