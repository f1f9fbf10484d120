"""Roles that a model's call will not find, or will not use as they are written."""

from collections.abc import Iterator
from contextlib import suppress

from workflows.language.model import Step, Workflow
from workflows.language.parameters import first, listed
from workflows.language.places import Finding
from workflows.language.primitives import is_static
from workflows.language.problems import StepError, did_you_mean
from workflows.language.steps import child_step, llm_call


def role_mistakes(workflow: Workflow, step: Step) -> Iterator[Finding]:
    for role_id in filter(is_static, _roles_asked(step)):
        try:
            llm_call.persona(workflow, role_id)
        except StepError as error:
            fix = did_you_mean(role_id, [role.id for role in workflow.roles if role.id != role_id])
            yield Finding.of_error(step.place("parameters.workers"), error, fix)


def _roles_asked(step: Step) -> list[str]:
    if step.type in ("parallel", "race") and child_step(step).type == "llm_call":
        # A list that cannot be read is reported with the step's other parameters.
        with suppress(StepError):
            workers = first(step.parameters, "workers")
            return listed(workers) if is_static(workers) else []
    return [step.role] if step.type == "llm_call" else []
