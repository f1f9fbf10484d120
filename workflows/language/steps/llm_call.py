"""The `llm_call` step sends its input to a model, as one of the workflow's roles."""

from collections.abc import Iterator
from dataclasses import dataclass

from workflows.language import answer_forms
from workflows.language.actions import AskModel
from workflows.language.expression_functions import as_number
from workflows.language.model import DEFAULT_BRANCH, Step, Workflow
from workflows.language.parameters import Parameters, first, integer
from workflows.language.places import Finding
from workflows.language.problems import StepError, one_of, quoted
from workflows.language.step_type import StepType, Unsupported, dry_run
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
    prompt = f"{prefix}\n\n{input}" if prefix else input
    choices, schema = answer_forms.choices_in(parameters), answer_forms.schema_in(parameters)
    if instruction := answer_forms.instruction(choices, schema):
        prompt = f"{prompt}\n\n{instruction}"
    return AskModel(prompt, choices, schema)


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


def _check(workflow: Workflow, step: Step) -> Iterator[Finding]:
    yield from dry_run(start)(workflow, step)
    if "choices" not in step.parameters:
        return
    if "schema" in step.parameters:
        yield Finding(step.place("parameters.schema"), "It has choices too.", "Keep one of them.")
    if is_static(step.parameters["choices"]):
        choices = answer_forms.choices_in(step.parameters)
        for key in step.branches:
            if key not in (*choices, DEFAULT_BRANCH):
                message = f"The branch {quoted(key)} is not one of the choices."
                yield Finding(step.place(f"branches.{key}"), message, one_of(key, choices))


TYPE = StepType(
    "llm_call",
    parameters=("prompt_prefix", "prompt", "choices", "schema"),
    json_parameters=("choices", "schema"),
    start=start,
    action=AskModel,
    reads_input=lambda step: True,
    unsupported=_unsupported,
    checks=(_check,),
)
