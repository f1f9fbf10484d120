"""Roles that a model's call will not find, or will not use as they are written."""

from collections.abc import Iterator

from workflows.language.model import Step, Workflow
from workflows.language.parameters import first, listed
from workflows.language.places import Place
from workflows.language.primitives import is_static
from workflows.language.problems import StepError, did_you_mean, quoted
from workflows.language.steps import child_step, llm_call

_TOOL_SETTINGS = ("allowed_tools", "connectors", "tool_sets")


def role_mistakes(workflow: Workflow, step: Step) -> Iterator[tuple[Place, str, str]]:
    for role_id in filter(is_static, _roles_asked(step)):
        try:
            llm_call.persona(workflow, role_id)
        except StepError as error:
            fix = did_you_mean(role_id, [role.id for role in workflow.roles if role.id != role_id])
            yield step.place("parameters.workers"), f"This step will fail: {error}.", fix
        role = workflow.role(role_id)
        for name in _TOOL_SETTINGS:
            if role and first(role.settings, name) not in ("", "[]"):
                message = f"The model is given no tools, so {name} of {quoted(role.id)} is unused."
                yield step.place(), message, "Call the tool in a tool_call step."


def _roles_asked(step: Step) -> list[str]:
    if step.type in ("parallel", "race") and child_step(step).type == "llm_call":
        return listed(first(step.parameters, "workers"))
    return [step.role] if step.type == "llm_call" else []
