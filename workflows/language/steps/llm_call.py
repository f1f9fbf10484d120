"""The `llm_call` step sends its input to a model, as one of the workflow's roles."""

from collections.abc import Iterator
from dataclasses import dataclass

from workflows.language.actions import AskModel
from workflows.language.expression_functions import as_number
from workflows.language.model import Step, Workflow
from workflows.language.parameters import Parameters, first, integer
from workflows.language.problems import StepError, quoted
from workflows.language.step_type import StepType, Unsupported
from workflows.language.text import is_static


@dataclass(frozen=True)
class RoleSettings:
    """The model settings of one role."""

    system_prompt: str
    model: str
    temperature: float | None
    max_tokens: int | None


def start(step: Step, parameters: Parameters, input: str) -> AskModel:
    prefix = first(parameters, "prompt_prefix", "prompt")
    return AskModel(f"{prefix}\n\n{input}" if prefix else input)


def role_settings(workflow: Workflow, role_id: str) -> RoleSettings:
    if (role := workflow.role(role_id)) is None:
        raise StepError(f"there is no role {quoted(role_id)}")
    temperature, max_tokens = (first(role.settings, name) for name in ("temperature", "max_tokens"))
    number, tokens = as_number(temperature), integer(max_tokens)
    if temperature and (number is None or not 0 <= number <= 2):
        raise StepError(f"the temperature of role {quoted(role.id)} must be from 0 to 2")
    if max_tokens and (tokens or 0) < 1:
        raise StepError(f"max_tokens of role {quoted(role.id)} must be a positive whole number")
    system_prompt, model = (first(role.settings, name) for name in ("system_prompt", "model"))
    return RoleSettings(system_prompt, model, None if number is None else float(number), tokens)


def _unsupported(step: Step) -> Iterator[Unsupported]:
    if not is_static(step.role):
        fix = "Name the role, or choose it with workers in a parallel step."
        yield Unsupported(step.place(), "a role whose name is not fixed", fix)


TYPE = StepType(
    "llm_call",
    parameters=("prompt_prefix", "prompt"),
    start=start,
    action=AskModel,
    reads_input=lambda step: True,
    unsupported=_unsupported,
)
